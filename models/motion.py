"""Cheap motion: how hard and how erratically things move, and where."""

import math
import threading
from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Box, Floats, Pixels

WIDTH, HEIGHT = 160, 120  # Flow is computed at this size, and kept at half of it.
ROWS, COLUMNS = np.mgrid[: HEIGHT // 2, : WIDTH // 2].astype(np.float32)
CHANGED_LEVELS, SPREAD_LEVELS, STRONG_LEVELS = 5, 8, 14
LEAST_CELLS = 5
PEAK_CELLS = 48  # one per cent of the picture
NOISE_SPEED = 0.02
SMOOTH_S, HEAT_S = 0.7, 0.28
LONGEST_STEP_S = 0.6  # Flow means nothing between frames further apart.
FOCUS_SIDE = 0.55

_per_thread = threading.local()


@dataclass(frozen=True, slots=True)
class Motion:
    thumbnail: Pixels  # (30, 40)
    spread: float  # The share of the picture that has just changed.
    known: bool  # False in a time-lapse.
    jolt: float  # The largest changes of velocity, in picture widths a second.
    disorder: float  # Change of velocity over speed: low for walking and driving, high for a struggle or an impact.


@dataclass(slots=True)
class MotionMeter:
    t_s: float | None = None
    picture: Pixels | None = None
    velocity: Floats | None = None
    heat: Floats | None = None
    jolt: float = 0.0
    disorder: float = 0.0
    weight: float = 0.0

    def measure(self, t_s: float, grey: Pixels) -> Motion:
        picture = np.asarray(cv2.resize(grey, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), np.uint8)
        earlier, step_s = self.picture, t_s - (self.t_s or 0)
        self.t_s, self.picture = t_s, picture
        thumbnail = _shrink(picture)
        if earlier is None or step_s > LONGEST_STEP_S:
            self.velocity = self.heat = None
            self.jolt = self.disorder = self.weight = 0.0
            return Motion(thumbnail, 0.0, earlier is None, 0.0, 0.0)
        difference = cv2.absdiff(picture, earlier)
        strong = (difference > STRONG_LEVELS).astype(np.float32)
        self.heat = strong if self.heat is None else self.heat * math.exp(-step_s / HEAT_S) + strong
        changed = cv2.resize(difference, (WIDTH // 2, HEIGHT // 2), interpolation=cv2.INTER_AREA) > CHANGED_LEVELS
        jolt, disorder = self._follow(picture, earlier, changed, step_s) if changed.sum() >= LEAST_CELLS else (0.0, 0.0)
        fresh = 1 - math.exp(-step_s / SMOOTH_S)
        self.jolt += fresh * (jolt - self.jolt)
        self.disorder += fresh * (disorder - self.disorder)
        self.weight += fresh * (1 - self.weight)
        trust = max(self.weight, 0.5)  # The first few steps count for less than they say.
        spread = float((cv2.absdiff(thumbnail, _shrink(earlier)) > SPREAD_LEVELS).mean())
        return Motion(thumbnail, spread, True, self.jolt / trust, self.disorder / trust)

    def focus(self, within_xyxy: Box) -> Box | None:
        """The part that has moved most just now, in 0..1 of `within_xyxy`."""
        if self.heat is None or self.heat.sum() <= 20:
            return None
        blurred = cv2.GaussianBlur(self.heat, (0, 0), 14, borderType=cv2.BORDER_CONSTANT)
        y, x = np.unravel_index(blurred.argmax(), blurred.shape)
        x0, y0, x1, y1 = within_xyxy
        centre = np.array([(x / WIDTH - x0) / (x1 - x0), (y / HEIGHT - y0) / (y1 - y0)])
        left, top = np.clip(centre - FOCUS_SIDE / 2, 0, 1 - FOCUS_SIDE).tolist()
        return left, top, left + FOCUS_SIDE, top + FOCUS_SIDE

    def _follow(self, picture: Pixels, earlier: Pixels, changed: np.ndarray, step_s: float) -> tuple[float, float]:
        back = np.ascontiguousarray(_flow().calc(picture, earlier, None)[::2, ::2])  # type: ignore[call-overload]
        camera = np.median(back[::3, ::3].reshape(-1, 2), axis=0)
        before, self.velocity = self.velocity, (back - camera) / np.float32(step_s * WIDTH)
        if before is None:
            return 0.0, 0.0
        # Each point is compared with its own earlier velocity, not with whatever was at that place.
        carried = cv2.remap(
            before,
            COLUMNS + back[..., 0] / 2,
            ROWS + back[..., 1] / 2,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        now = self.velocity.view(np.complex64)[..., 0][changed]
        change = np.abs(now - carried.view(np.complex64)[..., 0][changed])
        jolt = np.sort(change)[-PEAK_CELLS:].sum() / PEAK_CELLS
        return float(jolt), float(change.sum() / (np.abs(now).sum() + NOISE_SPEED * max(len(now), PEAK_CELLS / 2)))


def _shrink(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, (WIDTH // 4, HEIGHT // 4), interpolation=cv2.INTER_AREA), np.uint8)


def _flow() -> cv2.DISOpticalFlow:
    if not hasattr(_per_thread, "flow"):
        _per_thread.flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _per_thread.flow.setFinestScale(1)
    flow: cv2.DISOpticalFlow = _per_thread.flow
    return flow
