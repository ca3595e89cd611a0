"""Videos and pictures, in a folder or a bucket. All that belongs to one subject lies under its id."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast
from uuid import UUID, uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem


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


class Blobs:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)
        self._local = isinstance(self._files, LocalFileSystem)
        if self._local:
            os.makedirs(self._root, mode=0o700, exist_ok=True)

    def open(self, name: str) -> BinaryIO:
        return cast(BinaryIO, self._files.open(f"{self._root}/{name}", "rb"))

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """A blob appears whole or not at all, and has reached the disk when this ends."""
        path = f"{self._root}/{name}"
        if not self._local:  # A bucket shows an object only once it is complete.
            with self._files.open(path, "wb") as file:
                yield file
            return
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

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{name}", recursive=True)

    def purge(self, subject_id: UUID) -> None:
        self.remove(str(subject_id))
