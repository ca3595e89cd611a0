"""The scene detector, through the pipeline, on a made-up street."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from models.detector import Moment
from models.encoder.runtime import Look
from models.motion import MotionMeter
from models.scene.baseline import DAY_S, Baseline
from models.scene.detector import SceneDetector, SceneMemory
from models.scene.normal import LOGITS, Observation, tally
from models.scene.tracks import CELLS, Movement, Tracker
from models.steadying import Steadier
from tests.support import analysis, street, videos
from tests.support.analysis import DEFAULTS
from tests.support.street import Mover
from workers.pipeline import Memory, Options, Pipeline
from workers.video.file import open_video

# Missions make the encoder look several times as often, so only the tests that are about them have any.
analyse, learn = partial(analysis.analyse, missions=[]), partial(analysis.learn, missions=[])


@pytest.fixture(scope="module")
def baseline(models, walking):
    return learn(models, walking)


@pytest.fixture
def watch(models, baseline, film):
    return lambda frames, **options: analyse(models, film(frames), **{"baseline": baseline} | options).events


def test_other_walkers_in_the_same_street_are_no_event(watch):
    assert watch(street.frames(20, seed=1)) == []


@pytest.mark.parametrize(
    ("mover", "reason"),
    [
        (street.RUNNER, "moving twice as fast as usual here"),
        (Mover(90, 65, 3), "moving three times as fast as usual here"),
        (Mover(90, 44, 3), "as fast as usual here"),  # In the near lane, everybody is this fast.
        (Mover(140, 280, 3), "times as fast as usual here"),
        (Mover(140, -28, 3), "moving in a direction that is rare here"),
        (Mover(22, 16, 3, width=24), "moving where nothing usually does"),
    ],
    ids=["runner", "far-runner", "far-jogger", "flying", "wrong-way", "wrong-place"],
)
def test_departure_is_an_event_with_a_reason_and_a_box(watch, mover, reason):
    [event] = watch(street.frames(9, [mover], seed=1))
    x0, y0, x1, y1 = event.peak.box_xyxy
    x = ((0 if mover.speed > 0 else 320) + mover.speed * (event.peak.t_s - 3) - 12 * np.sign(mover.speed)) / 320
    assert (event.peak.label, event.peak.reason[-len(reason) :]) == ("unusual_activity", reason)
    assert 3 <= event.start_s < 7
    assert y0 < mover.y / 240 < y1 < y0 + 0.45
    assert x0 - 0.05 < x < x1 + 0.05 < x0 + 0.45


def test_same_activity_is_normal_only_where_the_baseline_has_it(models, baseline, film, running):
    with_runners = learn(models, film(street.frames(40, [Mover(140, 90, t_s) for t_s in (5, 18, 31)])))
    assert analyse(models, running, baseline=with_runners).events == []
    assert len(analyse(models, running, baseline=baseline).events) == 1


def test_five_seconds_of_baseline_are_enough_for_a_threshold(models, film, running):
    brief = learn(models, film(street.frames(5)))
    assert (brief.ready, brief.provisional, brief.threshold(1)) == (True, True, 0.5)
    assert len(analyse(models, running, baseline=brief).events) == 1
    assert not learn(models, film(street.frames(3))).ready


def test_walkers_are_followed_in_a_dim_picture():
    tracker, steadier, greys = Tracker(), Steadier(), (each[..., 1] // 12 for each in street.frames(3))
    moving = [tracker.follow(n / 10, steadier.steady(n / 10, grey)).speed.any() for n, grey in enumerate(greys)]
    assert np.mean(moving) > 0.8


def test_runner_is_the_only_event_on_a_swaying_camera(watch):
    [event] = watch(street.changed(street.frames(8, [street.RUNNER], seed=1), street.swaying, 0))
    assert (event.start_s, event.peak.reason) == (pytest.approx(4, abs=1), "moving twice as fast as usual here")


def test_event_ends_soon_after_the_runner_has_gone(watch):
    [event] = watch(street.frames(18, [street.RUNNER], seed=1))
    assert 6 < event.end_s < 10


def test_masks_and_zones_apply_to_learning_and_to_scoring(models, film, running):
    lane = [[0, 0.48], [1, 0.48], [1, 0.69], [0, 0.69]]
    with_runners = film(street.frames(20, [Mover(140, 90, t_s) for t_s in (2, 8, 14)]))
    blind = learn(models, with_runners, masks=[lane])
    assert analyse(models, running, baseline=blind, masks=[lane]).events == []
    assert analyse(models, running, baseline=blind, zones=[[[0, 0.7], [1, 0.7], [1, 1], [0, 1]]]).events == []
    assert len(analyse(models, running, baseline=blind, zones=[lane]).events) == 1  # It never saw those runners.


def test_day_and_night_are_kept_apart(models, baseline, film, running):
    def at_night(frames):
        return film(street.changed(frames, street.night_mode, 0))

    both = learn(models, at_night(street.frames(40, [Mover(140, 90, t_s) for t_s in (5, 18, 31)])), known=baseline)
    runner_at_night = at_night(street.frames(10, [street.RUNNER], seed=1))
    assert set(both.normals) == {"colour", "grey"}
    assert [len(analyse(models, each, baseline=both).events) for each in (running, runner_at_night)] == [1, 0]
    assert len(analyse(models, runner_at_night, baseline=baseline).events) == 1  # Day stands in for an unknown night.


@pytest.mark.parametrize("change", [street.covered, street.turned_away])
def test_lost_view_is_tampering_and_is_not_learnt(models, baseline, film, change):
    path = film(street.changed(street.frames(18, seed=1), change, 2, 10))
    [event] = analyse(models, path, baseline=baseline).events
    assert (event.peak.label, event.start_s, event.end_s) == (
        "tampering",
        pytest.approx(5, abs=0.2),
        pytest.approx(10, abs=0.2),
    )
    after = learn(models, path, known=baseline)
    assert after.seconds - baseline.seconds < 10.1
    assert [len(each.backgrounds) for each in after.normals.values()] == [1]


def test_view_that_is_lost_from_the_first_frame_is_tampering(watch):
    assert [event.peak.label for event in watch(street.frames(5, ground=3))] == ["tampering"]


def test_things_on_a_blank_wall_are_no_tampering(models, film):
    wall = [np.full((240, 320, 3), 120, np.uint8) for _ in range(80)]
    for index, picture in enumerate(wall):
        picture[40:200, 3 * index :][:, :60] = street.texture(1, (60, 160), 3)
    assert analyse(models, film(wall), baseline=Baseline(models.encoder.fingerprint)).events == []


def test_strange_sight_is_unusual_for_a_minute_and_then_scenery(baseline):
    detector, meter = SceneDetector(baseline, SceneMemory(), baseline.view, None), MotionMeter()
    grey, usual = cv2.cvtColor(next(street.frames(1)), cv2.COLOR_RGB2GRAY), baseline.normals["colour"].looks[0][1]
    readings, steadier = [], Steadier()
    for t_s in np.arange(0, 90, 0.5):
        look = usual if t_s < 5 else np.roll(usual, 1)
        steady = steadier.steady(t_s, grey)
        moment = Moment(t_s, steady, meter.measure(steady), Look(look, look), lambda: None, lambda: 9, {})
        readings.append((t_s, detector.read(moment)))
    raised = [(t_s, reading.reason) for t_s, reading in readings if reading.score > 0.5]
    assert (raised[0][0], "unlike anything" in raised[0][1]) == (5, True)
    assert 60 < raised[-1][0] < 80


def test_familiar_picture_lowers_a_faint_doubt_but_no_event(baseline):
    reassurance = baseline.normals["colour"].reassurance
    assert reassurance(-2, strangeness=0) > reassurance(-0.5, strangeness=0) > 0
    assert reassurance(-2, strangeness=1) == reassurance(0, strangeness=0) == reassurance(3, strangeness=0) == 0


def test_mission_that_is_always_high_here_is_lowered_and_others_are_not(models, footage, film):
    fight = videos.pictures(footage / "incidents/Fighting033.mp4", 19, 28, every=3)
    fire = film(videos.pictures(footage / "incidents/Arson016.mp4", 42, 47, every=3))
    gym = analysis.learn(models, ring := film(fight))
    assert [event.peak.label for event in analysis.analyse(models, ring).events] in (["fighting"], ["assault"])
    assert analysis.analyse(models, ring, baseline=gym).events == []
    assert "fire" in [event.peak.label for event in analysis.analyse(models, fire, baseline=gym).events]


def test_stored_baseline_and_memory_give_the_same_scores(models, baseline, running):
    with running.open("rb") as file, open_video(file) as video:
        frames = list(video)

    def run(part, known, memory=None):
        pipeline = Pipeline(models, Options(DEFAULTS, baseline=known), memory)
        for frame in part:
            pipeline.feed(frame)
        return pipeline.take().rows, TypeAdapter(Memory).dump_json(pipeline.memory)

    start, memory = run(frames[:45], baseline)
    rest, _ = run(frames[45:], Baseline.load(baseline.dump()), TypeAdapter(Memory).validate_json(memory))
    assert (np.concatenate([start, rest]) == run(frames, baseline)[0]).all()


def test_another_encoder_keeps_the_movement_and_none_of_the_looks(baseline):
    [normal] = baseline.under("another", "").normals.values()
    assert (normal.looks, normal.evidence, normal.seconds) == ([], {}, baseline.seconds)


def test_baseline_stops_growing():
    rng, learnt, sizes = np.random.default_rng(0), Baseline("any"), []

    def observation(index):
        speed = (rng.integers(60, 90, CELLS) * (rng.random(CELLS) < 0.1)).astype(np.uint8)
        look = rng.normal(size=32).astype(np.float32) / 6 if index % 10 == 0 else None
        return Observation(index / 10, 0.1, "colour", Movement(speed, speed % 8), {"fire": -3.0}, look, None)

    for _ in range(3):
        learnt = learnt.learn([observation(index) for index in range(3000)], "")
        sizes.append(len(learnt.dump()))
    assert learnt.seconds == pytest.approx(900, abs=0.1)
    assert sizes[2] < 1.05 * sizes[0]


@pytest.mark.parametrize(("events", "rises"), [(2, False), (40, True)])
def test_only_many_events_a_day_raise_the_threshold(events, rises):
    calm = Baseline(
        "any", tail=tally(np.random.default_rng(0).exponential(0.25, 8640) - 2.3, np.full(8640, 10)), tail_s=DAY_S
    )
    assert (calm.counting([0.8] * events).threshold(1) > calm.threshold(1) + 0.1) == rises


@given(st.floats(0.001, 500), st.floats(0.15, 0.4), st.floats(0, 3))
def test_larger_budget_never_raises_the_threshold(budget, slope, days):
    tail = tally(LOGITS, np.exp(-np.abs(LOGITS + 2) / slope))
    known = Baseline("any", tail=tail, tail_s=days * DAY_S)
    assert 0 < known.threshold(2 * budget) <= known.threshold(budget) < 1


@pytest.mark.parametrize("budget", [0.3, 1, 3])
def test_after_a_day_the_threshold_meets_the_budget_on_new_footage(budget):
    rng, blocks_per_day = np.random.default_rng(0), 8640
    seen, later = (rng.exponential(0.4, days * blocks_per_day) - 2.6 for days in (3, 300))
    known = replace(Baseline("any"), tail=tally(seen, np.ones(len(seen))), tail_s=3 * DAY_S)
    alarms_per_day = (1 / (1 + np.exp(-later)) >= known.threshold(budget)).sum() / 300
    assert not known.provisional
    assert budget / 3 < alarms_per_day < budget * 3
