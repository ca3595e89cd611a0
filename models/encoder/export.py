"""Writes SigLIP's two towers as ONNX graphs."""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from models.encoder.blocks import Blocks
from models.encoder.checkpoint import Checkpoint, Precision


def text_graph(checkpoint: Checkpoint) -> onnx.ModelProto:
    """It takes a sentence's `tokens` (length, width), and gives its `vector` (1, width)."""
    tower = Blocks(_weights(checkpoint, "text_model."), "fp32", checkpoint.text.heads)
    positions = tower.weights["embeddings.position_embedding.weight"]
    x = tower.op("Add", "tokens", positions)
    for layer in range(checkpoint.text.layers):
        x = tower.block(x, f"encoder.layers.{layer}")
    last = tower.norm(tower.op("Gather", x, np.array([-1])), "final_layer_norm")
    tower.op("Identity", *tower.linears(last, tower.affine("head")), output="vector")
    tensor = helper.make_tensor_value_info
    return tower.model(
        [tensor("tokens", TensorProto.FLOAT, positions.shape)], [tensor("vector", TensorProto.FLOAT, None)]
    )


def image_graph(checkpoint: Checkpoint, precision: Precision) -> onnx.ModelProto:
    """It encodes some `patches` (n, patch × patch × 3) of RGB bytes, at `places` (n,) among the tokens.

    They attend to the other tokens through the keys and values `kept_0`, `kept_1`... (tokens, width), and their own
    come out as `fresh_0`, `fresh_1`... (n, width). With every place given, this is SigLIP itself.

    `focus` (views, tokens) is added to the pooling head's attention, for `vectors` (views, width): a row of zeros
    gives SigLIP's own vector, and any other row a vector of one part of the picture, almost for free.
    """
    # Rounding in the first block is what spoils flat, dark frames (cosine 0.97), so it stays in floats.
    tower = _ImageTower(
        _weights(checkpoint, "vision_model."), "fp16" if precision == "fp16" else "fp32", checkpoint.image.heads
    )
    tokens = tower.block(tower.patches(), "encoder.layers.0")
    tower.precision = precision
    for layer in range(1, checkpoint.image.layers):
        tokens = tower.block(tokens, f"encoder.layers.{layer}")
    return tower.finish(tower.pool(tokens))


def _weights(checkpoint: Checkpoint, tower: str) -> dict[str, NDArray[np.float32]]:
    with safe_open(checkpoint.weights, "np") as file:
        return {
            name.removeprefix(tower): file.get_tensor(name).astype(np.float32)
            for name in file.keys()  # noqa: SIM118 (not a dict)
            if name.startswith(tower) and "token_embedding" not in name  # It is huge, and is read a row at a time.
        }


class _ImageTower(Blocks):
    kept = 0  # How many tensors of keys and values it has asked for.

    def patches(self) -> str:
        kernel, bias = self.affine("embeddings.patch_embedding")  # (width, 3, patch, patch)
        matrix = kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel))
        x = self.op("Sub", self.op("Div", self.as_real("patches"), np.array(127.5)), np.array(1.0))
        positions = self.op("Gather", bias + self.weights["embeddings.position_embedding.weight"], "places")
        return self.op("Add", self.op("MatMul", x, matrix), positions)

    def pool(self, x: str) -> str:
        matrices = np.split(self.weights["head.attention.in_proj_weight"], 3)
        biases = np.split(self.weights["head.attention.in_proj_bias"], 3)
        views = self.op("Concat", self.op("Shape", "focus", end=1), np.array([1]), axis=0)
        query = self.op("Expand", self.weights["head.probe"][0] @ matrices[0].T + biases[0], views)
        focus = self.op("Unsqueeze", self.as_real("focus"), np.array([0, 1]))
        key, value = self.linears(self.norm(x, "post_layernorm"), *zip(matrices[1:], biases[1:], strict=True))
        [x] = self.linears(self.attend(query, key, value, focus), self.affine("head.attention.out_proj"))
        return self.op("Add", x, self.mlp(self.norm(x, "head.layernorm"), "head.mlp"))

    def attend(self, query: str, key: str, value: str, bias: str = "") -> str:
        return super().attend(query, self.among(key), self.among(value), bias)

    def among(self, fresh: str) -> str:
        """These tokens' keys or values, put among the kept ones of all others."""
        index, self.kept = self.kept, self.kept + 1
        half = self.op("Cast", fresh, output=f"fresh_{index}", to=TensorProto.FLOAT16)
        return self.as_real(self.op("ScatterND", f"kept_{index}", self.op("Unsqueeze", "places", np.array([1])), half))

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
