"""A made-up street in perspective, where walkers pass from left to right in three lanes."""

from dataclasses import dataclass

import cv2
import numpy as np

LANES = {90: 16, 140: 28, 195: 44}  # Each lane's row, and the pixels a second that walkers do there.


@dataclass(frozen=True)
class Mover:
    y: int
    speed: float  # Negative from right to left.
    start_s: float
    stop_x: float | None = None
    width: int | None = None


RUNNER = Mover(140, 90, 3)


def texture(seed, size, grain=8, levels=(70, 190)):
    rng = np.random.default_rng(seed)
    grey = rng.integers(*levels, (size[1] // grain + 1, size[0] // grain + 1, 1))
    coloured = np.clip(grey + rng.integers(-25, 25, (*grey.shape[:2], 3)), 0, 255).astype(np.uint8)
    return cv2.resize(coloured, size, interpolation=cv2.INTER_CUBIC)


def walkers(seconds, seed):
    rng = np.random.default_rng(seed)
    return [
        Mover(y, speed * rng.uniform(0.85, 1.15), start_s + rng.uniform(0, 2))
        for y, speed in LANES.items()
        for start_s in np.arange(-25, seconds, 190 / speed)
    ]


def frames(seconds, others=(), seed=0, ground=0):
    """At ten a second. `seed` changes who walks when, and `ground` the street itself."""
    background, movers = texture(ground, (320, 240)), [*walkers(seconds, seed), *others]
    sizes = [(each.width or 10 + each.y // 10, 14 + each.y // 6) for each in movers]
    looks = [texture(index % 5 + 100, size, 3, (0, 255)) for index, size in enumerate(sizes)]
    for t_s in np.arange(round(seconds * 10)) / 10:
        canvas = cv2.copyMakeBorder(background, 0, 0, 200, 200, cv2.BORDER_CONSTANT)
        for mover, look in zip(movers, looks, strict=True):
            height, width = look.shape[:2]
            x = (-width if mover.speed > 0 else 320) + mover.speed * (t_s - mover.start_s)
            x = round(min(x, mover.stop_x or x)) + 200
            if 200 - width < x < 520:
                canvas[mover.y - height // 2 :][:height, x : x + width] = look
        yield canvas[:, 200:520]


def changed(pictures, change, from_s, to_s=1e9):
    """`change(picture, t_s)` is applied for a stretch."""
    for index, picture in enumerate(pictures):
        yield change(np.ascontiguousarray(picture), index / 10) if from_s <= index / 10 < to_s else picture


def night_mode(picture, _t_s):
    return cv2.cvtColor(cv2.convertScaleAbs(picture[..., 0], alpha=0.6, beta=10), cv2.COLOR_GRAY2RGB)


def lights_on(picture, _t_s):
    return cv2.convertScaleAbs(picture, alpha=1.35)


def headlights(picture, t_s):
    rows, columns = np.mgrid[:240, :320]
    beam = 1 + 0.9 * np.exp(-((columns - t_s * 150 % 500 + 90) ** 2 + (rows - 150) ** 2) / 70**2 / 2)
    return np.clip(picture * beam[..., None], 0, 255).astype(np.uint8)


def rain_and_insects(picture, t_s):
    rng = np.random.default_rng(round(t_s * 10))
    for x, y in rng.integers(0, 320, (40, 2)).tolist():
        cv2.line(picture, (x, y), (x + 2, y + 14), (200, 200, 200))
    if rng.random() < 0.3:
        cv2.circle(picture, rng.integers(0, 240, 2).tolist(), 7, (240, 240, 240), -1)
    return picture


def clock(picture, t_s):
    picture[:18, :90] = 0
    return cv2.putText(picture, f"12:00:{t_s:04.1f}", (2, 14), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 255))


TREE = [0.75, 0, 1, 0.25]


def tree_in_a_gale(picture, t_s):
    picture[:56, 244:] = np.roll(texture(7, (76, 56), 3, (0, 255)), round(40 * np.sin(t_s * 2)), axis=1)
    return picture


def covered(picture, t_s):
    return clock(np.random.default_rng(round(t_s * 10)).integers(18, 24, picture.shape, np.uint8), t_s)


def turned_away(_picture, _t_s):
    return texture(99, (320, 240))


def swaying(picture, t_s):
    move = np.array([[1, 0, 3 * np.sin(9 * t_s)], [0, 1, 2 * np.sin(7 * t_s)]])
    return cv2.warpAffine(picture, move, (320, 240), borderMode=cv2.BORDER_REFLECT)
