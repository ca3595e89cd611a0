"""How far the camera itself has moved between two moments, as it does on a pole in the wind."""

import cv2
import numpy as np

from models.arrays import Floats, Pixels

POINTS = np.mgrid[20:320:35, 20:240:33].reshape(2, -1).T.astype(np.float32).copy()
LEAST_POINTS, AGREEING_SHARE, AGREE_WITHIN, LEAST_SHIFT = 12, 0.6, 0.35, 0.1  # The last two in pixels.


def between(earlier: Pixels, later: Pixels) -> Floats | None:
    """The shift that most of the picture shares, if there is one."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, POINTS, POINTS.copy(), winSize=(15, 15), maxLevel=1, minEigThreshold=1e-3
    )
    shifts = np.asarray(moved - POINTS, np.float32)[found.ravel() > 0]
    if len(shifts) < LEAST_POINTS:
        return None
    shift: Floats = np.median(shifts, axis=0)
    agreeing = np.linalg.norm(shifts - shift, axis=1) < AGREE_WITHIN
    return shift if agreeing.mean() >= AGREEING_SHARE and np.linalg.norm(shift) >= LEAST_SHIFT else None


def shifted(picture: Pixels, shift: Floats) -> Pixels:
    move = np.column_stack([np.eye(2), shift])
    return np.asarray(
        cv2.warpAffine(picture, move, picture.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        np.uint8,
    )
