"""Trains RTFM: the longest few feature vectors of an anomalous video must be longer than a normal video's."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, softplus

from models.datasets.labels import NORMAL
from models.device import tensor
from models.heads import layers, rtfm
from models.heads.layers import Weights
from models.training.lesson import Lesson, descend

VIDEOS, TOP = 16, 3  # Of each kind in a batch; the segments that stand for a video.
MARGIN, SMOOTHNESS, SPARSITY = 100.0, 8e-4, 8e-3
PAPER_MAGNITUDE_WEIGHT, MAGNITUDE_WEIGHT = 1e-4, 1e-5
DROPOUT, PICK_DROPOUT, LOOK_DROPOUT = 0.5, 0.7, 0.9


def fit(lesson: Lesson) -> Weights:
    rng, normal, paper = np.random.default_rng(lesson.seed), np.array(lesson.labels) == NORMAL, lesson.manifest.paper
    # Each video is cut into WINDOW segments, as in the paper.
    cut = [video.looks[np.arange(rtfm.WINDOW) * len(video.looks) // rtfm.WINDOW] for video in lesson.videos]
    segments = tensor(layers.standardise(lesson.statistics(), np.array(cut)))
    labels = tensor(np.repeat([0.0, 1.0], VIDEOS).astype(np.float32))

    def loss_at(weights: Weights, _step: int) -> Any:
        looks = segments[np.concatenate([rng.choice(np.flatnonzero(side), VIDEOS) for side in (normal, ~normal)])]
        features = rtfm.temporal(
            weights, looks if paper else looks * dropout(torch.ones_like(looks[:, :1]), LOOK_DROPOUT)
        )
        logits, lengths = rtfm.classify(weights, dropout(features, DROPOUT)), features.norm(dim=-1)
        top = dropout(lengths, PICK_DROPOUT).topk(TOP).indices
        (calm, odd), scores = lengths.gather(1, top).mean(1).chunk(2), logits[VIDEOS:].sigmoid()
        loss = (
            binary_cross_entropy_with_logits(logits.gather(1, top).mean(1), labels)
            + (PAPER_MAGNITUDE_WEIGHT if paper else MAGNITUDE_WEIGHT) * ((MARGIN - odd).abs() + calm).square().mean()
            + SMOOTHNESS * scores.diff().square().sum()
            + SPARSITY * scores.norm()
        )
        if paper:
            return loss
        # The highest scores must fit the label too, and every segment of a normal video is known to be normal.
        by_score = binary_cross_entropy_with_logits(logits.topk(TOP).values.mean(1), labels)
        return loss + by_score + softplus(logits[:VIDEOS]).mean()

    return descend(lesson, loss_at)
