"""Turns a dataset's videos into features with the one pipeline, and keeps them for next time."""

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from app.store.blobs import Blobs
from models.datasets import features
from models.datasets.features import Features
from models.datasets.labels import Row
from models.datasets.tables import DatasetError
from models.errors import OddsightError
from models.heads.steps import Steps
from models.missions.mission import Mission
from workers import recording
from workers.loaded import Models
from workers.pipeline import Options, Pipeline
from workers.video.file import open_video

Report = Callable[[str, float], None]  # A stage's name, and the share of it that is done. It may raise, to cancel.


@dataclass(frozen=True)
class Bench:
    """What training and evaluation work with."""

    load: Callable[[], Models]  # A dataset of features needs no encoder.
    missions: Mapping[str, Mission]
    cache: Blobs
    workers: int
    report: Report
    shelf_of: Callable[[Row], str] = lambda _: "features"  # Where in the cache a row's features are kept.

    def missions_for(self, rows: Sequence[Row]) -> list[str]:
        """The defaults, and any other that a row is labelled with."""
        labelled = {row.label for row in rows}
        return [name for name, mission in self.missions.items() if mission.default or name in labelled]

    def each[Result](
        self, stage: str, rows: Sequence[Row], work: Callable[[Row, Callable[[], None]], Result], encodes: bool = True
    ) -> Iterator[Result]:
        """Runs `work(row, check)` on several rows at once. A failure names its row, and stops the others."""
        if encodes and any(row.has_pixels for row in rows):
            self.load()
        done, stopped = 0, False

        def check() -> None:
            if stopped:
                raise InterruptedError
            self.report(stage, done / len(rows))

        def attempt(row: Row) -> Result:
            check()
            with blaming(row):
                return work(row, check)

        with ThreadPoolExecutor(self.workers) as pool:
            try:
                for result in pool.map(attempt, rows):
                    done += 1
                    yield result
            finally:
                stopped = True

    def features(self, rows: Sequence[Row], missions: Sequence[str]) -> Iterator[Features]:
        return self.each("Reading features", rows, partial(self._features, sorted(missions)))

    def _features(self, missions: list[str], row: Row, check: Callable[[], None]) -> Features:
        if not row.has_pixels:
            return features.load(row.path, row.duration_s)
        models = self.load()
        with row.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        scoring = hashlib.sha256(" ".join([models.mission.version, *missions]).encode()).hexdigest()[:16]
        name = f"{self.shelf_of(row)}/{content}-{scoring}.npz"
        with suppress(OddsightError, FileNotFoundError):
            return features.load(io.BytesIO(self.cache.read(name)))
        found = _trace(row.path, Pipeline(models, Options(missions, threshold=1, trace=True)), check)
        self.cache.write(name, packed := Features(models.encoder.fingerprint, *found).dump())
        return features.load(io.BytesIO(packed))


@contextmanager
def blaming(row: Row) -> Iterator[None]:
    try:
        yield
    except DatasetError:
        raise
    except OddsightError as error:
        raise row.fault(error) from error


def run(path: Path, pipeline: Pipeline, check: Callable[[], None]) -> Iterator[recording.Stretch]:
    with path.open("rb") as file, open_video(file) as video:
        yield from recording.stretches(video, pipeline, float("inf"), check)


def _trace(path: Path, pipeline: Pipeline, check: Callable[[], None]) -> tuple[Steps, np.ndarray, np.ndarray]:
    stretches = list(run(path, pipeline, check))
    if not (steps := [step for each in stretches for step in each.steps]):
        raise OddsightError("Every frame of it is damaged.")
    frames_s = np.concatenate([each.series.t for each in stretches if each.series])
    step_of = np.searchsorted([step.t_s for step in steps], frames_s + 1e-4).clip(1) - 1
    return Steps.of(steps), frames_s, step_of
