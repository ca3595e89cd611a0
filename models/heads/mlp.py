"""The MLP of PV-VTT's Table II: one look in, a class out."""

from models.heads import layers
from models.heads.layers import Array, Shapes, Weights, dense
from models.heads.manifest import Manifest

HIDDEN = 128


def shapes(manifest: Manifest) -> Shapes:
    return layers.dense_shapes(hidden=(manifest.width, HIDDEN), out=(HIDDEN, 1 + len(manifest.classes)))


def classify(weights: Weights, looks: Array) -> Array:
    return dense(weights, "out", layers.relu(dense(weights, "hidden", layers.standardise(weights, looks))))
