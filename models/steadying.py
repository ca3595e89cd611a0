"""Takes the camera's own part out of what changes between moments: its sway, as on a pole in wind, and dim light."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Floats, Pixels

LONGEST_STEP_S = 0.6  # Movement means nothing between frames further apart.
BRIGHT_LEVEL, MOST_GAIN, GAIN_SLACK = 200, 2.5, 0.2
CHANGED_LEVELS, SWAYED_BLOCKS = 15, 16  # Of 48. With change in fewer, the camera is taken to be still.
POINTS = np.mgrid[20:320:35, 20:240:33].reshape(2, -1).T.astype(np.float32).copy()
SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
LEAST_POINTS, AGREEING_SHARE, AGREE_WITHIN, LEAST_SHIFT = 12, 0.6, 0.35, 0.1  # The last two in pixels.


@dataclass(frozen=True, slots=True)
class Steady:
    """Two moments in a row, as a fixed camera would have seen them."""

    grey: Pixels  # (240, 320), whatever the video's shape
    gain: float  # What would make it a bright picture. Its changes are smaller by as much.
    step_s: float  # Zero at the first moment.
    earlier: Pixels | None = None  # Moved to where the camera points now. None if it is too long ago.
    changed: Pixels | None = None  # Nonzero where the two differ.
    sway_xy: Floats | None = None  # How far it was moved.


@dataclass(slots=True)
class Steadier:
    t_s: float | None = None
    grey: Pixels | None = None
    gain: float = 1.0

    def steady(self, t_s: float, grey: Pixels) -> Steady:
        earlier, step_s = self.grey, 0.0 if self.t_s is None else t_s - self.t_s
        self.t_s, self.grey = t_s, grey.copy()
        levels = np.sort(grey[::8, ::8], axis=None, kind="stable")
        wanted = min(BRIGHT_LEVEL / max(int(levels[int(0.97 * len(levels))]), 1), MOST_GAIN)
        if abs(math.log(wanted / self.gain)) > GAIN_SLACK:  # Each change makes every patch new to the encoder.
            self.gain = max(wanted, 1.0)
        if earlier is None or step_s > LONGEST_STEP_S:
            return Steady(grey, self.gain, step_s)
        changed = self._changed(earlier, grey)
        widespread = np.count_nonzero(cv2.resize(changed, (8, 6), interpolation=cv2.INTER_AREA)) >= SWAYED_BLOCKS
        if (sway_xy := _sway(earlier, grey, self.gain) if widespread else None) is not None:
            earlier = _shifted(earlier, sway_xy)
            changed = self._changed(earlier, grey)
        return Steady(grey, self.gain, step_s, earlier, changed, sway_xy)

    def _changed(self, earlier: Pixels, later: Pixels) -> Pixels:
        difference = cv2.absdiff(later, earlier)
        return np.asarray(cv2.threshold(difference, CHANGED_LEVELS / self.gain, 255, cv2.THRESH_BINARY)[1], np.uint8)


def _sway(earlier: Pixels, later: Pixels, gain: float) -> Floats | None:
    """The shift that most of the picture shares, if there is one."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, POINTS, POINTS.copy(), None, None, (15, 15), 1, SETTLED, minEigThreshold=1e-3 / gain**2
    )
    shifts = np.asarray(moved - POINTS, np.float32)[found.ravel() > 0]
    if len(shifts) < LEAST_POINTS:
        return None
    shift: Floats = np.median(shifts, axis=0)
    agreeing = np.linalg.norm(shifts - shift, axis=1) < AGREE_WITHIN
    return shift if agreeing.mean() >= AGREEING_SHARE and np.linalg.norm(shift) >= LEAST_SHIFT else None


def _shifted(picture: Pixels, shift: Floats) -> Pixels:
    move = np.column_stack([np.eye(2), shift])
    return np.asarray(
        cv2.warpAffine(picture, move, picture.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        np.uint8,
    )
