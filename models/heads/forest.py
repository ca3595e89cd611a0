"""The PCA and random forest of PV-VTT's Table II, as plain arrays. A leaf is a node that leads to itself."""

import numpy as np

from models.arrays import Floats
from models.heads import layers
from models.heads.layers import Shapes, Weights
from models.heads.manifest import Manifest

TREES, DEPTH, COMPONENTS = 100, 12, 32
SMOOTHING = 0.005


def shapes(manifest: Manifest, nodes: int) -> Shapes:
    return {
        "components": (manifest.width, COMPONENTS),
        "roots": (TREES,),
        "feature": (nodes,),
        "limit": (nodes,),
        "children": (nodes, 2),
        "shares": (nodes, 1 + len(manifest.classes)),
    }


def classify(weights: Weights, looks: Floats) -> Floats:
    reduced = layers.standardise(weights, looks) @ weights["components"]
    nodes, each = np.tile(weights["roots"], (len(looks), 1)), np.arange(len(looks))[:, None]
    for _ in range(DEPTH):
        nodes = weights["children"][
            nodes, (reduced[each, weights["feature"][nodes]] > weights["limit"][nodes]).astype(int)
        ]
    return np.asarray(np.log(weights["shares"][nodes].mean(axis=1) + SMOOTHING), np.float32)
