"""Fits `pca_rf` with scikit-learn, and keeps only its arrays. Every look takes its video's label."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

from models.datasets.labels import ANOMALY, NORMAL
from models.heads import forest, layers
from models.heads.layers import Weights
from models.training.lesson import Lesson

MOST_LOOKS = 64  # Of each video.


def fit(lesson: Lesson) -> Weights:
    columns, weights = [NORMAL, *lesson.manifest.classes], lesson.statistics()
    parts = [video.looks[:: -(-len(video.looks) // MOST_LOOKS)] for video in lesson.videos]
    counts, looks = [len(part) for part in parts], layers.standardise(weights, np.concatenate(parts))
    targets = np.repeat([columns.index(label if label in columns else ANOMALY) for label in lesson.labels], counts)
    found = PCA(min(forest.COMPONENTS, *looks.shape), random_state=lesson.seed).fit(looks).components_.T
    weights["components"] = np.pad(found, ((0, 0), (0, forest.COMPONENTS - found.shape[1])))
    lesson.report(0.2)
    fitted = RandomForestClassifier(forest.TREES, max_depth=forest.DEPTH, n_jobs=-1, random_state=lesson.seed)
    fitted.fit(looks @ weights["components"], targets, 1 / np.repeat(counts, counts))

    trees = [each.tree_ for each in fitted.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    children = np.concatenate([np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees])
    children = np.where(children < 0, np.arange(sizes.sum())[:, None], children + np.repeat(roots, sizes)[:, None])
    shares = np.zeros((sizes.sum(), len(columns)))
    shares[:, fitted.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    indices = {
        "roots": roots,
        "children": children,
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0),
    }
    weights |= {"limit": np.concatenate([tree.threshold for tree in trees]), "shares": shares}
    return {
        name: each.astype(np.int32 if name in indices else np.float32) for name, each in (weights | indices).items()
    }
