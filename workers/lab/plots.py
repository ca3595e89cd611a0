"""An evaluation's two pictures: ROC curves, and scores."""

import io
import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from models import metrics
from models.datasets.labels import NORMAL
from workers.lab.evaluate import Outcome

MOST_VIDEOS, COLUMNS = 18, 3


def draw(outcome: Outcome, reference: Outcome | None) -> dict[str, bytes]:
    timed, pictures = metrics.is_timed(outcome.videos), {}
    figures = {"roc": _roc(outcome, reference, timed), "scores": _over_time(outcome) if timed else _by_label(outcome)}
    for name, figure in figures.items():
        caveat = ": the papers' protocol, which sees later frames" * (outcome.protocol == "paper")
        figure.suptitle(outcome.model + caveat, x=0.01, ha="left")
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(png := io.BytesIO(), format="png", dpi=120)
        pictures[name] = png.getvalue()
    return pictures


def _roc(outcome: Outcome, reference: Outcome | None, timed: bool) -> Figure:
    figure, labels = Figure(figsize=(8, 5.2), layout="constrained"), metrics.labels_of(outcome.videos)
    axes = figure.subplots()
    curves: list[tuple[str, Outcome, str | None, dict[str, Any]]] = [
        ("all incidents", outcome, None, {"color": "black", "linewidth": 2})
    ]
    curves += [(reference.model, reference, None, {"color": "0.5", "linestyle": "--"})] if reference else []
    curves += [(label, outcome, label, {"linewidth": 1}) for label in labels if len(labels) > 1]
    for name, whose, label, style in curves:
        truth, score = metrics.pooled(whose.videos, timed, label)
        if (auc := metrics.auc(truth, score)) is not None:
            axes.plot(*roc_curve(truth, score)[:2], label=f"{name}  {auc:.1f}", clip_on=False, **style)
    if axes.lines:
        figure.legend(loc="outside right center", frameon=False, title="AUC", alignment="left")
    axes.plot([0, 1], [0, 1], color="0.85", linewidth=1, zorder=0)
    unit = "frames" if timed else "videos"
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        xlabel=f"share of other {unit} flagged",
        ylabel=f"share of incident {unit} caught",
        aspect=1,
    )
    return figure


def _over_time(outcome: Outcome) -> Figure:
    """The videos that went worst, with their labelled spans shaded."""
    videos = [video for video in outcome.videos if video.row.spans or not video.anomalous]
    videos = sorted(videos, key=lambda video: -np.abs(video.truth - video.score).mean())[:MOST_VIDEOS]
    rows = math.ceil(len(videos) / COLUMNS)
    figure = Figure(figsize=(12, 0.7 + 1.55 * rows), layout="constrained")
    for place, video in enumerate(videos, 1):
        axes = figure.add_subplot(
            rows, COLUMNS, place, ylim=(0, 1.03), xlim=(0, max(video.t_s[-1], 0.1)), yticks=[0, 1]
        )
        for start_s, end_s in video.row.spans:
            axes.axvspan(start_s, end_s, color="mistyrose")
        axes.axhline(video.threshold, color="0.4", linestyle="--", linewidth=0.8)
        axes.plot(video.t_s, video.score, linewidth=1.2, drawstyle="steps-post")
        name = video.row.path.name.encode(errors="replace").decode()[-40:]
        axes.set_title(f"{name} ({video.row.label})", loc="left", fontsize=9, parse_math=False)
    figure.supxlabel(
        "Score over seconds, worst videos first. Shaded: labelled incidents. Dashed: the threshold.", fontsize=9
    )
    return figure


def _by_label(outcome: Outcome) -> Figure:
    labels, rng = [NORMAL, *metrics.labels_of(outcome.videos)], np.random.default_rng(0)
    figure = Figure(figsize=(9, 1.4 + 0.5 * len(labels)), layout="constrained")
    axes = figure.subplots()
    for place, label in enumerate(labels):
        peaks = [video.score.max() for video in outcome.videos if video.row.label == label]
        axes.scatter(peaks, place + rng.uniform(-0.25, 0.25, len(peaks)), s=16, alpha=0.7, clip_on=False)
    axes.axvline(outcome.videos[0].threshold, color="0.4", linestyle="--", linewidth=0.8)
    axes.set(xlim=(0, 1), xlabel="each video's highest score (dashed: the threshold)", ylim=(len(labels) - 0.5, -0.5))
    axes.set_yticks(range(len(labels)), labels)
    return figure
