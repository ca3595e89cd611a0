"""Two made-up cameras over the same paving. At the junction everybody turns at a mark; in the street nobody does."""

import cv2
import numpy as np

from tests.support.street import texture

SCENES, TURN_X, ROW, SPEED = ("junction", "street"), 160, 130, 22


def frames(scene, seconds, seed, odd_one=False):
    """The pictures, and the span in which the last walker does what is normal only in the other scene."""
    rng, ground = np.random.default_rng(seed), texture(0, (320, 240), levels=(100, 140))
    ground[:60] = texture(10 + SCENES.index(scene), (320, 60), levels=(0, 255))
    cv2.circle(ground, (TURN_X, ROW - 22), 6, (255, 255, 255), -1)
    starts = np.arange(-14, seconds, 7.0) + rng.uniform(0, 1, len(np.arange(-14, seconds, 7.0)))
    odd = 3 if odd_one else -1
    looks = [texture(100 + rng.integers(5), (14, 24), 6, (0, 70)) for _ in starts]
    pictures = []
    for t_s in np.arange(seconds * 10) / 10:
        canvas = cv2.copyMakeBorder(ground, 0, 40, 40, 40, cv2.BORDER_CONSTANT)
        for index, start_s in enumerate(starts):
            gone, turns = SPEED * (t_s - start_s), (scene == "junction") != (index == odd)
            x, y = (min(gone, TURN_X), ROW + max(gone - TURN_X, 0)) if turns else (gone, ROW)
            if -20 < x < 340 and y < 260:
                canvas[round(y) - 12 : round(y) + 12, round(x) + 33 : round(x) + 47] = looks[index]
        pictures.append(canvas[:240, 40:360])
    mark_s = starts[3] + TURN_X / SPEED
    return pictures, (mark_s + 0.2, mark_s + 1.5)
