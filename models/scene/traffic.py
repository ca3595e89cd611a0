"""What usually moves where, and how far a moment's movement departs from that: in speed, direction and place."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from models.arrays import Floats
from models.scene.tracks import CELLS, COLUMNS, HEADINGS, LOG_SPEED_STEP, ROWS, SPEEDS, Movement

USUAL_QUANTILE = 0.98
ROW_PRIOR_S, PICTURE_PRIOR_S = 30.0, 3.0  # Perspective makes speeds alike along a row, more than across rows.
PERSPECTIVE_QUANTILE, PERSPECTIVE_DOUBT = 0.75, 1.0
HEADING_PRIOR_S, SETTLED_PLACE_S, SLOW_SHARE = 0.8, 0.1, 0.3
CALM = np.array([math.log(0.85), 0, 0], np.float32)  # The least departure: in speed, direction and place.
SPEED_CELLS, LONE_CELL_HANDICAP, OTHER_CELLS = 5, 0.6, 2

FAST, GLITCH_S, GLITCH_FALL_PER_S = 0.1, 0.35, 10.0
FALL_PER_S, EMPTY_FALL_PER_S, SMOOTH_S, LEAP_PER_S = 2.5, 0.2, 0.7, 2.0


@dataclass(frozen=True, slots=True)
class Counts:
    """Seconds of movement. Counts add up and can be taken away again, which is what cross-validation needs."""

    speeds: Floats = field(default_factory=lambda: np.zeros((CELLS, SPEEDS), np.float32))
    headings: Floats = field(default_factory=lambda: np.zeros((CELLS, HEADINGS), np.float32))
    moving_s: float = 0.0  # How long anything moved.

    @classmethod
    def of(cls, movement: Movement, steps_s: Floats) -> Self:
        moments, cells = np.nonzero(movement.speed)

        def tally(codes: np.ndarray, bins: int) -> Floats:
            seconds = np.bincount(cells * bins + codes[moments, cells], steps_s[moments], CELLS * bins)
            return seconds.reshape(CELLS, bins).astype(np.float32)

        moving_s = float(steps_s[movement.speed.any(axis=1)].sum())
        return cls(tally(movement.speed, SPEEDS), tally(movement.heading, HEADINGS), moving_s)

    def plus(self, other: Counts, weight: float = 1.0) -> Counts:
        return Counts(
            np.maximum(self.speeds + weight * other.speeds, 0),
            np.maximum(self.headings + weight * other.headings, 0),
            max(self.moving_s + weight * other.moving_s, 0),
        )


class Traffic:
    """Counts, smoothed into look-up tables."""

    def __init__(self, counts: Counts) -> None:
        self._usual = _usual_speeds(counts.speeds)
        exact = _spread(counts.headings, 1.0, 1.5)
        headings = np.asarray(exact / 2 + (np.roll(exact, 1, axis=1) + np.roll(exact, -1, axis=1)) / 4, np.float32)
        self._rare_heading = -np.log(HEADINGS * _shares(headings + HEADING_PRIOR_S / HEADINGS)) / 4
        self._rare_place = 1 / (1 + _spread(counts.headings, 0.8, 0.8).sum(axis=1) / SETTLED_PLACE_S)
        self._busy = max(float(counts.headings.sum()) / max(counts.moving_s, 1.0), 1.0)

    def by_cell(self, movement: Movement) -> Floats:
        """(..., cues, CELLS). Speed is the log of its ratio to the usual; the others are near 1 for what is new."""
        moving, faster = movement.speed > 0, (movement.speed - self._usual) * LOG_SPEED_STEP
        heading = self._rare_heading[np.arange(CELLS), movement.heading] * (faster > math.log(SLOW_SHARE))
        cues = np.stack([np.where(moving, faster, -1), moving * heading, moving * self._rare_place], axis=-2)
        return cues.clip(min=CALM[:, None]).astype(np.float32)

    def calm_share(self, by_cell: Floats, movement: Movement) -> Floats:
        """How much ordinary movement there is, as a share of the usual amount."""
        ordinary = ((movement.speed > 0) & (by_cell[..., 0, :] <= 0)).sum(axis=-1)
        return np.asarray((ordinary / self._busy).clip(max=1), np.float32)


def departures(by_cell: Floats) -> Floats:
    """(..., cues): the worst few cells of each cue."""
    worst = np.sort(by_cell, axis=-1)[..., -SPEED_CELLS:]
    found: Floats = worst[..., -OTHER_CELLS:].mean(axis=-1)
    found[..., 0] = np.maximum(worst[..., 0, :].mean(axis=-1), worst[..., 0, -1] - LONE_CELL_HANDICAP)
    return found


@dataclass(slots=True)
class Smoother:
    """Direction and place must last. Speed counts at once, and calm is believed once ordinary movement is back."""

    speed: float = 0.0
    direction: float = 0.0
    place: float = 0.0
    fast_s: float = 0.0  # How long something has really been fast, since the speed was last calm.

    def step(self, found: list[float], calm_share: float, step_s: float) -> tuple[float, float, float]:
        speed, direction, place = found
        self.fast_s = self.fast_s + step_s * (speed > FAST) if max(speed, self.speed) > FAST else 0.0
        if speed > self.speed:
            self.speed = min(speed, self.speed + LEAP_PER_S * step_s)
        else:
            glitch = self.speed > FAST and self.fast_s < GLITCH_S
            per_s = GLITCH_FALL_PER_S if glitch else EMPTY_FALL_PER_S + FALL_PER_S * calm_share**2
            self.speed += (speed - self.speed) * (1 - math.exp(-per_s * step_s))
        fresh = 1 - math.exp(-step_s / SMOOTH_S)
        self.direction += fresh * (direction - self.direction)
        self.place += fresh * (place - self.place)
        return self.speed, self.direction, self.place


def _usual_speeds(seconds: Floats) -> np.ndarray:
    """For each cell, the code that few speeds exceed. Quiet cells borrow from their row, then from all."""
    nearer = _perspective(seconds)
    codes = np.arange(SPEEDS) + nearer[:, None]
    level = np.take_along_axis(seconds, codes.clip(0, SPEEDS - 1), axis=1) * ((codes >= 0) & (codes < SPEEDS))
    rows = _spread(level, 1.0, math.inf) + PICTURE_PRIOR_S * _shares(level.sum(axis=0) + 1e-9)
    shares = _shares(_spread(level, 1.0, 1.5) + ROW_PRIOR_S * _shares(rows))
    return np.asarray((np.cumsum(shares, axis=1) < USUAL_QUANTILE).sum(axis=1) + nearer)


def _perspective(seconds: Floats) -> np.ndarray:
    """How many codes faster the same walk looks in each cell than in the farthest row, by a fitted line."""
    by_row = seconds.reshape(ROWS, COLUMNS, SPEEDS).sum(axis=1)
    totals, rows = by_row.sum(axis=1), np.arange(ROWS)
    brisk = (np.cumsum(by_row, axis=1) < PERSPECTIVE_QUANTILE * totals[:, None]).sum(axis=1)
    weights = totals / (totals + ROW_PRIOR_S) + 1e-9
    apart = rows - np.average(rows, weights=weights)
    slope = max(0.0, (weights * apart) @ brisk / (weights @ apart**2 + PERSPECTIVE_DOUBT))
    # Beyond the farthest traffic the line is not followed, since that would make small speeds alarming.
    farthest = np.argmax(totals > 0.01 * totals.sum())
    return np.repeat(np.round(slope * np.maximum(rows - farthest, 0)).astype(int), COLUMNS)


def _spread(seconds: Floats, rows: float, columns: float) -> Floats:
    """Each cell also gets its neighbours' seconds, less with distance."""

    def kernel(size: int, sigma: float) -> Floats:
        return np.asarray(np.exp(-0.5 * ((np.arange(size)[:, None] - np.arange(size)) / sigma) ** 2), np.float32)

    across = kernel(COLUMNS, columns) @ seconds.reshape(ROWS, COLUMNS, -1)
    return np.reshape(kernel(ROWS, rows) @ across.reshape(ROWS, -1), (CELLS, -1))


def _shares(seconds: Floats) -> Floats:
    return np.asarray(seconds / seconds.sum(axis=-1, keepdims=True), np.float32)
