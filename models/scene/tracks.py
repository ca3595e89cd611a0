"""Follows corners from moment to moment, and says how fast and which way things move in each cell of a grid.

A second of a corner's path averages out swinging limbs. A speed counts only if several neighbours share it, which
rain, insects and noise seldom manage.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Pixels
from models.steadying import Steady

ROWS, COLUMNS, CELL = 12, 16, 20
CELLS, HEADINGS = ROWS * COLUMNS, 8
SPEEDS, SLOWEST, FASTEST = 256, 4.0, 1000.0  # Speeds are coded by their log, from 1. Pixels a second; 0 is still.
LOG_SPEED_STEP = float(np.log(FASTEST / SLOWEST)) / (SPEEDS - 2)

WINDOW_S, YOUNG_DISCOUNT_S = 1.0, 0.02
MOST_NEW, MOST_TRACKS = 300, 600
MOST_DRIFT = 0.5  # A corner that is followed there and back must come home to within this many pixels.
GROUP, GROUP_RADIUS, GROUP_TOLERANCE = 5, 10, 0.4
SHAKEN_SHARE, SHAKEN_AGREEMENT = 0.5, 0.8
PYRAMID, FOLLOWING = (
    2,
    {
        "winSize": (7, 7),
        "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
    },
)
LEAP, LONGEST_LEAP, PATCH, MOST_PATCHES, PATCH_ALIKE = 10, 48, 6, 3, 0.8


@dataclass(frozen=True, slots=True)
class Movement:
    """Codes for each cell: (..., CELLS)."""

    speed: Pixels
    heading: Pixels


@dataclass(slots=True)
class Tracker:
    times_s: list[float] = field(default_factory=list)
    # (tracks, times, 2), oldest first. NaN before a track began.
    paths: Floats = field(default_factory=lambda: np.zeros((0, 0, 2), np.float32))

    def follow(self, t_s: float, steady: Steady) -> Movement:
        grey, earlier, changed = steady.grey, steady.earlier, steady.changed
        if earlier is None or changed is None or not self.times_s:
            self.times_s, self.paths = [t_s], np.zeros((0, 1, 2), np.float32)
            return still()
        if steady.sway_xy is not None:
            self.paths = (self.paths + steady.sway_xy).clip(0, np.float32(grey.shape[::-1]) - 1)
        self._advance(earlier, grey, self._renewed(earlier, changed))
        self.times_s = [each for each in (*self.times_s, t_s) if t_s - each < WINDOW_S + 0.02]
        self.paths = self.paths[:, -len(self.times_s) :]
        return _by_cell(self.paths[:, -1], self._velocities())

    def _renewed(self, earlier: Pixels, changed: Pixels) -> Floats:
        """The tracks that still move, and new ones wherever else the picture has changed."""
        x, y = self.paths[:, -1].astype(int).T
        kept = self.paths[cv2.dilate(changed, np.ones((7, 7), np.uint8))[y, x] > 0][:MOST_TRACKS]
        x, y = kept[:, -1].astype(int).T
        taken = np.zeros_like(changed)
        taken[y, x] = 255
        free = cv2.subtract(changed, cv2.dilate(taken, np.ones((5, 5), np.uint8)))
        left, top, width, height = cv2.boundingRect(free)
        if min(width, height) < 3:
            return kept
        part = np.s_[top : top + height, left : left + width]
        corners = cv2.goodFeaturesToTrack(earlier[part], MOST_NEW, 0.02, 3, mask=free[part])
        if corners is None:
            return kept
        born = np.full((len(corners), *kept.shape[1:]), np.nan, np.float32)
        born[:, -1] = corners.reshape(-1, 2) + np.array([left, top])
        return np.concatenate([kept, born])

    def _advance(self, earlier: Pixels, grey: Pixels, paths: Floats) -> None:
        start = np.ascontiguousarray(paths[:, -1])
        step = np.nan_to_num(start - paths[:, -min(2, paths.shape[1])])
        end, sound = _follow(earlier, grey, start, step, PYRAMID)
        # What moves fast is seen in so few frames that it must keep its course, or it was a false match.
        length = np.linalg.norm(step, axis=1)
        sound &= (length < LEAP) | (np.linalg.norm(end - start - step, axis=1) < GROUP_TOLERANCE * length)
        lost = np.flatnonzero(~sound)
        leaps = _leaps(earlier, grey, start[lost])
        lost, leaps = lost[leaps.any(axis=1)], leaps[leaps.any(axis=1)]
        end[lost], sound[lost] = _follow(earlier, grey, start[lost], leaps, 0)
        paths[lost, :-1] = np.nan
        self.paths = np.concatenate([paths, end[:, None]], axis=1)[sound]

    def _velocities(self) -> NDArray[np.complex64]:
        first = np.isnan(self.paths[..., 0]).sum(axis=1)
        age_s = self.times_s[-1] - np.array(self.times_s)[first]
        travelled = self.paths[:, -1] - self.paths[np.arange(len(first)), first]
        trust = np.exp(-YOUNG_DISCOUNT_S * (1 / age_s - 1 / WINDOW_S))  # A young track may be on a swinging limb.
        trust *= (first < len(self.times_s) - 2) | (np.linalg.norm(travelled, axis=1) < LEAP)
        return np.asarray((travelled[:, 0] + 1j * travelled[:, 1]) * trust / age_s, np.complex64)


def still() -> Movement:
    return Movement(np.zeros(CELLS, np.uint8), np.zeros(CELLS, np.uint8))


def _follow(
    earlier: Pixels, later: Pixels, start: Floats, guess: Floats, levels: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Where each corner went, and whether that can be believed."""
    if not len(start):
        return start.copy(), np.zeros(0, bool)
    flow: Any = partial(cv2.calcOpticalFlowPyrLK, maxLevel=levels, **FOLLOWING)
    end, found, _ = flow(earlier, later, start, start + guess)
    home, returned, _ = flow(later, earlier, end, end - guess)
    inside = ((end >= 0) & (end < later.shape[::-1])).all(axis=1)
    return end, inside & ((found & returned).ravel() > 0) & (np.linalg.norm(home - start, axis=1) < MOST_DRIFT)


def _leaps(earlier: Pixels, later: Pixels, lost: Floats) -> Floats:
    """A guess for corners that went too far for optical flow: where they crowd, a patch is searched for. Else zero."""
    leaps = np.zeros_like(lost)
    near = (np.abs(lost[:, None, 0] - lost[:, 0]) < 2 * PATCH) & (np.abs(lost[:, None, 1] - lost[:, 1]) < 2 * PATCH)
    for _ in range(MOST_PATCHES):
        if not len(lost) or (crowd := near[near.sum(axis=1).argmax()].copy()).sum() < GROUP:
            break
        near[:, crowd] = False
        x, y = np.clip(lost[crowd].mean(axis=0), PATCH, np.array(later.shape[::-1]) - PATCH).astype(int)
        left, top = max(x - PATCH - LONGEST_LEAP, 0), max(y - PATCH - LONGEST_LEAP, 0)
        around = later[top : y + PATCH + LONGEST_LEAP, left : x + PATCH + LONGEST_LEAP]
        alike = cv2.matchTemplate(around, earlier[y - PATCH : y + PATCH, x - PATCH : x + PATCH], cv2.TM_CCOEFF_NORMED)
        _, best, _, at = cv2.minMaxLoc(alike)
        leap = np.add(at, (left + PATCH - x, top + PATCH - y))
        if best > PATCH_ALIKE and np.linalg.norm(leap) >= LEAP:
            leaps[crowd] = leap
    return leaps


def _by_cell(places: Floats, velocities: NDArray[np.complex64]) -> Movement:
    speeds = np.abs(velocities)
    order = np.argsort(-speeds)[: (speeds >= SLOWEST).sum()]
    places, velocities, speeds, movement = places[order], velocities[order], speeds[order], still()
    if len(speeds) < GROUP:
        return movement
    x, y = np.ascontiguousarray(places.T)
    own, other = np.nonzero((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 < GROUP_RADIUS**2)
    alike = np.abs(velocities[own] - velocities[other]) < GROUP_TOLERANCE * speeds[own]
    own, other = own[alike], other[alike]
    # Each track takes the speed of the GROUP-th fastest of its like neighbours, which are listed fastest first.
    tracks = np.flatnonzero(np.bincount(own) >= GROUP)
    shared = speeds[other[np.searchsorted(own, tracks) + GROUP - 1]]
    tracks, shared = tracks[np.argsort(shared)], np.sort(shared)  # A cell keeps what is written last.
    cells = (y[tracks] // CELL * COLUMNS + x[tracks] // CELL).astype(int)
    movement.speed[cells] = np.minimum(1 + np.round(np.log(shared / SLOWEST) / LOG_SPEED_STEP), SPEEDS - 1)
    movement.heading[cells] = np.round(np.angle(velocities[tracks]) / (2 * np.pi) * HEADINGS) % HEADINGS
    agreement = np.abs((velocities / speeds).mean())
    shaken = (movement.speed > 0).mean() > SHAKEN_SHARE and agreement > SHAKEN_AGREEMENT  # The camera itself moved.
    return still() if shaken else movement
