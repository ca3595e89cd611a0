"""What a trained head reads: the encoder's looks, and for each moment what the untrained detector made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats

MOTION_CUES = 5
ABSENT_LOGIT = -5.0


@dataclass(frozen=True, slots=True)
class Step:
    """One moment."""

    t_s: float
    look: Floats | None  # Only if it is new.
    logits: dict[str, tuple[float, float]]  # For each mission: its class's logit, and its own evidence's.
    motion: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Steps:
    """Moments in a row. Features from another encoder are a look at every step, with no missions and no motion."""

    looks: Floats  # (looks, width)
    look_of: NDArray[Any]  # (steps,): the latest look at each
    missions: list[str]
    logits: Floats  # (steps, missions, 2)
    motion: Floats  # (steps, MOTION_CUES)

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Self:
        """The first must have a look."""
        missions = list(steps[0].logits)
        return cls(
            np.array([step.look for step in steps if step.look is not None], np.float32),
            np.cumsum([step.look is not None for step in steps]) - 1,
            missions,
            np.array([list(step.logits.values()) for step in steps], np.float32),
            np.array([step.motion for step in steps], np.float32),
        )

    @classmethod
    def of_features(cls, features: Floats) -> Self:
        count = len(features)
        blank = np.zeros((count, 0, 2), np.float32), np.zeros((count, MOTION_CUES), np.float32)
        return cls(features, np.arange(count), [], *blank)

    def logits_of(self, missions: Sequence[str], part: slice = slice(None)) -> Floats:
        """(steps, missions, 2), in this order."""
        logits = self.logits[part]
        padded = np.concatenate([logits, np.full((len(logits), 1, 2), ABSENT_LOGIT, np.float32)], axis=1)
        return padded[:, [self.missions.index(name) if name in self.missions else -1 for name in missions]]


def windows(ends: NDArray[Any], length: int, starts: NDArray[Any] | int = 0) -> NDArray[Any]:
    """(ends, length): the steps up to each end. Before its video's start, the first step repeats."""
    steps: NDArray[Any] = ends[:, None] + np.arange(1 - length, 1)
    return steps.clip(min=np.asarray(starts)[..., None])
