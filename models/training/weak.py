"""MissionGNN's weak supervision, for it and for the MLP: every frame takes its video's label, until it looks normal."""

from typing import Any

import numpy as np
import torch

from models.datasets.labels import NORMAL
from models.device import tensor
from models.heads import head, missiongnn, mlp
from models.heads.layers import Weights
from models.heads.steps import windows
from models.training.lesson import Lesson, descend

VIDEOS, FRAMES = 16, 8  # A batch of 128.
DECAY, SMOOTHING = 0.9999, 0.001
PEAK_WEIGHT, RESTRAINT, DROPOUT = 0.9, 0.1, 0.85


def fit(lesson: Lesson) -> Weights:
    manifest, rng, videos = lesson.manifest, np.random.default_rng(lesson.seed), lesson.videos
    graphed, lengths = manifest.kind == "missiongnn", np.array([len(video.look_of) for video in videos])
    starts, look_starts = np.cumsum(lengths) - lengths, np.cumsum([0, *(len(video.looks) for video in videos)])
    looks = tensor(np.concatenate([video.looks for video in videos]))
    look_of = np.concatenate([video.look_of + start for video, start in zip(videos, look_starts, strict=False)])
    wiring = head.wiring(manifest, lesson.graphs).map(tensor) if graphed else None
    columns = [NORMAL, *(manifest.missions if manifest.corrects else manifest.classes)]
    if manifest.corrects:
        cues = tensor(np.concatenate([head.cues(manifest, video) for video in videos]))
        untrained = tensor(np.concatenate([video.logits_of(manifest.missions)[..., 0] for video in videos]))
        taught = tensor(
            np.array([[name == each for each in manifest.missions] for name in manifest.classes], np.float32)
        )
    # The columns that are right for each video. Any but the first is right for an anomaly with no name.
    right = tensor(
        np.array(
            [
                [name == label or (label not in columns and name != NORMAL) for name in columns]
                for label in lesson.labels
            ]
        )
    )
    weight, normal = tensor(_class_weights(lesson)), tensor(np.arange(len(columns)) == 0)

    def logits_at(weights: Weights, ends: Any, first: Any) -> tuple[Any, Any]:
        if wiring is None:
            return mlp.classify(weights, _thinned(lesson, weights, looks[look_of[ends]])), 0
        steps, window = np.unique(windows(ends, missiongnn.WINDOW, first), return_inverse=True)
        used, look = np.unique(look_of[steps], return_inverse=True)
        embedded = missiongnn.embed(weights, wiring, _thinned(lesson, weights, looks[used]))
        tokens = missiongnn.tokens(weights, embedded[look], cues[steps] if manifest.corrects else None)
        raw = missiongnn.classify(weights, torch.nn.functional.embedding(tensor(window), tokens))
        if not manifest.corrects:
            return raw, 0
        added = missiongnn.correction(raw)
        corrected = untrained[ends] + added @ taught
        # An event is raised by the highest class, not by the sum of all, so that is what the softmax must weigh.
        corrected = corrected - corrected.logsumexp(1, keepdim=True) + corrected.amax(1, keepdim=True)
        return torch.nn.functional.pad(corrected, (1, 0)), RESTRAINT * added.square().mean()

    def loss_at(weights: Weights, step: int) -> Any:
        chosen = rng.integers(len(videos), size=VIDEOS).repeat(FRAMES)
        spread = (np.tile(np.arange(FRAMES), VIDEOS) + rng.random(len(chosen))) / FRAMES
        logits, penalty = logits_at(weights, starts[chosen] + (spread * lengths[chosen]).astype(int), starts[chosen])
        log_shares = logits.log_softmax(1)
        anomalous = 1 - log_shares[:, 0].exp()

        def cross_entropy(columns: Any) -> Any:
            return -weight[chosen] * log_shares.masked_fill(~columns, -torch.inf).logsumexp(1)

        # The threshold starts at 1 and decays, so ever more frames of an incident's video may count as normal.
        labelled = torch.where((anomalous <= 1 - DECAY**step)[:, None], normal, right[chosen])
        loss = cross_entropy(labelled).mean() + SMOOTHING * anomalous.mean() + penalty
        if manifest.paper:
            return loss
        peaks = anomalous.reshape(VIDEOS, FRAMES).argmax(
            1, keepdim=True
        )  # Whatever else, each video's peak has its label.
        return (1 - PEAK_WEIGHT) * loss + PEAK_WEIGHT * (
            cross_entropy(right[chosen]).reshape(VIDEOS, FRAMES).gather(1, peaks).mean() + penalty
        )

    return descend(lesson, loss_at, wiring.concepts.shape[2] if wiring else 0)


def _thinned(lesson: Lesson, weights: Weights, looks: Any) -> Any:
    if lesson.manifest.paper:
        return looks
    return weights["mean"] + torch.nn.functional.dropout(looks - weights["mean"], DROPOUT)


def _class_weights(lesson: Lesson) -> Any:
    """For each video. Normal ones weigh half in all. A rare class weighs more, but a single video does not rule."""
    counts = np.array([lesson.labels.count(label) for label in lesson.labels])
    weights, normal = counts**-0.5, np.array(lesson.labels) == NORMAL
    for side in (normal, ~normal):
        weights[side] *= len(weights) / 2 / weights[side].sum()
    return weights.astype(np.float32)
