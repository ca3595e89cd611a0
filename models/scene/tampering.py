"""Notices a lens that is covered or turned away: most of the picture's texture is no longer where it was."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Floats, Pixels
from models.scene.light import Light

ROWS, COLUMNS, BLOCK = 6, 8, 10
TEXTURED_LEVELS, FLAT_LEVELS, LEAST_TEXTURED = 2.0, 0.2, 0.25
ALIKE = 0.55  # Two blocks' correlation, which brightness and contrast do not change.
LOST, LOST_IN_ANOTHER_LIGHT = 0.2, 0.06
CHANGED_LEVELS, CHANGED_SHARE = 4, 0.4
FOLLOW_S, PERSIST_S = 20.0, 3.0


@dataclass(slots=True)
class Outlook:
    """The view as it has lately been. It follows dusk and weather, but not a sudden loss."""

    background: Floats | None = None  # (60, 80); NaN where masked
    light: Light | None = None
    lost_since_s: float | None = None

    def watch(
        self,
        t_s: float,
        step_s: float,
        picture: Floats,
        light: Light,
        learnt: Sequence[Floats],
        lights: Collection[Light],
    ) -> None:
        """`learnt` are the baseline's backgrounds, seen by `lights`."""
        if self.background is not None and kept(self.background, picture) >= LOST:
            self.background = self.background + (picture - self.background) * (1 - math.exp(-step_s / FOLLOW_S))
        else:
            known = [*learnt] if self.background is None else [self.background, *learnt]
            relit = light not in lights if self.background is None else light != self.light
            least = LOST_IN_ANOTHER_LIGHT if relit else LOST
            if known and max(kept(each, picture) for each in known) < least:
                self.lost_since_s = t_s if self.lost_since_s is None else self.lost_since_s
                return
            self.background = picture
        self.light, self.lost_since_s = light, None

    def tampered(self, t_s: float) -> bool:
        return self.lost_since_s is not None and t_s - self.lost_since_s >= PERSIST_S


def shrink(grey: Pixels, hidden: Pixels | None) -> Floats:
    size = (COLUMNS * BLOCK, ROWS * BLOCK)
    picture = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    if hidden is not None:
        picture[cv2.resize(hidden, size, interpolation=cv2.INTER_AREA) > 0] = np.nan
    return picture


def kept(background: Floats, picture: Floats) -> float:
    """The share of the background's texture that the picture still has; 1 if there is too little to tell by."""
    difference = np.abs(picture - background)
    if (difference > CHANGED_LEVELS).sum() <= CHANGED_SHARE * np.isfinite(difference).sum():
        return 1.0
    before, now = _blocks(background), _blocks(picture)
    was, still = before.std(axis=1), now.std(axis=1)
    seen = np.isfinite(was + still)
    textured = seen & (was > TEXTURED_LEVELS)
    if textured.sum() <= max(LEAST_TEXTURED * seen.sum(), 3):
        return 1.0
    alike = (still > FLAT_LEVELS) & (np.abs((before * now).mean(axis=1)) > ALIKE * was * still)
    return float(alike[textured].mean())


def _blocks(picture: Floats) -> Floats:
    """Less each row's and column's mean, so that gradients and the edges of black bars are no texture."""
    blocks = picture.reshape(ROWS, BLOCK, COLUMNS, BLOCK).transpose(0, 2, 1, 3)
    blocks = blocks - blocks.mean(axis=2, keepdims=True)
    return np.asarray(blocks - blocks.mean(axis=3, keepdims=True), np.float32).reshape(ROWS * COLUMNS, -1)
