"""A dataset's optional `captions.csv`: sentences about stretches of its videos."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.datasets import labels, tables

NAME, COLUMNS = "captions.csv", ("file", "start_s", "end_s", "caption")


@dataclass(frozen=True, slots=True)
class Caption:
    path: Path
    start_s: float | None
    end_s: float | None
    text: str


def read(folder: Path, rows: Sequence[labels.Row]) -> list[Caption]:
    folder = folder.parent if folder.is_file() else folder
    known, found = {row.path for row in rows}, []
    for source in [each for each in folder.glob("*") if each.name.lower() == NAME][:1]:
        for line, cells in tables.rows(source, ("file", "caption"), may_overflow="caption"):
            try:
                if (path := labels.locate(folder, cells.get("file", ""))) not in known:
                    raise ValueError(f"{cells.get('file')!r} is not in {labels.NAME}.")
                start_s, end_s = (
                    None if cells.get(each, "").lower() in labels.NOTHING else labels.seconds(cells[each])
                    for each in COLUMNS[1:3]
                )
            except (ValueError, OSError) as error:
                raise tables.fault(source, line, error) from None
            found.append(Caption(path, start_s, end_s, cells.get("caption", "")))
    return found


def write(folder: Path, captions: Iterable[Caption]) -> None:
    # A spreadsheet would run a cell that starts with one of these.
    rows = [(each.path.name, each.start_s, each.end_s, each.text.lstrip("=+-@ \t\r\n")) for each in captions]
    if rows:
        with (folder / NAME).open("x", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([COLUMNS, *rows])
