from dataclasses import replace

import pytest

from models.events import Event, Peak
from models.scene import tracks
from models.scene.baseline import Baseline
from models.scene.normal import Observation
from workers.live.lessons import Lessons

FIRE = Event(30, Peak(30, 0.9, "fire", None, None, [], b""), 0.9)


def learnt_s(seconds, events_at, known):
    lessons = Lessons(learning_s=20)
    for t_s in range(seconds):
        lessons.add([Observation(t_s, 1, "colour", tracks.still(), {}, None, None)], events_at.get(t_s, []), t_s, known)
    return lessons.teach(known, "", last=True).seconds


def test_nothing_within_five_seconds_of_an_event_is_learnt():
    assert learnt_s(100, {31: [FIRE], 55: [replace(FIRE, end_s=50)]}, Baseline("any")) == 25 + (93 - 56)


@pytest.mark.parametrize(("ready", "seconds"), [(True, 25), (False, 25 + (193 - 126))])
def test_endless_event_is_taken_for_the_scene_only_on_a_camera_that_knows_no_other(ready, seconds):
    assert learnt_s(200, {31: [FIRE]}, Baseline("any", ready=ready)) == seconds
