"""Reads a dataset's normal videos as a predictive detector sees them, in bounded memory."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from models.arrays import Pixels
from models.datasets.labels import NORMAL, Row
from models.datasets.tables import DatasetError
from models.training.footage import FRAMES_PER_S, Take
from workers.lab.tracing import Bench
from workers.pipeline import moment_of
from workers.video.file import open_video
from workers.view import View

TAKE_FRAMES, LEAST_FRAMES = 30 * FRAMES_PER_S, FRAMES_PER_S
MOST_TAKES = 100  # 2.3 GB, if each is whole.
LONGEST_STEP = 2


def read(bench: Bench, rows: Sequence[Row]) -> list[Take]:
    """A row with no scene is its own camera, and a camera with no scenario is its own scenario."""
    normal = [row for row in rows if row.label == NORMAL]
    if features := [row for row in normal if not row.has_pixels]:
        raise features[0].fault("this kind of model learns from videos, not from features.")
    scenarios = {row.scene: row.scenario for row in normal if row.scene and row.scenario}
    most_frames = max(MOST_TAKES * TAKE_FRAMES // max(len(normal), 1), LEAST_FRAMES)

    def takes_of(row: Row, check: Callable[[], None]) -> list[Take]:
        scene = row.scene or f"{row.path.name}, line {row.line}"
        scenario, length = row.scenario or scenarios.get(row.scene, scene), min(TAKE_FRAMES, most_frames)
        kept: list[Take] = []
        rng, room = np.random.default_rng(0), most_frames // length
        for number, frames in enumerate(_stretches(row, length, check)):  # A reservoir sample.
            at = number if number < room else int(rng.integers(number + 1))
            kept[at : at + 1] = [Take(scene, scenario, frames)] * (at < room)
        return kept

    takes = [take for found in bench.each("Reading videos", normal, takes_of, encodes=False) for take in found]
    if not takes:
        raise DatasetError("Training needs normal train rows, of a second or more at five frames a second.")
    return takes


def _stretches(row: Row, length: int, check: Callable[[], None]) -> Iterator[Pixels]:
    for whole, run in itertools.groupby(_pictures(row, check), lambda each: each is not None):
        while whole and len(frames := list(itertools.islice(run, length))) >= LEAST_FRAMES:
            yield np.array(frames)


def _pictures(row: Row, check: Callable[[], None]) -> Iterator[Pixels | None]:
    """One for each moment, and None where the video is broken."""
    view, last = View((), ()), -1
    with row.path.open("rb") as file, open_video(file) as video:
        for frame in video:
            check()
            if (step := moment_of(frame.t_s) - last) > 0:
                last += step
                yield from [None] if frame.damaged or step > LONGEST_STEP else [view.grey(frame).copy()] * step
