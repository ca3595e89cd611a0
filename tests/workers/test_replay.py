import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.store.series import Series
from models.detector import Reading
from models.events import EventTracker, Peak
from workers import replay


@given(st.lists(st.tuples(st.sampled_from([0.1, 0.35, 0.6, 0.9]), st.integers(1, 70)), min_size=1, max_size=12))
def test_skipping_calm_frames_changes_no_event(runs):
    score = np.repeat(*zip(*runs, strict=True))
    rows, tracker, expected = np.stack([np.arange(len(score)) / 10, score], 1), EventTracker(), {}
    peak = Peak(0, 0, "", None, None, [], b"")
    for event in [
        *(tracker.update(t, [Reading(s, "", 0)], 0.5, lambda _: peak) for t, s in rows),
        tracker.close(rows[-1, 0]),
    ]:
        expected |= {event.id: (event.start_s, event.end_s, event.top_score)} if event else {}
    parts = [Series("", 0.5, [], [], each, []) for each in np.array_split(rows, 3) if len(each)]
    assert [tuple(each.values()) for each in replay.spans(parts, 0.5)] == list(expected.values())
