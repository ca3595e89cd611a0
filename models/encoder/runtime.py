"""SigLIP's image tower on ONNX Runtime."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import onnxruntime

from models.arrays import Floats, Halves, Pixels
from models.encoder import hardware
from models.encoder.cache import EncoderCache
from models.encoder.checkpoint import Precision
from models.encoder.sight import Glance, Sight

GRAINS, CENTRE_SHARE = (6, 16, 48), 0.7
FOCUS = 200  # The patch that moves most weighs this many times as much as a still one.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Look:
    """What the encoder made of one frame. Both vectors have length one."""

    whole: Floats
    focused: Floats  # Of what moves.

    @property
    def blend(self) -> Floats:
        """A place and what happens there. It varies less from look to look than `focused`."""
        both = self.whole + self.focused
        return both / np.linalg.norm(both)


class Encoder:
    """Threads may share one."""

    def __init__(
        self,
        cache: EncoderCache,
        threads: int,
        precision: Precision | None = None,
        spare_cores: Callable[[], int] | None = None,
    ) -> None:
        """While there are `spare_cores`, it uses twice the threads. On busy cores they would slow it down."""
        self.side, self.fingerprint = cache.checkpoint.side, cache.checkpoint.fingerprint
        self._patch = cache.checkpoint.patch
        chosen = precision or hardware.best_precision()
        self._session = _open(cache, chosen, threads)
        if precision is None and chosen == "fp16" and self._session.get_providers()[0] != hardware.CUDA:
            log.warning("There is a GPU, but ONNX Runtime could not load CUDA, so the encoder runs on the CPU")
            chosen = hardware.cpu_precision()
            self._session = _open(cache, chosen, threads)
        self._spare_cores, self._threads = spare_cores, threads
        self._wide = _open(cache, chosen, 2 * threads) if spare_cores and chosen != "fp16" else self._session
        self._kept_shapes = {each.name: each.shape for each in self._session.get_inputs() if "kept" in each.name}
        self.runtime = f"{self._session.get_providers()[0]} {chosen}"
        log.info("The encoder runs on %s", self.runtime)

    @cached_property
    def centre(self) -> Floats:
        """Roughly what all pictures' vectors share: the mean of some pictures of nothing."""
        rng, size_wh = np.random.default_rng(0), (self.side, self.side)
        blots = (rng.integers(40, 180, (grain, grain, 1)) + rng.integers(0, 40, (grain, grain, 3)) for grain in GRAINS)
        pictures = (np.asarray(cv2.resize(each.astype(np.uint8), size_wh), np.uint8) for each in blots)
        return np.asarray(CENTRE_SHARE * np.mean([self.look(each).whole for each in pictures], axis=0), np.float32)

    def look(self, rgb: Pixels, heat: Floats | None = None, sight: Sight | None = None) -> Look:
        """`rgb` is (side, side, 3), and `heat`, of any size, says where it moves.

        With the `sight` of earlier looks, only what has changed since is encoded.
        """
        sight, grid = sight or Sight(), self.side // self._patch
        focus = np.zeros((2, grid * grid), np.float32)
        if heat is not None:
            moving = cv2.resize(heat, (grid, grid), interpolation=cv2.INTER_AREA).ravel()
            focus[1] = np.log1p(FOCUS * moving / moving.max())
        glances = [sight.glance(rgb, self._patch)]
        if sight.kept is None:  # It is new, or was stored.
            shapes = list(self._kept_shapes.values())
            sight.kept, glances = np.zeros((len(shapes), *shapes[0]), np.float16), sight.glances
        *_, vectors = [self._encode(each, focus, sight.kept) for each in glances]
        return Look(*(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)))

    def _encode(self, glance: Glance, focus: Floats, kept: Halves) -> Floats:
        inputs = {"patches": glance.patches, "places": glance.places, "focus": focus}
        session = self._wide if self._spare_cores and self._spare_cores() >= 2 * self._threads else self._session
        vectors, *fresh = session.run(None, inputs | dict(zip(self._kept_shapes, kept, strict=True)))
        for old, new in zip(kept, fresh, strict=True):
            old[glance.places] = new
        return np.asarray(vectors, np.float32)


def _open(cache: EncoderCache, precision: Precision, threads: int) -> onnxruntime.InferenceSession:
    return hardware.open_session(cache.graph(precision), threads, gpu=precision == "fp16")
