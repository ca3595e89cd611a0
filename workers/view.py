"""What detectors see: masks and what lies outside the zones are painted over, and black bars cut off."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Box, Floats, Pixels
from workers.video.frame import Frame

Polygon = Sequence[Sequence[float]]  # (x, y) corners, in 0..1
GREY_WH, TINT_WH = (320, 240), (32, 24)
PAINT, LEAST_ZOOMED_SIDE = 114, 0.3
BLACK_LEVEL, LIT_SHARE, WIDEST_BAR = 24, 0.15, 0.3


@dataclass(slots=True)
class Bars:
    """Edges that have been black in every frame so far."""

    rows: Floats | None = None
    columns: Floats | None = None

    def inside(self, grey: Pixels) -> Box:
        lit = (grey > BLACK_LEVEL).astype(np.float32)
        self.rows = np.maximum(lit.mean(axis=1), 0 if self.rows is None else self.rows)
        self.columns = np.maximum(lit.mean(axis=0), 0 if self.columns is None else self.columns)
        (x0, x1), (y0, y1) = _lit_span(self.columns), _lit_span(self.rows)
        return x0, y0, x1, y1


def _lit_span(shares: Floats) -> tuple[float, float]:
    lit = np.flatnonzero(shares > LIT_SHARE) / len(shares)
    return (
        (min(float(lit[0]), WIDEST_BAR), max(float(lit[-1]) + 1 / len(shares), 1 - WIDEST_BAR))
        if len(lit)
        else (0.0, 1.0)
    )


def part_of(outer_xyxy: Box, inner_xyxy: Box) -> Box:
    """`inner_xyxy` is in 0..1 of `outer_xyxy`, and the result in 0..1 of the frame."""
    (x0, y0, x1, y1), (left, top, right, bottom) = outer_xyxy, inner_xyxy
    return x0 + left * (x1 - x0), y0 + top * (y1 - y0), x0 + right * (x1 - x0), y0 + bottom * (y1 - y0)


class View:
    def __init__(self, zones: Sequence[Polygon], masks: Sequence[Polygon]) -> None:
        self._zones, self._masks = zones, masks
        self.name = hashlib.sha256(json.dumps([zones, masks]).encode()).hexdigest()[:10]
        self.hidden = self._hidden(GREY_WH)

    def grey(self, frame: Frame) -> Pixels:
        return _paint(frame.pixels(GREY_WH, "gray"), self.hidden)

    def rgb(self, frame: Frame, within_xyxy: Box, side: int, gain: float) -> Pixels:
        x0, y0, x1, y1 = within_xyxy
        size_wh = width, height = round(side / (x1 - x0)), round(side / (y1 - y0))
        left, top = min(round(x0 * width), width - side), min(round(y0 * height), height - side)
        picture = _paint(frame.pixels(size_wh, "rgb24"), self._hidden(size_wh))
        return np.asarray(cv2.convertScaleAbs(picture[top : top + side, left : left + side], alpha=gain), np.uint8)

    def tint(self, frame: Frame) -> float:
        """An infrared picture may be pink all over, so this counts only how colours differ from one another."""
        picture = frame.pixels(TINT_WH, "bgr24").astype(np.float32).reshape(-1, 3)
        colours = picture[:, ::2] - picture[:, 1:2]
        return float(np.abs(colours - np.median(colours, axis=0)).mean())

    def zoomed(self, picture_xyxy: Box) -> Box:
        """The part of the picture that holds the zones, so that the encoder sees them larger."""
        if not self._zones:
            return picture_xyxy
        corners = np.clip(np.concatenate(self._zones), picture_xyxy[:2], picture_xyxy[2:])
        side = np.maximum(np.ptp(corners, axis=0), LEAST_ZOOMED_SIDE)
        start = np.clip((corners.min(axis=0) + corners.max(axis=0) - side) / 2, 0, 1 - side)
        x0, y0, x1, y1 = np.concatenate([start, start + side]).tolist()
        return x0, y0, x1, y1

    def _hidden(self, size_wh: tuple[int, int]) -> Pixels | None:
        if not (self._zones or self._masks):
            return None
        hidden = np.full(size_wh[::-1], 255 if self._zones else 0, np.uint8)
        for polygons, value in ((self._zones, 0), (self._masks, 255)):
            for polygon in polygons:
                cv2.fillPoly(hidden, [np.round(np.array(polygon) * size_wh).astype(np.int32)], (value,))
        return hidden


def _paint(picture: Pixels, hidden: Pixels | None) -> Pixels:
    if hidden is not None:
        picture = picture.copy()  # It may be the decoder's own memory.
        picture[hidden > 0] = PAINT
    return picture
