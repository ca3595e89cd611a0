"""Layers that run on NumPy and PyTorch arrays alike, so that PyTorch trains the very network that NumPy runs."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

Array = Any  # A NumPy array or a PyTorch tensor.
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def dense_shapes(**sizes: tuple[int, ...]) -> Shapes:
    """Each is (..., inputs, outputs)."""
    biases = {f"{name}.b": (*size[:-2], *(1,) * (len(size) > 2), size[-1]) for name, size in sizes.items()}
    return {f"{name}.w": size for name, size in sizes.items()} | biases


def dense(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[f"{name}.w"] + weights[f"{name}.b"]


def relu(x: Array) -> Array:
    return x.clip(min=0)


def elu(x: Array) -> Array:
    return relu(x) + library(x).expm1(x.clip(max=0))


def normalise(x: Array) -> Array:
    x = x - x.mean(axis=-1, keepdims=True)
    return x / ((x * x).mean(axis=-1, keepdims=True) + 1e-5) ** 0.5


def softmax(x: Array) -> Array:
    xp = library(x)
    x = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return x / x.sum(axis=-1, keepdims=True)


def standardise(weights: Weights, looks: Array) -> Array:
    return (looks - weights["mean"]) / weights["deviation"]
