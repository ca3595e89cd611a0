"""Trains a predictive detector, and finds its usual errors on frames that it was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from models.predictive import forward_backward, habit, predictors, sa2d
from models.predictive.file import PredictorFile, PredictorKind, PredictorManifest
from models.training import both_ways, footage, meta
from models.training.footage import FRAMES_PER_S, Take

HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 300


def fit(
    kind: PredictorKind,
    takes: Sequence[Take],
    *,
    paper: bool,
    steps: int | None,
    seed: int,
    report: Callable[[float], None],
    gamma: float = 1.0,
) -> PredictorFile:
    cuts = [len(take.frames) - max(1, int(HELD_OUT_SHARE * len(take.frames))) for take in takes]
    taught = [replace(take, frames=take.frames[:cut]) for take, cut in zip(takes, cuts, strict=True)]
    if kind == "sa2d":
        steps, stride_s = steps or (meta.PAPER if paper else meta.SMALL).steps, sa2d.STRIDE_S
        weights = meta.fit(taught, paper, steps, seed, report)
    else:
        steps, stride_s = steps or (both_ways.PAPER if paper else both_ways.SMALL).steps, forward_backward.STRIDE_S
        weights = both_ways.fit(taught, paper, steps, seed, report, gamma)
    scenes = list(footage.grouped(takes, "scene"))
    about = {"seconds": sum(len(take.frames) for take in takes) // FRAMES_PER_S, "seed": seed, "steps": steps}
    manifest = PredictorManifest(kind=kind, paper=paper, stride_s=stride_s, scenes=scenes, gamma=gamma, training=about)
    predictor = predictors.build(PredictorFile(manifest, weights))
    held_out = [(take, at) for take, cut in zip(takes, cuts, strict=True) for at in range(cut, len(take.frames))]
    before = -np.round(np.append(predictor.ages_s, 0) * FRAMES_PER_S).astype(int)
    errors = [
        predictor.miss(take.frames[(at + before).clip(0)], scenes.index(take.scene)).errors
        for take, at in held_out[:: -(-len(held_out) // MOST_HELD_OUT)]
    ]
    levels = habit.levels(habit.tallied(np.array(errors), np.full(len(errors), 1 / FRAMES_PER_S)))
    return PredictorFile(manifest.model_copy(update={"levels": levels.tolist()}), weights)
