"""Trains any kind of model, and calibrates it on videos that it was not fitted on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from models import metrics
from models.datasets.features import Features
from models.datasets.labels import ANOMALY, NORMAL
from models.datasets.tables import DatasetError
from models.heads.file import HeadFile
from models.heads.head import Head
from models.heads.manifest import Kind, Manifest
from models.missions.graph import Graph
from models.training import magnitude, trees, weak
from models.training.lesson import Lesson, Recipe

FITS = {"missiongnn": weak.fit, "mlp": weak.fit, "pca_rf": trees.fit, "rtfm": magnitude.fit}
SMALL = {"missiongnn": Recipe(200, 1e-3, 0.1), "rtfm": Recipe(300, 1e-3, 0.1)}
PAPER = {"missiongnn": Recipe(3000, 1e-5, 1.0), "rtfm": Recipe(15000, 1e-3, 0.005)}
PLAIN = Recipe(500, 1e-3, 0.1)
FOLDS, LEAST_VIDEOS, LEAST_FOR_TRUST = 4, 2, 8
FLAGGED_SHARE, MOST_LOWERING, MOST_RAISING = 0.05, 3.0, 0.5
TRUST_BETWEEN = (0.6, 0.9)  # The chance that the correction helps, from which it starts to count and counts in full.


def fit(
    kind: Kind,
    videos: Sequence[Features],
    labels: Sequence[str],
    graphs: Mapping[str, Graph],
    *,
    paper: bool,
    steps: int | None,
    seed: int,
    report: Callable[[float], None],
) -> HeadFile:
    """`graphs` are those of the missions that it is to score."""
    manifest, normal = _manifest(kind, videos, labels, graphs, paper), np.array(labels) == NORMAL
    recipe = (PAPER if paper else SMALL).get(kind, PLAIN)
    recipe = replace(recipe, steps=steps or recipe.steps)
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), np.array(labels)))
    fold_of = np.argsort(order) % FOLDS
    # A correction is quick to fit and must prove itself, so every video is held out once.
    folds = [fold for fold in range(FOLDS) if (normal & (fold_of == fold)).any() or manifest.corrects]
    folds = folds if manifest.corrects else folds[:1]

    def fitted(chosen: np.ndarray, turn: int) -> HeadFile:
        steps, taught = [videos[index].steps for index in chosen], [labels[index] for index in chosen]
        lesson = Lesson(
            manifest, steps, taught, graphs, recipe, seed, lambda done: report((turn + done) / (len(folds) + 1))
        )
        return HeadFile(manifest, FITS[kind](lesson))

    held_out = {}
    for turn, fold in enumerate(folds):
        head = Head(fitted(np.flatnonzero(fold_of != fold), turn), graphs)
        for index in np.flatnonzero(fold_of == fold).tolist():
            held_out[index] = _peaks(head, videos[index])
    about = {"videos": len(videos), "seed": seed, "steps": recipe.steps}
    calibration = _calibration(manifest, normal[list(held_out)], *np.array(list(held_out.values())).T)
    weights = fitted(np.arange(len(videos)), len(folds)).weights
    return HeadFile(Manifest.model_validate(manifest.model_dump() | calibration | {"training": about}), weights)


def _manifest(
    kind: Kind, videos: Sequence[Features], labels: Sequence[str], graphs: Mapping[str, Graph], paper: bool
) -> Manifest:
    normals = labels.count(NORMAL)
    if min(normals, len(labels) - normals) < LEAST_VIDEOS:
        raise DatasetError(
            f"Training needs {LEAST_VIDEOS} normal and {LEAST_VIDEOS} other train rows, "
            f"and there are {normals} and {len(labels) - normals}."
        )
    ours = bool(videos[0].steps.missions)
    corrects = ours and kind == "missiongnn" and not paper
    # With our features a model can be used, and an event needs a mission's name.
    classes = {
        ANOMALY if kind == "rtfm" or (ours and label not in graphs) else label for label in labels if label != NORMAL
    }
    return Manifest(
        kind=kind,
        encoder=videos[0].encoder,
        width=videos[0].steps.looks.shape[1],
        missions=list(graphs),
        classes=list(graphs) if corrects and ANOMALY in classes else sorted(classes),
        paper=paper,
        corrects=corrects,
    )


def _peaks(head: Head, video: Features) -> tuple[float, float, float]:
    """The video's highest logit: trained, of the taught classes alone, and untrained."""
    logits = {name: float(each.max()) for name, each in head.logits_of(video.steps).items()}
    taught = [logits[name] for name in head.manifest.classes] if head.manifest.corrects else logits.values()
    return max(logits.values()), max(taught), float(video.steps.logits[..., 0].max(initial=-np.inf))


def _calibration(
    manifest: Manifest, normal: np.ndarray, trained: np.ndarray, taught: np.ndarray, untrained: np.ndarray
) -> dict[str, object]:
    """The offset leaves as many held-out normal videos flagged as the untrained detector does, or one in twenty."""
    share = max(FLAGGED_SHARE, float((untrained[normal] >= 0).mean()) if manifest.corrects else 0)
    level = float(np.quantile(taught[normal], 1 - share))
    if not normal.all():  # Where most incidents lie well above that, half of the room is kept as a margin.
        level += max(float(np.quantile(taught[~normal], 0.25)) - level, 0) / 2
    offset, strength = -level, 1.0
    if manifest.corrects:
        offset = min(max(offset, -MOST_LOWERING), MOST_RAISING)
        draws = np.random.default_rng(0).integers(len(normal), size=(500, len(normal)))
        helps = np.mean(
            [(metrics.auc(~normal[i], trained[i]) or 0) > (metrics.auc(~normal[i], untrained[i]) or 0) for i in draws]
        )
        enough = min(normal.sum(), (~normal).sum()) >= LEAST_FOR_TRUST
        strength = float(np.interp(helps, TRUST_BETWEEN, (0, 1))) if enough else 0.0
    held_out = {"held_out_video_auc": metrics.auc(~normal, trained)}
    if np.isfinite(untrained).all():
        held_out["untrained_video_auc"] = metrics.auc(~normal, untrained)
    return {"offset": offset, "strength": strength, "metrics": held_out}
