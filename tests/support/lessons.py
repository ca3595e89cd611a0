"""Made-up features, in which an incident is one direction that the untrained detector knows nothing of."""

import numpy as np

from models.datasets.features import Features
from models.heads.steps import MOTION_CUES, Steps
from tests.support.analysis import DEFAULTS


def made_up(models, count, seed=0, signal=1.0, obvious=False):
    """Videos of 40 steps, with their labels. Fights fill the second half of theirs, and may be `obvious` untrained."""
    rng, width = np.random.default_rng(seed), models.mission.vocabulary.normal.shape[1]
    fight, labels, videos = np.random.default_rng(99).normal(size=width), ["normal", "fighting"] * (count // 2), []
    for label in labels:
        looks = rng.normal(size=(8, width)) + signal * (label == "fighting") * np.outer(np.arange(8) >= 4, fight)
        logits = np.full((40, len(DEFAULTS), 2), -4.0)
        logits[:, DEFAULTS.index("fighting")] = rng.normal(-1, 0.3) + 3 * (obvious and label == "fighting")
        arrays = (each.astype(np.float32) for each in (looks / width**0.5, logits, np.zeros((40, MOTION_CUES))))
        steps = Steps(next(arrays), np.arange(40) // 5, DEFAULTS, *arrays)
        videos.append(Features(models.encoder.fingerprint, steps, np.arange(40) / 10, np.arange(40)))
    return videos, labels
