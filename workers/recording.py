"""Runs the pipeline over a video file, a batch at a time. Uploads and `scan` both do it this way."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from app.store.series import Gap, Series
from models.arrays import Floats
from models.events import Event
from models.heads.steps import Step
from models.scene.baseline import LESSON_MOMENTS, Baseline
from models.scene.normal import Observation
from workers.pipeline import DECIMALS, Batch, Pipeline
from workers.video.decoding import Position
from workers.video.file import VideoFile

BATCH_FRAMES = 5000


@dataclass(frozen=True, slots=True)
class Stretch:
    series: Series | None
    events: list[Event]
    observations: list[Observation]
    steps: list[Step]
    looks: list[tuple[float, Floats]]
    size_wh: tuple[int, int] | None
    duration_s: float
    reached: Position
    last: bool


def stretches(
    video: VideoFile, pipeline: Pipeline, every_s: float, check: Callable[[], None] = lambda: None
) -> Iterator[Stretch]:
    """While a stretch is being handled, the pipeline's memory is just past it."""
    size_wh, frames, due = None, 0, time.monotonic() + every_s

    def stretch(last: bool) -> Stretch:
        batch, duration_s = pipeline.take(), (pipeline.memory.frame_s or 0) + video.step_s
        return Stretch(
            series_of(pipeline, batch),
            batch.events,
            batch.observations,
            batch.steps,
            batch.looks,
            size_wh,
            round(duration_s, DECIMALS),
            copy.deepcopy(video.position),
            last,
        )

    for frame in video:
        check()
        size_wh = size_wh or frame.size_wh
        pipeline.feed(frame)
        frames += 1
        if frames >= BATCH_FRAMES or time.monotonic() >= due:
            yield stretch(last=False)
            frames, due = 0, time.monotonic() + every_s
    pipeline.finish(video.step_s)
    yield stretch(last=True)


def teach(known: Baseline, pipeline: Pipeline, stretches: Iterable[Stretch]) -> Baseline:
    """`known`, with what an observing pipeline saw in a video."""
    lesson: list[Observation] = []
    for stretch in stretches:
        lesson += stretch.observations
        if stretch.last or len(lesson) >= LESSON_MOMENTS:
            known, lesson = known.learn(lesson, pipeline.view.name), []
    return known


def unlearnt(learnt_s: float, duration_s: float) -> list[str]:
    """A warning about a baseline video, if much of it taught nothing."""
    if learnt_s >= 0.7 * duration_s - 1:
        return []
    return [
        f"Only {learnt_s:.0f} s of {duration_s:.0f} s were learnt. In the rest the view was lost or was another than "
        "the baseline's, the light was changing, or frames were missing. If the camera was moved, reset its baseline."
    ]


def series_of(pipeline: Pipeline, batch: Batch) -> Series | None:
    if not len(batch.rows):
        return None
    detectors, gaps = [each.name for each in pipeline.detectors], [Gap(*gap) for gap in batch.gaps]
    return Series(pipeline.model, pipeline.threshold, pipeline.classes, detectors, batch.rows, gaps, pipeline.horizons)


def fields_of(pipeline: Pipeline, event: Event) -> dict[str, Any]:
    """An event under the names that the table and the API use."""
    peak = event.peak
    return {
        "label": peak.label,
        "start_s": round(event.start_s, DECIMALS),
        "peak_s": round(peak.t_s, DECIMALS),
        "end_s": None if event.end_s is None else round(event.end_s, DECIMALS),
        "peak_score": round(event.top_score, DECIMALS),
        "threshold": pipeline.threshold,
        "model": pipeline.model,
        "box": peak.box_xyxy and [round(each, DECIMALS) for each in peak.box_xyxy],
        "reason": peak.reason,
        "has_frame": bool(peak.jpeg),
        "reasoning_paths": [
            {"nodes": path.nodes, "impact": round(path.impact, DECIMALS)} for path in peak.reasoning_paths
        ],
    }
