"""What a camera keeps for a predictive model: its adapted weights, and how large its errors usually are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from models.arrays import Floats
from models.detector import Surprise
from models.scene.light import Light
from models.scene.normal import HALF_LIFE_S, quantile, tally

LEAST_S = 5.0
USUAL_SHARE, MARGIN, DOUBT_S = 0.99, 0.12, 30.0  # The margin is doubled at DOUBT_S of footage, and more below.
LEAST_LEVEL = -2.0  # An eighth of a patch: less is no event, however still the camera's past was.


@dataclass(frozen=True, slots=True)
class Habit:
    version: str
    weights: dict[str, Floats] = field(default_factory=dict)
    errors: dict[Light, Floats] = field(default_factory=dict)  # (errors, LOGITS), in seconds

    def learn(self, light: Light, surprises: Sequence[Surprise], steps_s: Sequence[float]) -> Habit:
        faded = self.errors.get(light, 0) * np.float32(0.5 ** (sum(steps_s) / HALF_LIFE_S))
        errors = faded + tallied(np.array([each.errors for each in surprises]), np.array(steps_s))
        return Habit(self.version, self.weights or surprises[0].weights, self.errors | {light: errors})

    def levels(self, light: Light) -> Floats | None:
        errors = self.errors.get(light)
        return levels(errors) if errors is not None and errors[0].sum() >= LEAST_S else None


def tallied(errors: Floats, steps_s: np.ndarray) -> Floats:
    return np.array([tally(each, steps_s) for each in errors.T])


def levels(errors: Floats) -> Floats:
    """The errors that score 0.5."""
    margin = MARGIN * (1 + math.sqrt(DOUBT_S / errors[0].sum()))
    return np.array([max(quantile(each, USUAL_SHARE), LEAST_LEVEL) + margin for each in errors], np.float32)
