"""SigLIP's image tower on ONNX Runtime."""

import logging
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import onnxruntime

from models.arrays import Box, Floats, Pixels
from models.encoder import hardware
from models.encoder.cache import EncoderCache
from models.encoder.checkpoint import Precision

GRAINS, CENTRE_SHARE = (6, 16, 48), 0.7
FOCUS = 3.0  # Added to the attention on patches in focus, which makes each weigh twenty times as much.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Look:
    """What the encoder made of one frame. Both vectors have length one."""

    whole: Floats
    focused: Floats


class Encoder:
    """Threads may share one."""

    def __init__(self, cache: EncoderCache, threads: int, precision: Precision | None = None) -> None:
        self.side, self.fingerprint = cache.checkpoint.side, cache.checkpoint.fingerprint
        grid = self.side // cache.checkpoint.patch
        self._centres_y, self._centres_x = (np.mgrid[:grid, :grid].reshape(2, -1) + 0.5) / grid
        chosen = precision or hardware.best_precision()
        self._session = _open(cache, chosen, threads)
        if precision is None and chosen == "fp16" and self._session.get_providers()[0] != hardware.CUDA:
            log.warning("There is a GPU, but ONNX Runtime could not load CUDA, so the encoder runs on the CPU")
            chosen = hardware.cpu_precision()
            self._session = _open(cache, chosen, threads)
        self.runtime = f"{self._session.get_providers()[0]} {chosen}"
        log.info("The encoder runs on %s", self.runtime)

    @cached_property
    def centre(self) -> Floats:
        """Roughly what all pictures' vectors share: the mean of some pictures of nothing."""
        rng, size_wh = np.random.default_rng(0), (self.side, self.side)
        blots = (rng.integers(40, 180, (grain, grain, 1)) + rng.integers(0, 40, (grain, grain, 3)) for grain in GRAINS)
        pictures = (np.asarray(cv2.resize(each.astype(np.uint8), size_wh), np.uint8) for each in blots)
        return np.asarray(CENTRE_SHARE * np.mean([self.look(each).whole for each in pictures], axis=0), np.float32)

    def look(self, rgb: Pixels, focus_xyxy: Box | None = None) -> Look:
        """`rgb` is (side, side, 3)."""
        x0, y0, x1, y1 = focus_xyxy or (0, 0, 0, 0)
        inside = (x0 < self._centres_x) & (self._centres_x < x1) & (y0 < self._centres_y) & (self._centres_y < y1)
        focus = np.outer([0, FOCUS], inside).astype(np.float32)
        [vectors] = self._session.run(None, {"pixels": rgb, "focus": focus})
        return Look(*(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)))


def _open(cache: EncoderCache, precision: Precision, threads: int) -> onnxruntime.InferenceSession:
    return hardware.open_session(cache.graph(precision), threads, gpu=precision == "fp16")
