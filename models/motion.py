"""Cheap motion: how hard and how erratically things move, and where."""

import math
import threading
from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Box, Floats, Pixels
from models.steadying import Steady

WIDTH, HEIGHT = 160, 120  # Flow is computed at this size, and kept at half of it.
HALF_WH = WIDTH // 2, HEIGHT // 2
PIXELS_XY = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
CELLS_XY = PIXELS_XY[: HEIGHT // 2, : WIDTH // 2].copy()
CHANGED_LEVELS, SPREAD_LEVELS, STRONG_LEVELS = 5, 8, 14
LEAST_CELLS, PEAK_CELLS, NEIGHBOURS = 5, 48, (15, 15)  # The peak is one per cent of the picture.
NOISE_SPEED = 0.02
SMOOTH_S, COURSE_S, HEAT_S = 0.9, 0.28, 0.28
LEAST_HEAT, FOCUS_SIDE = 20, 0.45

_per_thread = threading.local()


@dataclass(frozen=True, slots=True)
class Motion:
    thumbnail: Pixels  # (30, 40), brightened
    spread: float  # The share of the picture that has just changed.
    known: bool  # False in a time-lapse.
    jolt: float = 0.0  # The largest departures from a steady course, in picture widths a second.
    disorder: float = 0.0  # All such departures, over speed: low for walking and driving.
    clash: float = 0.0  # The share of speed that cancels among neighbours: high where bodies push against each other.
    distortion: float = 0.0  # The share of change that no movement explains: high where things crumple or scatter.


@dataclass(slots=True)
class MotionMeter:
    course: Floats | None = None  # (60, 80, 2): each cell's recent velocity
    heat: Floats | None = None  # (120, 160): how much each pixel has changed just now
    cues: Floats | None = None  # The last four of `Motion`, smoothed.
    weight: float = 0.0

    def measure(self, steady: Steady) -> Motion:
        picture, step_s = _halved(steady.grey, steady.gain), steady.step_s
        thumbnail = _shrink(picture)
        if steady.earlier is None:
            self.course = self.heat = self.cues = None
            self.weight = 0.0
            return Motion(thumbnail, 0.0, known=not step_s)
        earlier = _halved(steady.earlier, steady.gain)
        difference = cv2.absdiff(picture, earlier)
        strong = (difference > STRONG_LEVELS).astype(np.float32)
        self.heat = strong if self.heat is None else self.heat * math.exp(-step_s / HEAT_S) + strong
        fresh, cues = 1 - math.exp(-step_s / SMOOTH_S), np.zeros(4, np.float32) if self.cues is None else self.cues
        self.cues = cues + fresh * (np.array(self._follow(picture, earlier, difference, step_s), np.float32) - cues)
        self.weight += fresh * (1 - self.weight)
        trust = max(self.weight, 0.4)  # The first few steps count for less than they say.
        spread = np.count_nonzero(cv2.absdiff(thumbnail, _shrink(earlier)) > SPREAD_LEVELS) / thumbnail.size
        return Motion(thumbnail, float(spread), True, *(self.cues / trust).tolist())

    def heat_within(self, box_xyxy: Box) -> Floats | None:
        """How much each pixel of this part has moved just now, unless hardly any has."""
        if self.heat is None:
            return None
        left, top, right, bottom = np.round(np.multiply(box_xyxy, (WIDTH, HEIGHT) * 2)).astype(int)
        part = self.heat[top:bottom, left:right]
        return part if part.sum() > LEAST_HEAT else None

    def focus(self, within_xyxy: Box) -> Box | None:
        """The part that has moved most just now, in 0..1 of `within_xyxy`."""
        if (heat := self.heat_within(within_xyxy)) is None:
            return None
        coarse = cv2.resize(heat, (40, 30), interpolation=cv2.INTER_AREA)
        x, y = cv2.minMaxLoc(cv2.GaussianBlur(coarse, (0, 0), 3.5, borderType=cv2.BORDER_CONSTANT))[3]
        left, top = np.clip(np.array([(x + 0.5) / 40, (y + 0.5) / 30]) - FOCUS_SIDE / 2, 0, 1 - FOCUS_SIDE).tolist()
        return left, top, left + FOCUS_SIDE, top + FOCUS_SIDE

    def _follow(self, picture: Pixels, earlier: Pixels, difference: np.ndarray, step_s: float) -> tuple[float, ...]:
        change = cv2.resize(difference, HALF_WH, interpolation=cv2.INTER_AREA)
        if len(moving := np.flatnonzero(change > CHANGED_LEVELS)) < LEAST_CELLS:
            return 0, 0, 0, 0
        whole = _flow().calc(picture, earlier, None)  # type: ignore[call-overload]
        back = np.asarray(cv2.resize(whole, HALF_WH, interpolation=cv2.INTER_NEAREST), np.float32)
        samples = np.sort(back[::3, ::3].reshape(-1, 2).T)
        panning = complex(*samples[:, samples.shape[1] // 2])
        velocity = _vectors((_complex(back) - panning) * (1 / (step_s * WIDTH)))
        if self.course is None:
            self.course = velocity
            return 0, 0, 0, 0
        # Each point is compared with its own course, not with whatever was at that place.
        course = _sampled(self.course, CELLS_XY + back / 2)
        self.course = course + (1 - math.exp(-step_s / COURSE_S)) * (velocity - course)
        now = _complex(velocity)[moving]
        departures, speeds = np.abs(now - _complex(course)[moving]), np.abs(now)
        unexplained = cv2.absdiff(picture, _sampled(earlier, PIXELS_XY + whole))
        left = cv2.resize(unexplained, HALF_WH, interpolation=cv2.INTER_AREA)
        return (
            np.sort(departures)[-PEAK_CELLS:].sum() / PEAK_CELLS,
            departures.sum() / (speeds.sum() + NOISE_SPEED * max(len(moving), PEAK_CELLS / 2)),
            _clash(now, speeds, moving),
            float(left.take(moving).sum() / change.take(moving).sum()),
        )


def _clash(velocities: np.ndarray, speeds: Floats, moving: np.ndarray) -> float:
    """The mean speed around each moving cell, less the speed of the mean velocity there."""
    cells = np.zeros((HALF_WH[0] * HALF_WH[1], 3), np.float32)
    cells[moving] = np.column_stack([velocities.real, velocities.imag, speeds])
    x, y, speed = cv2.blur(cells.reshape(*HALF_WH[::-1], 3), NEIGHBOURS).reshape(-1, 3)[moving].T
    return float((speed.sum() - np.hypot(x, y).sum()) / (speed.sum() + NOISE_SPEED / 2 * len(moving)))


def _complex(vectors: Floats) -> np.ndarray:
    return vectors.view(np.complex64).ravel()


def _vectors(numbers: np.ndarray) -> Floats:
    return numbers.view(np.float32).reshape(*HALF_WH[::-1], 2)


def _sampled(picture: np.ndarray, at_xy: Floats) -> np.ndarray:
    return cv2.remap(picture, at_xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _halved(grey: Pixels, gain: float) -> Pixels:
    picture = cv2.resize(grey, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return np.asarray(picture if gain == 1 else cv2.convertScaleAbs(picture, alpha=gain), np.uint8)


def _shrink(picture: Pixels) -> Pixels:
    half = cv2.resize(picture, HALF_WH, interpolation=cv2.INTER_AREA)  # Halving has a much faster kernel.
    return np.asarray(cv2.resize(half, (WIDTH // 4, HEIGHT // 4), interpolation=cv2.INTER_AREA), np.uint8)


def _flow() -> cv2.DISOpticalFlow:
    if not hasattr(_per_thread, "flow"):
        _per_thread.flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        _per_thread.flow.setFinestScale(1)
    flow: cv2.DISOpticalFlow = _per_thread.flow
    return flow
