"""Reads a table as people save it: any usual separator, a title above the header, empty rows, any letter case."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import charset_normalizer

from models.errors import OddsightError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"
MAX_BYTES, HEADER_WITHIN_LINES = 50_000_000, 50


class DatasetError(OddsightError):
    """The dataset cannot be used as it is."""


def fault(path: Path, line: int, message: object) -> DatasetError:
    return DatasetError(f"{path.name}, line {line}: {message}")


def text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DatasetError(f"{path.name} is larger than the limit of {MAX_BYTES:,} bytes.")
        found = charset_normalizer.from_bytes(path.read_bytes(), threshold=1, cp_isolation=ENCODINGS)
    except OSError as error:
        raise DatasetError(f"Cannot read {path}: {error.strerror}.") from error
    if not found:
        raise DatasetError(f"{path.name} is not text. Save it as CSV, in UTF-8.")
    return str(min(found, key=lambda each: "utf_8" not in each.could_be_from_charset)).removeprefix("\ufeff")


def spelt(text: str) -> str:
    return "_".join(re.split(r"[\s_-]+", text.strip().lower()))


def rows(path: Path, required: Collection[str], may_overflow: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line. Cells past the header's end belong to `may_overflow`, if that is the last column."""
    lines = io.StringIO(text_of(path), newline=None).readlines()
    start, separator, header = _header(path, lines, required)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not cells[0].startswith("# ") and list(map(spelt, cells[: len(header)])) != header:
                if any(cells[len(header) :]) and (header[-1] != may_overflow or separator != ";"):
                    raise fault(
                        path, line, f"it has more cells than the header. Put a cell with {separator!r} in quotes."
                    )
                cells[len(header) - 1 :] = [";".join(filter(None, cells[len(header) - 1 :]))]
                yield line, dict(zip(header, cells, strict=False))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise fault(path, line, f"{error}. Is a quote left open?") from error


def _header(path: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in SEPARATORS:
            names = [
                spelt(cell.strip('"')) for cell in line.rstrip(f"\n {separator}").replace('"', "").split(separator)
            ]
            if set(required) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise fault(path, number, f"the column {twice[0]} is there twice.")
                return number, separator, names
    raise DatasetError(f"{path.name} has no header with the columns {', '.join(required)}.")
