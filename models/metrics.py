"""How well scores tell incidents from normal footage. All figures are percentages, or None where undefined."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from models.datasets.labels import ANOMALY, NORMAL, Row

Values = NDArray[Any]
Figures = dict[str, float | None]
RESAMPLES, PAPER_SMOOTHING_S, SLACK_S = 1000, 0.5, 1e-3


@dataclass(frozen=True)
class Scored:
    row: Row
    t_s: Values
    score: Values
    classes: Mapping[str, Values]
    threshold: float
    anticipation: Mapping[str, Values] = field(default_factory=dict)  # By horizon, in seconds.

    @property
    def anomalous(self) -> bool:
        return self.row.label != NORMAL

    @cached_property
    def truth(self) -> Values:
        inside = np.zeros(len(self.t_s), bool)
        for start_s, end_s in self.row.spans:
            inside |= (self.t_s + SLACK_S >= start_s) & (self.t_s + SLACK_S < end_s)
        return inside

    @cached_property
    def calm(self) -> Values:
        """Frames that are surely normal. A named incident's aftermath is often labelled normal, and is left out."""
        if self.anomalous and not self.row.spans:
            return np.zeros(len(self.t_s), bool)
        return ~(self.truth if self.row.label == ANOMALY else np.maximum.accumulate(self.truth))


def as_in_the_papers(video: Scored) -> Scored:
    """Smooths with later frames, and stretches each video to 0..1, which gives every video an anomaly."""
    sigma = PAPER_SMOOTHING_S * (len(video.t_s) - 1) / max(float(video.t_s[-1]), 1e-3)

    def stretched(values: Values) -> Values:
        smooth = cv2.GaussianBlur(values.astype(float)[None], (0, 1), max(sigma, 0.1))[0]
        return np.asarray((smooth - smooth.min()) / max(np.ptp(smooth), 1e-9))

    return replace(
        video, score=stretched(video.score), classes={name: stretched(each) for name, each in video.classes.items()}
    )


def auc(truth: Values, score: Values) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    negatives, positives = np.sort(score[~truth]), score[truth]
    if not (len(negatives) and len(positives)):
        return None
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(50 * below.mean() / len(negatives))


def is_timed(videos: Sequence[Scored]) -> bool:
    """Whether frames can be judged, and not only whole videos."""
    return any(video.row.spans for video in videos)


def pooled(videos: Sequence[Scored], timed: bool, label: str | None = None) -> tuple[Values, Values]:
    """Truth and score, of each frame or each video. With a label: that class against all else, by its own score."""
    kept = [video for video in videos if not timed or video.row.spans or not video.anomalous]
    truths, scores = [np.zeros(0, bool)], [np.zeros(0)]
    for video in kept:
        score, positive = (
            video.classes.get(label or "", video.score),
            video.anomalous and label in (None, video.row.label),
        )
        truths.append(video.truth & positive if timed else np.array([positive]))
        scores.append(score if timed else score.max(keepdims=True))
    return np.concatenate(truths), np.concatenate(scores)


def figures(videos: Sequence[Scored]) -> Figures:
    timed = is_timed(videos)
    truth, score = pooled(videos, timed)
    sure = [(video.truth[kept], video.score[kept]) for video in videos for kept in [video.truth | video.calm]]
    flagged = np.concatenate([video.score[video.calm] >= video.threshold for video in videos])
    return {
        "frame_auc": auc(truth, score) if timed else None,
        "macro_auc": _mean([auc(video.truth, video.score) for video in videos]),
        "calm_auc": auc(*map(np.concatenate, zip(*sure, strict=True))),
        "video_auc": auc(*pooled(videos, timed=False)),
        "ap": 100 * float(average_precision_score(truth, score)) if 0 < truth.sum() < len(truth) else None,
        "mauc": _mean([auc(*pooled(videos, timed, label)) for label in labels_of(videos)]),
        "false_positive_rate": 100 * float(flagged.mean()) if len(flagged) else None,
    }


def anticipation(videos: Sequence[Scored]) -> dict[str, Figures]:
    """Whether an anomaly comes within each horizon: by the anticipation score, and by the present one as a forecast."""
    timed, found = [video for video in videos if video.row.spans or not video.anomalous], {}
    for horizon in timed[0].anticipation if timed else ():
        coming = np.concatenate([_coming(video, float(horizon)) for video in timed])
        still_normal = ~np.concatenate([video.truth for video in timed])
        ahead = np.concatenate([video.anticipation[horizon] for video in timed])
        present = np.concatenate([video.score for video in timed])
        found[horizon] = {
            "auc": auc(coming, ahead),
            "present_auc": auc(coming, present),
            "still_normal_auc": auc(coming[still_normal], ahead[still_normal]),
            "still_normal_present_auc": auc(coming[still_normal], present[still_normal]),
        }
    return found


def _coming(video: Scored, horizon_s: float) -> Values:
    last = np.searchsorted(video.t_s, video.t_s + horizon_s + SLACK_S) - 1
    so_far = np.cumsum(video.truth)
    return np.asarray(so_far[last] > so_far)


def labels_of(videos: Sequence[Scored]) -> list[str]:
    return sorted({video.row.label for video in videos} - {NORMAL})


def breakdown(videos: Sequence[Scored]) -> dict[str, dict[str, Figures]]:
    def of(part: list[Scored]) -> Figures:
        return {"videos": len(part), **figures(part)}

    def by(group: Callable[[Row], str]) -> dict[str, Figures]:
        names = sorted({group(video.row) for video in videos} - {""})
        return {name: of([video for video in videos if group(video.row) == name]) for name in names}

    classes = {
        label: of([video for video in videos if video.row.label in (label, NORMAL)])
        | {"videos": sum(video.row.label == label for video in videos)}
        | {"class_auc": auc(*pooled(videos, is_timed(videos), label))}
        for label in labels_of(videos)
    }
    return {"classes": classes, "scenes": by(lambda row: row.scene), "scenarios": by(lambda row: row.scenario)}


def resampled(videos: Sequence[Scored]) -> dict[str, Values]:
    """The pooled AUCs under a bootstrap over videos. The draws depend only on their number, so two models pair up."""
    count = len(videos)
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)
    sides = {
        "video_auc": [
            (video.score.max(keepdims=True), np.array([video.anomalous]), np.array([not video.anomalous]))
            for video in videos
        ]
    }
    if is_timed(videos):
        sides["calm_auc"] = [(video.score, video.truth, video.calm) for video in videos]
        sides["frame_auc"] = [
            (video.score, video.truth, ~video.truth & (bool(video.row.spans) or not video.anomalous))
            for video in videos
        ]
    found = {}
    for name, parts in sides.items():
        # Each video becomes two histograms over the same quantiles, so a resample is two matrix products.
        edges = np.unique(
            np.quantile(np.concatenate([part[0] for part in parts]), np.linspace(0, 1, 2000), method="lower")
        )
        positives, negatives = (
            drawn
            @ np.array(
                [np.bincount(np.searchsorted(edges, part[0][part[side]]), minlength=len(edges)) for part in parts]
            )
            for side in (1, 2)
        )
        pairs = positives.sum(axis=1) * negatives.sum(axis=1)
        won = (positives * (np.cumsum(negatives, axis=1) - negatives / 2)).sum(axis=1)
        if pairs.any():
            found[name] = 100 * won[pairs > 0] / pairs[pairs > 0]
    return found


def interval(resamples: Values) -> list[float]:
    low, high = np.quantile(resamples, [0.025, 0.975]).tolist()
    return [low, high]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
