"""Tells whether a picture shows a view that was trained on."""

import cv2
import numpy as np

from models.arrays import Floats, Pixels

SIZE_WH, DETAIL, ALIKE = (80, 60), 6, 0.6


def sketch(grey: Pixels) -> Floats:
    """The picture's detail, which brightness and contrast do not change. Its mean square is one, unless it is flat."""
    small = cv2.resize(grey, SIZE_WH, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = small - cv2.GaussianBlur(small, (0, 0), DETAIL)
    return np.asarray(detail / max(float(detail.std()), 1.0), np.float32)


def is_among(picture: Floats, known: Floats) -> bool:
    return bool((known * picture).mean(axis=(1, 2)).max() >= ALIKE)
