"""English RelatedTo edges, from ConceptNet's assertions dump (Speer, Chin and Havasi, 2017; CC BY-SA)."""

import hashlib
import json
import re
import zlib
from collections.abc import Collection
from pathlib import Path

import fsspec
import httpx
from filelock import FileLock

from models.errors import OddsightError

_EDGE = re.compile(rb'[^\t]*\t/r/RelatedTo\t/c/en/([^/\t]+)[^\t]*\t/c/en/([^/\t]+)[^\t]*\t.*"weight": *([\d.]+)')
_ENDINGS = ("", "s", "es", "ed", "ing")


class ConceptNetError(OddsightError):
    pass


def related(words: Collection[str], source: str, cache_dir: Path) -> dict[str, dict[str, float]]:
    """For each word, in any of its forms, its neighbours with their weights."""
    forms: dict[str, list[str]] = {}
    for word in words:
        for form in _forms(word):
            forms.setdefault(form, []).append(word)
    found: dict[str, dict[str, float]] = {word: {} for word in words}
    with _edges(source, cache_dir).open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            a, b, weight = line.split("\t")
            for own, other in ((a, b), (b, a)):
                for word in forms.get(own, ()):
                    found[word][other] = found[word].get(other, 0) + float(weight)
    return found


def _forms(word: str) -> set[str]:
    stems = {word.removesuffix(ending) for ending in _ENDINGS if word.endswith(ending)}
    stems |= {form for stem in stems - {word} for form in (f"{stem}e", re.sub(r"(.)\1$", r"\1", stem))}
    return {stem for stem in stems if len(stem) > 2}


def _edges(source: str, cache_dir: Path) -> Path:
    """The dump is 10 GB unpacked, so the few edges that matter are picked out once."""
    folder, remote = cache_dir / "conceptnet", source.startswith(("http://", "https://"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stamp = None if remote else Path(source).expanduser().stat().st_mtime
        path = folder / f"{hashlib.sha256(json.dumps([source, stamp]).encode()).hexdigest()[:16]}.tsv"
        with FileLock(folder / "lock"):
            if not path.exists():
                _pick(_download(source, folder / "dump") if remote else Path(source).expanduser(), path)
    except (OSError, EOFError, zlib.error, httpx.HTTPError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
        raise ConceptNetError(
            f"ConceptNet could not be read ({reason}). Set ODDSIGHT_CONCEPTNET to its dump's URL or path."
        ) from error
    finally:
        for left in folder.glob("dump*"):
            left.unlink(missing_ok=True)
    return path


def _download(url: str, stem: Path) -> Path:
    path = stem.with_suffix(Path(httpx.URL(url).path).suffix)
    with httpx.stream("GET", url, follow_redirects=True, timeout=20) as reply, path.open("wb") as file:
        file.writelines(reply.raise_for_status().iter_raw())
    return path


def _pick(dump: Path, path: Path) -> None:
    draft = path.with_suffix(".draft")
    with fsspec.open(dump, "rb", compression="infer") as lines, draft.open("wb") as edges:
        for line in lines:
            if b"/r/RelatedTo\t/c/en/" in line and (edge := _EDGE.match(line)):
                edges.write(b"\t".join(edge.groups()) + b"\n")
    if not draft.stat().st_size:
        raise OSError("it has no English RelatedTo edges")
    draft.replace(path)
