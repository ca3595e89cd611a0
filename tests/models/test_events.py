import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.detector import UNUSUAL, Reading
from models.events import MERGE_S, EventTracker, Peak


def peak_at(t_s):
    return lambda reading: Peak(t_s, reading.score, reading.label, None, None, [], b"")


def events_of(*stretches, threshold=0.5):
    """Each stretch is (score, seconds), at ten moments a second."""
    scores = [score for score, seconds in stretches for _ in range(round(seconds * 10))]
    tracker, changes = EventTracker(), []
    for index, score in enumerate(scores):
        changes.append(tracker.update(index / 10, [Reading(score, "fire", 0)], threshold, peak_at(index / 10)))
    changes.append(tracker.close(len(scores) / 10))
    return list({event.id: event for event in changes if event}.values())


@pytest.mark.parametrize(
    ("stretches", "spans"),
    [
        ([], []),
        ([(0.4, 9)], []),
        ([(0.1, 1), (0.9, 0.2), (0.1, 1)], []),
        ([(0.1, 1), (0.9, 2), (0.1, 9)], [(1, 3)]),
        ([(0.9, 2), (0.4, 20), (0.1, 9)], [(0, 22)]),
        ([(0.9, 2), (0.1, 3), (0.9, 2), (0.1, 1)], [(0, 7)]),
        ([(0.9, 2), (0.1, 8), (0.9, 2)], [(0, 2), (10, 12)]),
    ],
    ids=["empty", "below", "flicker", "plain", "hysteresis", "merged", "apart"],
)
def test_scores_become_these_events(stretches, spans):
    assert [(event.start_s, event.end_s) for event in events_of(*stretches)] == spans


@pytest.mark.parametrize(("fire", "label"), [(0.6, "fire"), (0.4, UNUSUAL)])
def test_mission_at_its_threshold_names_an_event_that_the_scene_scores_higher(fire, label):
    tracker = EventTracker()
    for index in range(20):
        readings = [Reading(fire if index > 10 else 0.1, "fire", 0), Reading(0.9 if index < 15 else 0.3, UNUSUAL, 0)]
        tracker.update(index / 10, readings, 0.5, peak_at(index / 10))
    assert (tracker.event.peak.label, tracker.event.top_score, tracker.event.start_s) == (label, 0.9, 0)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0.1, 0.5, 2, 7])), max_size=12), st.floats(0.05, 0.95))
def test_events_are_apart_hold_their_peak_and_miss_no_lasting_high(stretches, threshold):
    events = events_of(*stretches, threshold=threshold)
    assert all(later.start_s - earlier.end_s >= MERGE_S - 0.01 for earlier, later in itertools.pairwise(events))
    assert all(event.start_s <= event.peak.t_s < event.end_s and event.peak.score >= threshold for event in events)
    for (score, seconds), end_s in zip(stretches, itertools.accumulate(each[1] for each in stretches), strict=True):
        if score >= threshold and seconds >= 0.5:
            assert any(each.start_s < end_s <= each.end_s + 0.01 and each.peak.score >= score for each in events)
