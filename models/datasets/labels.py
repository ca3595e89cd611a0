"""A dataset: a folder with a `labels.csv`."""

import csv
import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from models.datasets import features, tables
from models.datasets.tables import DatasetError, spelt

NAME = "labels.csv"
NORMAL, ANOMALY = "normal", "anomaly"
COLUMNS = ("file", "scene", "scenario", "split", "label", "spans", "duration_s")
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SYNONYMS = {
    **dict.fromkeys(("abnormal", "anomalous", "incident", "yes", "true", "positive"), ANOMALY),
    **dict.fromkeys(("ok", "no", "false", "negative", "calm", "safe", "false_alarm", "no_anomaly"), NORMAL),
}
NOTHING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_TIME = r"(?:\d+:){0,2}(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE]\+\d\d?)?\s*s?"
_SPAN = re.compile(rf"({_TIME})\s*(?:[-\u2010-\u2015\u2212]|to)\s*({_TIME})")


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    split: str
    label: str
    spans: tuple[tuple[float, float], ...] = ()
    scene: str = ""
    scenario: str = ""
    duration_s: float | None = None
    line: int = 0

    @property
    def has_pixels(self) -> bool:
        return self.path.suffix.lower() not in features.SUFFIXES

    def fault(self, error: object) -> DatasetError:
        return tables.fault(Path(NAME), self.line, f"{self.path.name}: {error}")


def read(folder: Path, missions: Collection[str], *, confined: bool = False) -> list[Row]:
    """With `confined`, no file may lie outside the folder."""
    if folder.is_file():
        folder, source = folder.parent, folder
    elif not (source := next((each for each in folder.glob("*") if each.name.lower() == NAME), folder / NAME)).exists():
        raise DatasetError(f"{folder.name or folder} is no dataset: it has no {NAME}.")
    found: dict[Path, Row] = {}
    names: dict[str, str] = {}
    for line, cells in tables.rows(source, ("file", "split", "label"), may_overflow="spans"):
        try:
            row = _row(folder, {name: cells.get(name, "") for name in COLUMNS}, line, missions, names)
            if confined and not row.path.is_relative_to(folder.resolve()):
                raise ValueError(f"{cells['file']} lies outside the dataset.")
            if not row.path.is_file():
                raise ValueError(f"there is no file {cells['file']}.")
            if row.path in found:
                raise ValueError(f"{cells['file']} is on line {found[row.path].line} too.")
        except (ValueError, OSError) as error:
            raise tables.fault(source, line, error) from None
        found[row.path] = row
    if not found:
        raise DatasetError(f"{source.name} has no rows.")
    return list(found.values())


def write(folder: Path, rows: Iterable[Row]) -> None:
    with (folder / NAME).open("x", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *(_cells(folder, row) for row in rows)])


def _cells(folder: Path, row: Row) -> list[object]:
    name = row.path.relative_to(folder).as_posix()
    spans = ";".join(f"{start:.3f}-{end:.3f}" for start, end in row.spans)
    # A spreadsheet would run a cell that starts with one of these.
    scene, scenario = (each.lstrip("=+-@") for each in (row.scene, row.scenario))
    duration_s = row.duration_s and round(row.duration_s, 3)
    return [f"./{name}" if name[0] in "=+-@" else name, scene, scenario, row.split, row.label, spans, duration_s]


def _row(folder: Path, cells: dict[str, str], line: int, missions: Collection[str], names: dict[str, str]) -> Row:
    given = {name: "" if cell.lower() in NOTHING else cell for name, cell in cells.items()}
    if empty := [name for name in ("file", "split", "label") if not given[name]]:
        raise ValueError(f"{empty[0]} is empty.")
    if (split := SPLITS.get(given["split"].lower())) is None:
        raise ValueError(f"split is train or test, not {given['split']!r}.")
    label, spans = _label(given["label"], missions), _spans(given["spans"])
    if label == NORMAL and spans:
        raise ValueError("a normal video has no spans.")
    duration_s = seconds(given["duration_s"]) if given["duration_s"] else None
    path = locate(folder, given["file"])
    if path.suffix.lower() == ".npy" and spans and not duration_s:
        raise ValueError("features with spans need duration_s.")
    # A spreadsheet drops the zero of 01, and people vary letter case. The first spelling stands for all.
    scene, scenario = (
        names.setdefault(re.sub(r"^0+(?=\d)", "", spelt(given[each])), given[each]) for each in ("scene", "scenario")
    )
    return Row(path, split, label, spans, scene, scenario, duration_s, line)


def locate(folder: Path, name: str) -> Path:
    # A Mac writes an accent as a character of its own, and other systems do not.
    typed = name.replace("\\", "/")
    spellings = [folder / each for each in (typed, normalize("NFC", typed), normalize("NFD", typed))]
    return next(filter(Path.exists, spellings), spellings[0]).resolve()


def _label(text: str, missions: Collection[str]) -> str:
    label, known = SYNONYMS.get(spelt(text), spelt(text)), [NORMAL, ANOMALY, *missions]
    if not re.fullmatch(r"[^\W\d]\w*", label):
        raise ValueError(f"label is {NORMAL}, {ANOMALY} or a mission's name, not {text!r}.")
    if label not in known and (meant := difflib.get_close_matches(label, known, 1, 0.8)):
        raise ValueError(f"there is no label {text!r}. Is it {meant[0]}?")
    return label


def _spans(text: str) -> tuple[tuple[float, float], ...]:
    if _SPAN.sub("", text).strip(" ;,|\n\xa0"):
        raise ValueError(f"spans are seconds, as in 3.5-7;12-15, not {text!r}.")
    spans = tuple((seconds(start), seconds(end)) for start, end in _SPAN.findall(text))
    if any(end <= start for start, end in spans):
        raise ValueError(f"a span must end after it starts, unlike {text!r}.")
    return spans


def seconds(text: str) -> float:
    if not re.fullmatch(_TIME, text):
        raise ValueError(f"{text!r} is not a time in seconds.")
    parts = text.rstrip("s ").replace(",", ".").split(":")
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts)))
