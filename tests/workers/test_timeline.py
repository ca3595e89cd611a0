import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.video.timeline import Timeline, WallClock


def placed(stamps):
    timeline = Timeline()
    return [timeline.place(stamp, 0.1) for stamp in stamps]


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([], []),
        ([7.0, 7.1, 7.5], [0, 0.1, 0.5]),
        ([None, None, None], [0, 0.1, 0.2]),
        ([0, 0, 0.2, 0.2, 0.4], [0, 0.001, 0.2, 0.201, 0.4]),
        ([5, 5, 5, 5, 5, 5], [0, 0.001, 0.002, 0.003, 0.103, 0.203]),
        ([0, 0.1, 0.1, 0.2, 0.3], [0, 0.1, 0.101, 0.2, 0.3]),
        ([50, 50.1, 0, 0.1], [0, 0.1, 0.2, 0.3]),
        ([0, 0.1, 60, 60.1], [0, 0.1, 60, 60.1]),
        ([0, 0.1, 1e9, 1e9 + 0.1], [0, 0.1, 0.2, 0.3]),
    ],
)
def test_time_follows_the_stamps_where_they_make_sense(stamps, times):
    assert placed(stamps) == pytest.approx(times, abs=1e-5)


@given(st.lists(st.none() | st.floats(-5, 5) | st.floats(-1e9, 1e9), min_size=1))
def test_time_rises_from_zero_whatever_the_stamps(stamps):
    times = placed(stamps)
    assert times[0] == 0
    assert all(later - earlier > 0.0005 for earlier, later in itertools.pairwise(times))


def on_the_wall(stamps, arrivals):
    clock = WallClock()
    return [clock.place(stamp, 0.1, 1000 + arrival) - 1000 for stamp, arrival in zip(stamps, arrivals, strict=True)]


def test_stall_and_burst_on_the_network_leave_the_cameras_spacing():
    stamps = [index / 10 for index in range(100)]
    times = on_the_wall(stamps, [6 if 2 < stamp < 6 else stamp for stamp in stamps])
    assert times == pytest.approx(stamps, abs=0.05)


@pytest.mark.parametrize(
    "stamp_at", [lambda t: t * 1.005, lambda t: t * 0.995, lambda t: t / 2, lambda t: t + 900 * (t > 9)]
)
def test_live_time_stays_near_the_wall_whatever_the_cameras_clock(stamp_at):
    arrivals = [index / 10 for index in range(20_000)]
    assert on_the_wall(map(stamp_at, arrivals), arrivals) == pytest.approx(arrivals, abs=3.5)


@given(st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.floats(0, 100))))
def test_live_time_rises_whatever_the_stamps_and_the_wall_clock(frames):
    times = on_the_wall([stamp for stamp, _ in frames], [arrival for _, arrival in frames])
    assert all(later - earlier > 0.0005 for earlier, later in itertools.pairwise(times))
