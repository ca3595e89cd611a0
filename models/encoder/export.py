"""Writes SigLIP's image tower as an ONNX graph, straight from its weights.

Tracing the PyTorch model and quantising the result gives one int8 scale per tensor, which a few huge
tokens ruin. Writing the graph lets every token have its own scale, which needs no calibration images.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from models.encoder.checkpoint import Checkpoint, Precision
from models.onnx_graph import FUSED, GraphWriter

Affine = tuple[NDArray[np.float32], NDArray[np.float32]]
GELU_DIP = 0.17


def export(checkpoint: Checkpoint, precision: Precision, path: Path) -> None:
    """The graph encodes some `patches` (n, patch × patch × 3) of RGB bytes, at `places` (n,) among the tokens.

    They attend to the other tokens through the keys and values `kept_0`, `kept_1`... (tokens, width), and their own
    come out as `fresh_0`, `fresh_1`... (n, width). With every place given, this is SigLIP itself.

    `focus` (views, tokens) is added to the pooling head's attention, for `vectors` (views, width): a row of zeros
    gives SigLIP's own vector, and any other row a vector of one part of the picture, almost for free.
    """
    with safe_open(checkpoint.weights, "np") as file:
        weights = {
            name.removeprefix("vision_model."): file.get_tensor(name).astype(np.float32)
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if name.startswith("vision_model.")
        }
    # Rounding in the first block is what spoils flat, dark frames (cosine 0.97), so it stays in floats.
    tower = _Tower(weights, "fp16" if precision == "fp16" else "fp32", checkpoint.heads)
    tokens = tower.block(tower.patches(), "encoder.layers.0")
    tower.precision = precision
    for layer in range(1, checkpoint.layers):
        tokens = tower.block(tokens, f"encoder.layers.{layer}")
    onnx.save(tower.finish(tower.pool(tokens)), path)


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


class _Tower(GraphWriter):
    """Tensors are (tokens, width) unless a comment says otherwise."""

    def __init__(self, weights: dict[str, NDArray[np.float32]], precision: Precision, heads: int) -> None:
        super().__init__(np.float16 if precision == "fp16" else np.float32)
        self.weights, self.precision, self.heads, self.kept = weights, precision, heads, 0

    def as_real(self, x: str) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(self.real))

    def affine(self, name: str) -> Affine:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def patches(self) -> str:
        kernel, bias = self.affine("embeddings.patch_embedding")  # (width, 3, patch, patch)
        matrix = kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel))
        x = self.op("Sub", self.op("Div", self.as_real("patches"), np.array(127.5)), np.array(1.0))
        positions = self.op("Gather", bias + self.weights["embeddings.position_embedding.weight"], "places")
        return self.op("Add", self.op("MatMul", x, matrix), positions)

    def block(self, x: str, name: str) -> str:
        normed = self.norm(x, f"{name}.layer_norm1")
        query, key, value = self.linears(normed, *(self.affine(f"{name}.self_attn.{part}_proj") for part in "qkv"))
        [attended] = self.linears(self.attend(query, key, value), self.affine(f"{name}.self_attn.out_proj"))
        x = self.op("Add", x, attended)
        return self.op("Add", x, self.mlp(self.norm(x, f"{name}.layer_norm2"), f"{name}.mlp"))

    def pool(self, x: str) -> str:
        matrices = np.split(self.weights["head.attention.in_proj_weight"], 3)
        biases = np.split(self.weights["head.attention.in_proj_bias"], 3)
        views = self.op("Concat", self.op("Shape", "focus", end=1), np.array([1]), axis=0)
        query = self.op("Expand", self.weights["head.probe"][0] @ matrices[0].T + biases[0], views)
        focus = self.op("Unsqueeze", self.as_real("focus"), np.array([0, 1]))
        key, value = self.linears(self.norm(x, "post_layernorm"), *zip(matrices[1:], biases[1:], strict=True))
        [x] = self.linears(self.attend(query, key, value, focus), self.affine("head.attention.out_proj"))
        return self.op("Add", x, self.mlp(self.norm(x, "head.layernorm"), "head.mlp"))

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.affine(name), epsilon=1e-6)

    def attend(self, query: str, key: str, value: str, bias: str = "") -> str:
        batched = [self.op("Unsqueeze", each, np.array([0])) for each in (query, self.among(key), self.among(value))]
        attended = self.op("MultiHeadAttention", *batched, "", "", bias, domain=FUSED, num_heads=self.heads)
        return self.op("Squeeze", attended, np.array([0]))

    def among(self, fresh: str) -> str:
        """These tokens' keys or values, put among the kept ones of all others."""
        index, self.kept = self.kept, self.kept + 1
        half = self.op("Cast", fresh, output=f"fresh_{index}", to=TensorProto.FLOAT16)
        return self.as_real(self.op("ScatterND", f"kept_{index}", self.op("Unsqueeze", "places", np.array([1])), half))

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

    def finish(self, vector: str) -> onnx.ModelProto:
        self.op("Cast", vector, output="vectors", to=TensorProto.FLOAT)
        tokens, width = self.weights["embeddings.position_embedding.weight"].shape
        tensor, each_kept = helper.make_tensor_value_info, range(self.kept)
        inputs = [
            tensor("patches", TensorProto.UINT8, ["n", None]),
            tensor("places", TensorProto.INT64, ["n"]),
            tensor("focus", TensorProto.FLOAT, ["views", tokens]),
            *(tensor(f"kept_{index}", TensorProto.FLOAT16, [tokens, width]) for index in each_kept),
        ]
        outputs = [
            tensor("vectors", TensorProto.FLOAT, ["views", width]),
            *(tensor(f"fresh_{index}", TensorProto.FLOAT16, ["n", width]) for index in each_kept),
        ]
        return self.model(inputs, outputs)
