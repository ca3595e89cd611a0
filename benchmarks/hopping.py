"""Two made-up cameras over the same paving. In the playground everybody does an act at its lines; in the street nobody.

A hop is an arc, whose start tells how it goes on. The others are over at once, so only the scene foretells them.
"""

import cv2
import numpy as np

from tests.support.street import texture

SCENES, ROWS, SPEED, HEIGHT = ("playground", "street"), (110, 160, 210), 25, 12
SIX_LINES = (35, 85, 135, 185, 235, 285)
ACTS = {"hop": (0.6, (60, 160, 260)), "sidestep": (0.1, SIX_LINES), "signal": (0.2, SIX_LINES)}  # Seconds, and where.


def frames(scene, act, seconds, seed, odd_one=False):
    """The pictures, and the spans in which one walker acts though the others do not."""
    rng, ground, (act_s, lines) = np.random.default_rng(seed), texture(0, (320, 240), levels=(110, 140)), ACTS[act]
    ground[:60] = texture(10 + SCENES.index(scene), (320, 60), levels=(0, 255))
    for x in lines:
        cv2.line(ground, (x + 8, 80), (x + 8, 240), (230, 230, 230), 2)
    starts = [(row, start_s + rng.uniform(0, 4)) for start_s in range(-14, seconds, 14) for row in ROWS]
    looks, odd = [texture(100 + rng.integers(5), (14, 24), 6, (0, 70)) for _ in starts], 3 if odd_one else None
    pictures = []
    for t_s in np.arange(seconds * 10) / 10:
        canvas = cv2.copyMakeBorder(ground, 0, 0, 40, 40, cv2.BORDER_CONSTANT)
        for index, (row, start_s) in enumerate(starts):
            x = SPEED * (t_s - start_s)
            phases = [(x - line) / SPEED / act_s for line in lines] * (scene == "playground" or index == odd)
            now = [each for each in phases if 0 < each < 1]
            up = {"hop": sum(np.sin(np.pi * each) for each in now), "sidestep": sum(each > 0 for each in phases) / 2}
            y = round(row - HEIGHT * up.get(act, 0))
            if -20 < x < 340:
                lit = act == "signal" and now  # A lamp that flashes.
                canvas[y - 12 : y + 12, round(x) + 33 : round(x) + 47] = 240 if lit else looks[index]
        pictures.append(canvas[:, 40:360])
    acts_s = [starts[3][1] + line / SPEED for line in lines] * odd_one
    return pictures, tuple((each + 0.1, each + act_s + 0.3) for each in acts_s)
