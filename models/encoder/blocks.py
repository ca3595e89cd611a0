"""Writes SigLIP's transformer blocks as ONNX nodes, straight from their weights.

Tracing the PyTorch model and quantising the result gives one int8 scale per tensor, which a few huge
tokens ruin. Writing the graph lets every token have its own scale, which needs no calibration images.
"""

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from models.encoder.checkpoint import Precision
from models.onnx_graph import FUSED, GraphWriter

Affine = tuple[NDArray[np.float32], NDArray[np.float32]]
GELU_DIP = 0.17


def quantise(matrix: NDArray[np.float32], precision: Precision) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """(inputs, outputs) levels, and a scale for each output.

    x86 without VNNI adds neighbouring products in 16 bits. With `int8-paired`, no two neighbours sum to more than 128,
    so that cannot overflow, and less is lost than with seven bits for all.
    """
    peaks = np.abs(matrix).max(axis=1)
    if precision == "int8-paired":
        peaks = np.maximum(peaks, np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(axis=1))
    scales = np.maximum(peaks, 1e-12) / 127
    return np.round(matrix.T / scales).astype(np.int8), scales


class Blocks(GraphWriter):
    """Tensors are (tokens, width) unless a comment says otherwise."""

    def __init__(self, weights: dict[str, NDArray[np.float32]], precision: Precision, heads: int) -> None:
        super().__init__(np.float16 if precision == "fp16" else np.float32)
        self.weights, self.precision, self.heads = weights, precision, heads

    def as_real(self, x: str) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(self.real))

    def affine(self, name: str) -> Affine:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def block(self, x: str, name: str) -> str:
        normed = self.norm(x, f"{name}.layer_norm1")
        query, key, value = self.linears(normed, *(self.affine(f"{name}.self_attn.{part}_proj") for part in "qkv"))
        [attended] = self.linears(self.attend(query, key, value), self.affine(f"{name}.self_attn.out_proj"))
        x = self.op("Add", x, attended)
        return self.op("Add", x, self.mlp(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp"))

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.affine(name), epsilon=1e-6)

    def attend(self, query: str, key: str, value: str, bias: str = "") -> str:
        batched = [self.op("Unsqueeze", each, np.array([0])) for each in (query, key, value)]
        attended = self.op("MultiHeadAttention", *batched, "", "", bias, domain=FUSED, num_heads=self.heads)
        return self.op("Squeeze", attended, np.array([0]))

    def mlp(self, x: str, name: str) -> str:
        [x] = self.linears(x, self.affine(f"{name}.fc1"))
        [x] = self.linears(self.op("FastGelu", x, domain=FUSED), self.affine(f"{name}.fc2"), after_gelu=True)
        return x

    def linears(self, x: str, *layers: Affine, after_gelu: bool = False) -> list[str]:
        """Applies each (matrix, bias) to `x`, which is quantised once for all of them."""
        if self.precision in ("fp16", "fp32"):
            return [self.op("Add", self.op("MatMul", x, matrix.T), bias) for matrix, bias in layers]
        below = 16 if after_gelu else 128  # levels below zero: GELU is never far below
        peak = self.op("ReduceMax", x if after_gelu else self.op("Abs", x), np.array([1]))
        least = np.array(GELU_DIP / below if after_gelu else 1e-12)
        step = self.op("Max", self.op("Div", peak, np.array(255.0 - below)), least)  # (tokens, 1)
        steps = self.op("Squeeze", step, np.array([1]))
        middle = np.array(below, np.uint8)
        middles = self.op("Expand", middle, self.op("Shape", steps))
        levels = self.op("QuantizeLinear", x, steps, middles, axis=0)
        outputs = []
        for matrix, bias in layers:
            rounded, scales = quantise(matrix, self.precision)
            product = self.op("MatMulIntegerToFloat", levels, rounded, np.array(1.0), scales, middle, domain=FUSED)
            outputs.append(self.op("Add", self.op("Mul", product, step), bias))
        return outputs
