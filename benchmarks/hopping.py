"""Two made-up cameras over the same paving. In the playground everybody hops over its lines; in the street nobody."""

import cv2
import numpy as np

from tests.support.street import texture

SCENES, ROWS, LINES = ("playground", "street"), (110, 160, 210), (60, 160, 260)
SPEED, HOP_S, HOP_HEIGHT = 25, 0.6, 12


def frames(scene, seconds, seed, odd_one=False):
    """The pictures, and the spans in which one walker hops though the others do not."""
    rng, ground = np.random.default_rng(seed), texture(0, (320, 240), levels=(110, 140))
    ground[:60] = texture(10 + SCENES.index(scene), (320, 60), levels=(0, 255))
    for x in LINES:
        cv2.line(ground, (x + 8, 80), (x + 8, 240), (230, 230, 230), 2)
    starts = [(row, start_s + rng.uniform(0, 4)) for start_s in range(-14, seconds, 14) for row in ROWS]
    looks, odd = [texture(100 + rng.integers(5), (14, 24), 6, (0, 70)) for _ in starts], 3 if odd_one else None
    pictures = []
    for t_s in np.arange(seconds * 10) / 10:
        canvas = cv2.copyMakeBorder(ground, 0, 0, 40, 40, cv2.BORDER_CONSTANT)
        for index, (row, start_s) in enumerate(starts):
            x = SPEED * (t_s - start_s)
            phases = [(x - line) / SPEED / HOP_S for line in LINES] * (scene == "playground" or index == odd)
            y = round(row - sum(HOP_HEIGHT * np.sin(np.pi * each) for each in phases if 0 < each < 1))
            if -20 < x < 340:
                canvas[y - 12 : y + 12, round(x) + 33 : round(x) + 47] = looks[index]
        pictures.append(canvas[:, 40:360])
    hops_s = [starts[3][1] + line / SPEED for line in LINES] * odd_one
    return pictures, tuple((each + 0.1, each + HOP_S + 0.3) for each in hops_s)
