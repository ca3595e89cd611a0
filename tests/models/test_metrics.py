from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from models import metrics
from models.datasets.labels import Row


def video(label, scores, *spans, scene="", **classes):
    row = Row(Path("v.mp4"), "test", label, spans, scene)
    return metrics.Scored(
        row,
        np.arange(len(scores), dtype=float),
        np.array(scores, float),
        {name: np.array(each) for name, each in classes.items()},
        0.5,
    )


TIMED = [
    video("fire", [0.1, 0.9, 0.8, 0.7], (1, 3), scene="bus", fire=[0.1, 0.9, 0.8, 0.7], fighting=[0, 0, 0, 0]),
    video("fighting", [0.2, 0.4], (1, 2), fire=[0, 0.4], fighting=[0, 0]),
    video("normal", [0.3, 0.6], scene="bus", fire=[0, 0], fighting=[0, 0]),
]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_auc_agrees_with_scikit_learn_ties_and_all(pairs):
    truth, score = np.array([each[0] for each in pairs], bool), np.array([each[1] for each in pairs])
    expected = pytest.approx(100 * roc_auc_score(truth, score)) if len(set(truth)) == 2 else None
    assert metrics.auc(truth, score) == expected


def test_figures_of_a_small_case():
    assert metrics.figures(TIMED) == pytest.approx(
        {
            "frame_auc": 1300 / 15,
            "macro_auc": 100,
            "calm_auc": 1100 / 12,
            "video_auc": 50,
            "ap": 260 / 3,
            "mauc": 75,
            "false_positive_rate": 25,
        }
    )
    parts = metrics.breakdown(TIMED)
    assert (parts["classes"]["fire"]["class_auc"], parts["scenes"]["bus"]["frame_auc"], parts["scenarios"]) == (
        100,
        100,
        {},
    )


def test_frame_figures_are_undefined_without_spans():
    found = metrics.figures([video("fire", [0.1, 0.9]), video("normal", [0.2, 0.3])])
    assert [name for name in found if found[name] is None] == ["frame_auc", "macro_auc", "calm_auc"]


def test_papers_protocol_gives_a_calm_video_an_anomaly():
    assert metrics.as_in_the_papers(video("normal", [0.01, 0.02, 0.01, 0.01])).score.max() == 1


def test_interval_holds_the_figure_and_narrows_with_more_videos():
    widths = []
    for copies in (3, 30):
        low, high = metrics.interval(metrics.resampled(TIMED * copies)["frame_auc"])
        assert low < metrics.figures(TIMED)["frame_auc"] < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 2
