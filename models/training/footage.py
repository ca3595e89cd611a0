"""The normal footage that a predictive detector learns from, and how samples are drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Pixels
from models.predictive import crops

FRAMES_PER_S = 10
MOST_CROPS, WARMING_SHARE = 8, 0.1


@dataclass(frozen=True, slots=True)
class Take:
    """Some seconds from one camera."""

    scene: str
    scenario: str
    frames: Pixels  # (frames, 240, 320), FRAMES_PER_S a second


def pick[Item](items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def block(take: Take, rng: np.random.Generator, stride_s: float, seen: int, ahead: int = 0) -> Pixels:
    """A present frame, with `seen` before it and `ahead` after. Near the take's ends, its first and last repeat."""
    stride, count = round(stride_s * FRAMES_PER_S), len(take.frames)
    last = max(count - 1 - ahead * stride // 2, min(2 * stride, count - 1))
    first = 1 if rng.random() < WARMING_SHARE else 2 * stride
    present = rng.integers(min(first, last), last + 1)
    return take.frames.take(present + stride * np.arange(-seen, ahead + 1), axis=0, mode="clip")


def cropped(frames: Pixels, present: int, rng: np.random.Generator, crop: int, side: int) -> Pixels:
    """One of the moving parts, as the detector would find them, or the whole picture if nothing moves."""
    boxes = crops.moving(frames[present], frames[present - 1], crop, MOST_CROPS) or [crops.WHOLE]
    return crops.cut(frames, pick(boxes, rng), side)


def grouped(takes: Sequence[Take], by: str) -> dict[str, list[Take]]:
    groups: dict[str, list[Take]] = {}
    for take in takes:
        groups.setdefault(getattr(take, by), []).append(take)
    return groups
