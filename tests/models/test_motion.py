import cv2
import numpy as np
import pytest

from models.motion import MotionMeter

RANDOM = np.random.default_rng(0)
GROUND, FIGURE = (
    cv2.resize(RANDOM.integers(0, 255, (n, n), np.uint8), size) for n, size in [(30, (320, 240)), (8, (60, 60))]
)


def measured(xs, step_s=0.1):
    meter = MotionMeter()
    for index, x in enumerate(xs):
        picture = GROUND.copy()
        picture[150:210, x : x + 60] = FIGURE
        motion = meter.measure(index * step_s, picture)
    return motion, meter.focus((0, 0, 1, 1))


def test_struggling_is_more_disorderly_than_gliding_at_the_same_speed():
    gliding, struggling = measured(range(20, 140, 6))[0], measured([100, 106] * 10)[0]
    assert struggling.disorder > 3 * gliding.disorder
    assert struggling.jolt > 2 * gliding.jolt


def test_still_picture_has_no_motion_and_no_focus():
    motion, focus = measured([50] * 10)
    assert (motion.jolt, motion.disorder, focus) == (0, 0, None)


def test_focus_lies_on_what_moves():
    assert measured([240, 250] * 5)[1] == pytest.approx((0.45, 0.45, 1, 1), abs=0.05)


def test_time_lapse_says_that_motion_is_not_known():
    assert not measured([0, 100, 200], step_s=2)[0].known
