"""A stored dataset is a ZIP of its folder."""

import shutil
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from models.datasets import labels
from models.datasets.tables import DatasetError

MOST_FILES = 200_000


def unpack(file: BinaryIO, folder: Path, max_bytes: int) -> Path:
    """Returns the folder that has the labels, however deep the archive keeps it."""
    try:
        with zipfile.ZipFile(file) as archive:
            size_bytes = sum(each.file_size for each in archive.infolist())
            if len(archive.infolist()) > MOST_FILES or size_bytes > max_bytes:
                raise DatasetError(f"Unpacked, a dataset may hold {MOST_FILES:,} files and {max_bytes:,} bytes.")
            if size_bytes > shutil.disk_usage(folder.parent).free / 2:
                raise DatasetError(f"The worker's disk has too little room to unpack {size_bytes:,} bytes.")
            archive.extractall(folder)  # It makes no links, and nothing outside the folder.
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError) as error:
        raise DatasetError(f"The dataset must be a whole ZIP archive with no password: {error}.") from error
    found = [each.parent for each in folder.rglob("*") if each.name.lower() == labels.NAME]
    if len(found) != 1:
        raise DatasetError(f"The archive must hold one {labels.NAME}, and holds {len(found)}.")
    return found[0]


def pack(folder: Path, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(folder.iterdir()):
            archive.write(path, path.name)
