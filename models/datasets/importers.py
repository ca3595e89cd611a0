"""Makes rows from the annotations of UCF-Crime and MSAD. Both count frames, and name a video without its folder."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.datasets import features, tables
from models.datasets.labels import ANOMALY, NORMAL, NOTHING, Row
from models.datasets.tables import DatasetError

MEDIA = {".mp4", ".avi", ".mkv", ".mov", ".webm", *features.SUFFIXES}
UCF_CLASSES = {
    **dict.fromkeys(("abuse", "assault"), "assault"),
    **dict.fromkeys(("burglary", "robbery", "shoplifting", "stealing"), "robbery"),
    "arrest": ANOMALY,
    "arson": "fire",
    "roadaccidents": "traffic_accident",
}
MSAD_FRAMES = ("starting_frame_of_anomaly", "ending_frame_of_anomaly")
FRAMES_PER_STEP = 16  # Of the published C3D and I3D features.


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of annotation."""

    line: int
    name: str
    frames: list[int]  # First, last, first, last...
    scenario: str = ""
    total_frames: int | None = None


def ucf_crime(path: Path) -> Iterator[Entry]:
    """`Abuse028_x264.mp4  Abuse  165  240  -1  -1`"""
    started = False
    for line, text in enumerate(tables.text_of(path).splitlines(), 1):
        cells = [cell for cell in re.split(r"[\s,;|\"]+", text) if cell]
        if cells and (started := started or Path(cells[0]).suffix.lower() in MEDIA):
            if len(cells) != 6:
                raise tables.fault(path, line, "it must hold a video, its class, and four frame numbers.")
            yield Entry(line, cells[0], _frames(path, line, cells[2:]))


def msad(path: Path) -> Iterator[Entry]:
    for line, cells in tables.rows(path, ("name", *MSAD_FRAMES)):
        frames = _frames(path, line, [cells.get(name, "") for name in MSAD_FRAMES])
        total = _numbers(path, line, [cells.get("total_frames", "")])
        yield Entry(line, cells["name"], frames, cells.get("scenario", ""), total[0] if total else None)


def rows(
    source: Path,
    entries: Sequence[Entry],
    folder: Path,
    missions: Collection[str],
    fps_of: Callable[[Path], float],
    test_list: Path | None,
) -> tuple[list[Row], list[str]]:
    """A row for each video or feature file in the folder, and the annotated names that are not there."""
    files: dict[str, Path] = {}
    for path in sorted(each for each in folder.rglob("*") if each.suffix.lower() in MEDIA and each.name[0] != "."):
        if (earlier := files.setdefault(_key(path.name), path)) != path:
            raise DatasetError(f"{earlier} and {path} seem to be the same video. Keep one in the folder.")
    annotated: dict[str, Entry] = {}
    for entry in entries:
        if (first := annotated.setdefault(_key(entry.name), entry)) != entry:
            raise tables.fault(source, entry.line, f"{entry.name} is on line {first.line} too.")
    if not files.keys() & annotated.keys():
        raise DatasetError(f"{folder} holds none of the videos that {source.name} names.")
    tests = set(map(_key, tables.text_of(test_list).split())) if test_list else None
    found = []
    for key, path in files.items():
        place, known = path.relative_to(folder).as_posix().lower(), annotated.get(key)
        # Unless it is listed or filed otherwise, what is annotated is for testing.
        tested = key in tests if tests is not None else "train" not in place and (known is not None or "test" in place)
        label = _label(key, missions)
        if known and label == NORMAL and known.frames:
            raise tables.fault(source, known.line, f"{known.name} is normal, and has an anomaly's frames.")
        found.append(_row(path, "test" if tested else "train", label, known, fps_of))
    return found, [entry.name for key, entry in annotated.items() if key not in files]


def _row(path: Path, split: str, label: str, entry: Entry | None, fps_of: Callable[[Path], float]) -> Row:
    if entry is None:
        return Row(path, split, label)
    fps, duration_s = fps_of(path), None
    spans = tuple(
        (max(first - 1, 0) / fps, last / fps) for first, last in zip(entry.frames[::2], entry.frames[1::2], strict=True)
    )
    if path.suffix.lower() in features.SUFFIXES:
        frames = entry.total_frames or FRAMES_PER_STEP * len(features.load(path).steps.looks)
        if max(entry.frames, default=0) > 1.1 * frames + FRAMES_PER_STEP:
            raise DatasetError(
                f"{path.name} is too short for its annotation, so its steps are not of {FRAMES_PER_STEP} frames."
            )
        duration_s = frames / fps
    return Row(path, split, label, spans, scenario=entry.scenario, duration_s=duration_s)


def _key(name: str) -> str:
    stem = re.split(r"[/\\]", name.lower())[-1]
    return re.sub(r"(_x264|_i3d|_c3d|_swin|_c|\.[a-z]\w{2,3})+$", "", stem)


def _label(key: str, missions: Collection[str]) -> str:
    name = tables.spelt(re.sub(r"[\W_]*\d.*", "", key))
    if NORMAL in key.replace("abnormal", ""):
        return NORMAL
    return name if name in missions else UCF_CLASSES.get(name, ANOMALY)


def _frames(path: Path, line: int, cells: Sequence[str]) -> list[int]:
    frames = _numbers(path, line, cells)
    if len(frames) % 2 or any(last < max(first, 1) for first, last in zip(frames[::2], frames[1::2], strict=True)):
        raise tables.fault(path, line, "each anomaly needs a first frame, and a last one that is no earlier.")
    return frames


def _numbers(path: Path, line: int, cells: Sequence[str]) -> list[int]:
    given = [re.sub(r"[.,]0{1,2}$", "", cell) for cell in cells if cell.lower() not in NOTHING]
    if wrong := [cell for cell in given if not re.fullmatch(r"-1|\d+|\d{1,3}([,.\s]\d{3})+", cell)]:
        raise tables.fault(path, line, f"{wrong[0]!r} is not a frame number.")
    return [int(re.sub(r"\D", "", cell)) for cell in given if cell != "-1"]
