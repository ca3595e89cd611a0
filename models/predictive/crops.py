"""Finds what moves, and cuts it out of a stack of frames."""

import cv2
import numpy as np

from models.arrays import Box, Pixels

CHANGED_LEVELS, CELL, LEAST_SHARE = 12, 8, 0.02
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


def moving(now: Pixels, before: Pixels, crop: int, most: int) -> list[Box]:
    """Squares of `crop` pixels around what has changed, the busiest first."""
    (height, width), reach = now.shape, crop // CELL // 4
    changed = cv2.threshold(cv2.absdiff(now, before), CHANGED_LEVELS, 255, cv2.THRESH_BINARY)[1]
    cells = cv2.resize(changed, (width // CELL, height // CELL), interpolation=cv2.INTER_AREA)
    shares, boxes = cv2.GaussianBlur(cells.astype(np.float32) / 255, (0, 0), 1), list[Box]()
    while len(boxes) < most and shares.max() > LEAST_SHARE:
        row, column = divmod(int(shares.argmax()), shares.shape[1])
        shares[max(row - reach - 1, 0) : row + reach + 2, max(column - reach - 1, 0) : column + reach + 2] = 0
        left = min(max(column * CELL + (CELL - crop) // 2, 0), width - crop)
        top = min(max(row * CELL + (CELL - crop) // 2, 0), height - crop)
        boxes.append((left / width, top / height, (left + crop) / width, (top + crop) / height))
    return boxes


def widened(box_xyxy: Box, times: float) -> Box:
    start, end = np.reshape(box_xyxy, (2, 2))
    size = np.minimum((end - start) * times, 1)
    x0, y0 = np.clip((start + end - size) / 2, 0, 1 - size).tolist()
    return x0, y0, x0 + float(size[0]), y0 + float(size[1])


def cut(frames: Pixels, box_xyxy: Box, side: int) -> Pixels:
    """From (frames, height, width) to (frames, side, side)."""
    left, top, right, bottom = np.round(np.multiply(box_xyxy, frames.shape[:0:-1] * 2)).astype(int)
    method = cv2.INTER_AREA if right - left > side else cv2.INTER_LINEAR
    return np.array([cv2.resize(each[top:bottom, left:right], (side, side), interpolation=method) for each in frames])
