import cv2
import numpy as np
import pytest

from models.motion import MotionMeter
from models.steadying import Steadier
from tests.support import street

RANDOM = np.random.default_rng(0)
GROUND, FIGURE = (
    cv2.resize(RANDOM.integers(0, 255, (n, n), np.uint8), size) for n, size in [(30, (320, 240)), (8, (60, 60))]
)


def measured(*courses, step_s=0.1, camera=lambda picture, _: picture):
    steadier, meter = Steadier(), MotionMeter()
    for index, xs in enumerate(zip(*courses, strict=True)):
        picture = GROUND.copy()
        for x, figure in zip(xs, (FIGURE, FIGURE.T), strict=False):
            picture[150:210, x : x + 60] = figure
        motion = meter.measure(steadier.steady(index * step_s, camera(picture, index * step_s)))
    return motion, meter.focus((0, 0, 1, 1))


def test_bodies_that_push_against_each_other_clash_more_than_those_that_sway_together():
    together, against = (measured([100, 106] * 10, other * 10)[0] for other in ([160, 166], [166, 160]))
    assert against.clash > 3 * together.clash


def test_thing_that_changes_its_shape_is_more_distorted_than_one_that_glides():
    def crumpling(picture, t_s):
        picture[150:210, 100:160] = np.rot90(FIGURE, round(10 * t_s))
        return picture

    assert measured([100] * 20, camera=crumpling)[0].distortion > 0.5
    assert measured(range(20, 140, 6))[0].distortion < 0.3


@pytest.mark.parametrize("camera", [street.swaying, lambda picture, _: picture // 3], ids=["swaying", "dim"])
def test_camera_changes_neither_how_things_move_nor_where(camera):
    (plain, focus), (seen, seen_focus) = measured([240, 250] * 8), measured([240, 250] * 8, camera=camera)
    assert (seen.disorder, seen.spread) == pytest.approx((plain.disorder, plain.spread), rel=0.3)
    assert seen_focus == pytest.approx(focus, abs=0.05)


def test_struggling_is_more_disorderly_than_gliding_at_the_same_speed():
    gliding, struggling = measured(range(20, 140, 6))[0], measured([100, 106] * 10)[0]
    assert struggling.disorder > 3 * gliding.disorder
    assert struggling.jolt > 2 * gliding.jolt


def test_still_picture_has_no_motion_and_no_focus():
    motion, focus = measured([50] * 10)
    assert (motion.jolt, motion.disorder, focus) == (0, 0, None)


def test_focus_lies_on_what_moves():
    assert measured([240, 250] * 5)[1] == pytest.approx((0.55, 0.52, 1, 0.97), abs=0.05)


def test_time_lapse_says_that_motion_is_not_known():
    assert not measured([0, 100, 200], step_s=2)[0].known
