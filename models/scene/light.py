"""Which light a camera sees by, and whether that has just changed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2

from models.arrays import Pixels

Light = Literal["colour", "grey", "dark"]  # Night mode is grey, and so is a black-and-white camera by day.

DARK_LEVELS, GREY_TINTS = (40, 55), (1.0, 2.0)  # Entered below the first, left above the second.
JUMP_SHARE, LEAST_JUMP_LEVELS, FOLLOW_S = 0.15, 8, 0.5
SETTLE_S, TINT_EVERY_S = 2.0, 1.0


@dataclass(slots=True)
class LightMeter:
    light: Light | None = None
    level: float = 0.0
    tinted: bool = False
    tint_s: float = 0.0
    settled_s: float = 0.0  # Until then, whatever seems to move may be only the light.

    def measure(self, t_s: float, step_s: float, grey: Pixels, tint: Callable[[], float]) -> Light:
        level, first = cv2.mean(grey)[0], self.light is None
        jumped = not first and abs(level - self.level) > max(JUMP_SHARE * self.level, LEAST_JUMP_LEVELS)
        self.level += (level - self.level) * (1 if first else 1 - math.exp(-step_s / FOLLOW_S))
        if first or jumped or t_s - self.tint_s >= TINT_EVERY_S:
            self.tinted, self.tint_s = tint() > GREY_TINTS[self.light == "grey"], t_s
        light: Light = "dark" if level < DARK_LEVELS[self.light == "dark"] else "colour" if self.tinted else "grey"
        if jumped or (not first and light != self.light):
            self.settled_s = t_s + SETTLE_S
        self.light = light
        return light
