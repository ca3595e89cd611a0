"""Two made-up cameras over the same paving. In the playground everybody jumps at its lines; in the street nobody."""

import cv2
import numpy as np

from tests.support.street import texture

SCENES, ROWS, SPEED, HEIGHT = ("playground", "street"), (110, 160, 210), 25, 12
# A hop is an arc, whose start tells how it goes on. A sidestep is over at once, so only the scene foretells it.
JUMPS = {"hop": (0.6, (60, 160, 260)), "sidestep": (0.1, (35, 85, 135, 185, 235, 285))}


def frames(scene, jump, seconds, seed, odd_one=False):
    """The pictures, and the spans in which one walker jumps though the others do not."""
    rng, ground, (jump_s, lines) = np.random.default_rng(seed), texture(0, (320, 240), levels=(110, 140)), JUMPS[jump]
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
            phases = [(x - line) / SPEED / jump_s for line in lines] * (scene == "playground" or index == odd)
            up = sum(np.sin(np.pi * each) * (0 < each < 1) if jump == "hop" else each > 0 for each in phases)
            y = round(row - HEIGHT * up / (1 if jump == "hop" else 2))
            if -20 < x < 340:
                canvas[y - 12 : y + 12, round(x) + 33 : round(x) + 47] = looks[index]
        pictures.append(canvas[:, 40:360])
    jumps_s = [starts[3][1] + line / SPEED for line in lines] * odd_one
    return pictures, tuple((each + 0.1, each + jump_s + 0.3) for each in jumps_s)
