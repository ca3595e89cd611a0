"""Scores a dataset's `test` rows, and reports how well that went. The command and the job both do it this way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from models import metrics
from models.datasets.features import Features
from models.datasets.labels import NORMAL, Row
from models.datasets.tables import DatasetError
from models.detector import THRESHOLD
from models.heads.file import HeadFile
from models.heads.head import Head
from models.metrics import Scored
from models.model_files import ModelFile
from models.predictive.file import PredictorFile
from models.scene.baseline import Baseline
from workers import recording
from workers.lab import tracing
from workers.lab.tracing import Bench
from workers.loaded import Models
from workers.pipeline import DECIMALS, Options, Pipeline

Protocol = Literal["causal", "paper"]
UNTRAINED = "untrained"


@dataclass(frozen=True, slots=True)
class Outcome:
    model: str
    protocol: Protocol
    videos: list[Scored]


def score(bench: Bench, rows: Sequence[Row], model: ModelFile | None, protocol: Protocol, *, scenes: bool) -> Outcome:
    """With `scenes`, a scene's normal train rows are its baseline, as they would be a camera's."""
    if not (tests := [row for row in rows if row.split == "test"]):
        raise DatasetError("There are no test rows.")
    if isinstance(model, PredictorFile):
        found = _predicted(bench, rows, tests, model)
    else:
        found = _recognised(bench, rows, tests, model, scenes=scenes)
    videos = [metrics.as_in_the_papers(found[row]) if protocol == "paper" else found[row] for row in tests]
    return Outcome(model.version if model else UNTRAINED, protocol, videos)


def _recognised(
    bench: Bench, rows: Sequence[Row], tests: Sequence[Row], model: HeadFile | None, *, scenes: bool
) -> dict[Row, Scored]:
    missions = list(dict.fromkeys([*bench.missions_for(rows), *(model.manifest.missions if model else [])]))
    missions = [name for name in missions if name in bench.missions]
    baselines = _baselines(bench, bench.load, rows, missions) if scenes else {}

    def watch(row: Row, check: Callable[[], None]) -> Scored:
        return _watch(row, Pipeline(bench.load(), Options(missions, baseline=baselines[row.scene])), check)

    watched = [row for row in tests if row.has_pixels and row.scene in baselines]
    found = dict(zip(watched, bench.each("Scoring", watched, watch), strict=True))
    others = [row for row in tests if row not in found]
    head = Head(model, bench.load().mission.graphs if model.manifest.kind == "missiongnn" else {}) if model else None
    for row, features in zip(others, bench.features(others, missions), strict=True):
        found[row] = _from_features(row, features, head)
    return found


def _predicted(bench: Bench, rows: Sequence[Row], tests: Sequence[Row], model: PredictorFile) -> dict[Row, Scored]:
    """A scene's normal train rows are what the model adapts from, and is calibrated on."""
    models = bench.load().trained(model)
    baselines = _baselines(bench, lambda: models, rows, [])

    def watch(row: Row, check: Callable[[], None]) -> Scored:
        if not row.has_pixels:
            raise row.fault("this kind of model scores videos, not features.")
        return _watch(row, Pipeline(models, Options([], baseline=baselines.get(row.scene), alone=True)), check)

    return dict(zip(tests, bench.each("Scoring", tests, watch), strict=True))


def _watch(row: Row, pipeline: Pipeline, check: Callable[[], None]) -> Scored:
    table = np.concatenate([each.series.rows for each in tracing.run(row.path, pipeline, check) if each.series])
    if pipeline.problems:
        raise row.fault(pipeline.problems[0])
    classes = dict(zip(pipeline.classes, table[:, 2:].T, strict=False))
    ahead = dict(zip(pipeline.horizons, np.nan_to_num(table.T[table.shape[1] - len(pipeline.horizons) :]), strict=True))
    return Scored(row, table[:, 0], table[:, 1], classes, pipeline.threshold, ahead)


def report(outcome: Outcome, reference: Outcome | None = None) -> dict[str, Any]:
    videos, resamples = outcome.videos, metrics.resampled(outcome.videos)
    figures = metrics.figures(videos)
    whole: dict[str, Any] = {
        "model": outcome.model,
        "protocol": outcome.protocol,
        "videos": len(videos),
        **figures,
        "intervals": {name: metrics.interval(each) for name, each in resamples.items()},
        **metrics.breakdown(videos),
        "anticipation": metrics.anticipation(videos) or None,
        "against": None,
    }
    if reference:
        theirs, their_resamples = metrics.figures(reference.videos), metrics.resampled(reference.videos)
        whole["against"] = {
            "model": reference.model,
            **theirs,
            "gains": {name: each - (theirs[name] or 0) for name, each in figures.items() if each is not None},
            "gain_intervals": {
                name: metrics.interval(each - their_resamples[name]) for name, each in resamples.items()
            },
        }
    rounded: dict[str, Any] = _rounded(whole)
    return rounded


def _baselines(
    bench: Bench, load: Callable[[], Models], rows: Sequence[Row], missions: list[str]
) -> dict[str, Baseline]:
    tested = {row.scene for row in rows if row.split == "test" and row.has_pixels} - {""}
    normal = [
        row for row in rows if (row.split, row.label) == ("train", NORMAL) and row.has_pixels and row.scene in tested
    ]
    if not normal:
        return {}
    blank = Baseline(load().encoder.fingerprint)

    def learn(first: Row, check: Callable[[], None]) -> Baseline:
        learnt = blank
        for row in (row for row in normal if row.scene == first.scene):
            pipeline = Pipeline(load(), Options(missions, baseline=replace(blank, habits=learnt.habits), observe=True))
            with tracing.blaming(row):
                learnt = recording.teach(learnt, pipeline, tracing.run(row.path, pipeline, check))
        return learnt

    scenes = {row.scene: row for row in normal}
    return dict(zip(scenes, bench.each("Learning the scenes", list(scenes.values()), learn), strict=True))


def _from_features(row: Row, features: Features, head: Head | None) -> Scored:
    steps = features.steps
    if head and head.manifest.encoder != features.encoder:
        raise row.fault(f"its encoder is {features.encoder}, and the model's is {head.manifest.encoder}.")
    if not (head or steps.missions):
        raise row.fault("these are another encoder's features, which only a model trained on them can score.")
    logits = head.logits_of(steps) if head else dict(zip(steps.missions, steps.logits[..., 0].T, strict=True))
    classes = {
        name: (1 / (1 + np.exp(-each.astype(float).clip(-30, 30))))[features.step_of] for name, each in logits.items()
    }
    top = np.max(list(classes.values()), axis=0)
    # What the service would store is rounded.
    return Scored(row, features.frames_s, top.round(DECIMALS) if steps.missions else top, classes, THRESHOLD)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    return (
        list(map(_rounded, value))
        if isinstance(value, list)
        else round(value, 2)
        if isinstance(value, float)
        else value
    )
