"""Videos and pictures, in a folder or a bucket. All that belongs to one subject lies under its id."""

import errno
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast
from uuid import UUID, uuid4

import fsspec
from botocore.exceptions import BotoCoreError
from fsspec.implementations.local import LocalFileSystem

S3 = {
    "use_listings_cache": False,  # Other machines write too.
    "default_block_size": 8 << 20,
    "config_kwargs": {"connect_timeout": 3, "read_timeout": 15, "retries": {"total_max_attempts": 1}},
}


def original(subject_id: UUID) -> str:
    """A video's, a dataset's or a model's file."""
    return f"{subject_id}/original"


def of_event(source_id: UUID, event_id: UUID) -> str:
    return f"{source_id}/{event_id}"


def key_frame(source_id: UUID, event_id: UUID, *, blurred: bool = False) -> str:
    return f"{of_event(source_id, event_id)}/{'blurred' if blurred else 'frame'}.jpg"


def clip(source_id: UUID, event_id: UUID, *, blurred: bool = False) -> str:
    return f"{of_event(source_id, event_id)}/{'blurred' if blurred else 'clip'}.mp4"


def excerpt(camera_id: UUID, event_id: UUID) -> str:
    """A live event's packets, until they have been made into its clip."""
    return f"{of_event(camera_id, event_id)}/packets"


def snapshot(camera_id: UUID) -> str:
    return f"{camera_id}/latest.jpg"


def plot(evaluation_id: UUID, name: str) -> str:
    return f"{evaluation_id}/{name}.png"


class StorageError(OSError):
    """Storage is away or full. Trying again later may help."""


class Blobs:
    def __init__(self, url: str, min_free_bytes: int = 0) -> None:
        self._url, self._min_free_bytes = url, min_free_bytes
        self._options = S3 if url.startswith("s3://") else {}
        files, self._root = fsspec.url_to_fs(url, **self._options)
        self.is_local = isinstance(files, LocalFileSystem)
        if self.is_local:
            os.makedirs(self._root, mode=0o700, exist_ok=True)

    def open(self, name: str) -> BinaryIO:
        with _explained():
            return cast(BinaryIO, self._files.open(f"{self._root}/{name}", "rb"))

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """A blob appears whole or not at all, and has reached the disk when this ends."""
        self.check_room(share_of_floor=0.5)  # Pictures of events may use half of what uploads must leave free.
        with _explained(), (self._on_disk if self.is_local else self._in_bucket)(f"{self._root}/{name}") as file:
            yield file

    def read(self, name: str) -> bytes:
        with _explained(), self.open(name) as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), _explained():
            self._files.rm(f"{self._root}/{name}", recursive=True)

    def purge(self, subject_id: UUID) -> None:
        self.remove(str(subject_id))

    def names(self) -> list[str]:
        with _explained():
            paths = self._files.find(self._root)
        return [path.removeprefix(f"{self._root}/") for path in paths if not path.endswith(".part")]

    def check(self) -> None:
        """Raises unless an upload could be stored."""
        self.check_room()
        with _explained():
            there = self._files.exists(self._root if self.is_local else self._root.partition("/")[0])
        if not there:
            raise StorageError(errno.ENOENT, "its folder or bucket does not exist")

    def check_room(self, more_bytes: int = 0, share_of_floor: float = 1) -> None:
        """The floor keeps a full disk from the database, which may share it."""
        with _explained():
            free_bytes = shutil.disk_usage(self._root).free if self.is_local else math.inf
        if free_bytes - more_bytes < self._min_free_bytes * share_of_floor:
            raise StorageError(
                errno.ENOSPC,
                f"the disk has {free_bytes / 1e9:.1f} GB free, and {self._min_free_bytes / 1e9:g} GB must stay free. "
                "Delete some videos, or make room",
            )

    @property
    def _files(self) -> Any:
        return fsspec.url_to_fs(self._url, **self._options)[0]  # It keeps one for each process, as a fork needs.

    @contextmanager
    def _on_disk(self, path: str) -> Iterator[BinaryIO]:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = Path(f"{path}.{uuid4().hex}.part")
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _in_bucket(self, path: str) -> Iterator[BinaryIO]:
        file = self._files.open(path, "wb")
        try:
            yield file
        except BaseException:
            with suppress(Exception):  # Closing it would store what has been written so far.
                file.discard()
            file.closed = True
            raise
        file.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, StorageError:
        raise
    except (OSError, BotoCoreError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise StorageError(getattr(error, "errno", None), cause) from error
