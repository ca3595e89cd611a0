from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pytest
import torch

from models import metrics, model_files
from models.container import ModelError
from models.datasets.labels import Row
from models.predictive import crops, forward_backward, predictors, sa2d
from models.predictive.compiled import Compiled
from models.predictive.eager import Eager
from models.scene.baseline import Baseline
from models.training import predictive
from models.training.footage import Take
from tests.support import street
from tests.support.analysis import analyse, learn
from workers.lab import takes
from workers.lab.tracing import Bench

KINDS = ["sa2d", "forward_backward"]


def take(ground):
    greys = [cv2.cvtColor(np.ascontiguousarray(each), cv2.COLOR_RGB2GRAY) for each in street.frames(12, ground=ground)]
    return Take(f"street {ground}", "streets", np.array(greys))


@cache
def trained(kind):
    return predictive.fit(kind, [take(0), take(1)], paper=False, steps=30, seed=0, report=lambda _: None)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_onnx_runtime_runs_the_network_that_pytorch_trains(kind, paper):
    torch.manual_seed(0)
    size = forward_backward.PAPER if paper else forward_backward.SMALL
    if kind == "sa2d":
        network, inputs = partial(sa2d.predict, paper=paper), [torch.rand(2, sa2d.SEEN, 32, 48)]
    else:
        inputs = [torch.rand(1, forward_backward.SEEN, size.side, size.side), torch.eye(3)[1:2, None]]

        def network(net, seen, code):
            return forward_backward.predict(net, seen, code, "forward", size, 1.0)[0]

    with torch.no_grad():
        network(net := Eager({}), *inputs)
        for each in net.weights.values():
            each += 0.003 * torch.randn_like(each)
        expected = network(net, *inputs).numpy()
    compiled = Compiled(network, net.arrays(), *(each.ndim for each in inputs))
    assert np.abs(expected - inputs[0][:, -1:].numpy()).mean() > 0.005
    assert np.abs(compiled(*(each.numpy() for each in inputs)) - expected).max() < 1e-3


def test_each_scene_gets_its_own_code_and_a_strange_view_gets_none():
    predictor = predictors.load(model_files.load(trained("forward_backward").dump()))
    found = [predictor.scene_of(take(ground).frames[50] // 2 + 20) for ground in range(4)]
    assert found == [0, 1, None, None]
    assert predictor.scene_of(np.zeros((240, 320), np.uint8)) is None


def test_strange_view_has_no_score_rather_than_a_calm_one(models, film):
    video = film(street.frames(2, ground=5))
    found = analyse(models.trained(trained("forward_backward")), video, missions=[], alone=True)
    assert np.isnan(found.rows[:, 2:]).all()
    assert "not trained on this view" in found.warnings[0]


def test_frame_in_which_nothing_moves_is_still_scored():
    frames = np.repeat(take(0).frames[:1], 2 * forward_backward.SEEN + 1, axis=0)
    predictor = predictors.load(trained("forward_backward"))
    still = predictor.miss(frames)
    frames[-1] = cv2.add(frames[-1], 8)  # Too faint to count as movement.
    assert predictor.miss(frames).box_xyxy == still.box_xyxy == crops.WHOLE
    assert predictor.miss(frames).errors[0] > still.errors[0] + 1


@pytest.mark.parametrize("kind", KINDS)
def test_camera_learns_its_habit_and_then_flags_what_it_cannot_predict(models, film, kind):
    def strobe(picture, t_s):
        picture[20:70, 100:170] = street.texture(0, (70, 50), 6) // 4 + 190 * (round(t_s * 10) ** 2 % 7 < 2)
        return picture

    models = models.trained(trained(kind))
    baseline = Baseline.load(learn(models, film(street.frames(12)), missions=[]).dump())
    own = baseline.habits[kind].weights
    assert any(not np.array_equal(own[name], trained(kind).weights[name]) for name in own) == (kind == "sa2d")
    pictures = list(street.changed(street.frames(7, seed=1), strobe, 4))
    whole, start = (
        analyse(models, film(pictures[:count]), missions=[], baseline=baseline, alone=True) for count in (70, 40)
    )
    [event] = whole.events
    assert 4 <= event.start_s < 5.5
    assert event.peak.box_xyxy[0] < 135 / 320 < event.peak.box_xyxy[2]
    assert whole.rows.shape[1] == 3 + 6 * (kind == "forward_backward")
    np.testing.assert_array_equal(whole.rows[:30], start.rows[:30])  # Later frames change no earlier score.


def test_scores_far_below_the_threshold_keep_their_order(models, running):
    file = trained("sa2d")
    lenient = replace(file, manifest=file.manifest.model_copy(update={"levels": [5.0]}))
    assert len(set(analyse(models.trained(lenient), running, missions=[], alone=True).score)) > 10


def test_anticipation_raises_an_event_only_when_asked_to(models, running):
    file = trained("forward_backward")
    wary = replace(file, manifest=file.manifest.model_copy(update={"levels": [9.0] + [-9.0] * 6}))
    run = partial(analyse, models.trained(wary), running, missions=[], alone=True)
    assert np.nanmax(run().rows[:, 3:]) > 0.9
    assert not run().events
    assert "about to happen" in run(predictors=["forward_backward", "anticipation"]).events[0].peak.reason


@pytest.mark.parametrize("kind", KINDS)
def test_weights_of_another_shape_are_refused(kind):
    file = trained(kind)
    name = next(name for name in file.weights if name.endswith("down1.w"))
    for weights in (file.weights | {name: file.weights[name][:, 1:]}, {name: file.weights[name]}):
        with pytest.raises(ModelError, match="corrupt"):
            predictors.load(model_files.load(replace(file, weights=weights).dump()))


def test_row_with_no_scene_is_a_camera_and_camera_with_no_scenario_is_one(short_video):
    places = [("gate", "road"), ("gate", ""), ("hall", ""), ("", ""), ("", "")]
    rows = [Row(short_video, "train", "normal", (), *place, line=line) for line, place in enumerate(places)]
    found = takes.read(Bench(None, {}, None, 1, lambda *_: None), [*rows, Row(short_video, "train", "fire")])
    assert [each.scenario for each in found[:3]] == ["road", "road", "hall"]
    assert (len({each.scene for each in found}), len({each.scenario for each in found})) == (4, 4)


def test_anticipation_is_judged_on_what_comes_within_its_horizon():
    t_s = np.arange(100) / 10
    row = Row(None, "test", "anomaly", ((5, 7),))
    seer = metrics.Scored(row, t_s, 1.0 * ((t_s >= 5) & (t_s < 7)), {}, 0.5, {"1.0": 1.0 * ((t_s >= 4) & (t_s < 6.9))})
    figures = metrics.anticipation([seer])["1.0"]
    assert (figures["auc"], figures["still_normal_auc"], figures["still_normal_present_auc"]) == (100, 100, 50)
