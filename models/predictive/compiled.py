"""Runs a network on ONNX Runtime. The graph is always ours; a model file brings only the weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from models.arrays import Floats
from models.encoder import hardware
from models.onnx_graph import FUSED, GraphWriter
from models.predictive.unet import Activation, Tensor


class Compiled:
    """Threads may share one."""

    def __init__(self, network: Callable[..., Tensor], weights: Mapping[str, Floats], *ranks: int) -> None:
        """`network` takes a `Net` and an input for each of `ranks`."""
        writer, self._names = _Writer(weights), [f"input{index}" for index in range(len(ranks))]
        result = network(writer, *(_Value(writer, name) for name in self._names))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)
            for name, rank in zip(self._names, ranks, strict=True)
        ]
        model = writer.model(inputs, [helper.make_tensor_value_info(result.name, TensorProto.FLOAT, None)])
        self._session = hardware.open_session(model.SerializeToString(), threads=1, gpu=True)

    def __call__(self, *inputs: Floats) -> Floats:
        result: Floats = self._session.run(None, dict(zip(self._names, inputs, strict=True)))[0]
        return result


@dataclass(frozen=True, slots=True)
class _Value:
    writer: _Writer
    name: str

    def __add__(self, other: Any) -> _Value:
        return self.writer.apply("Add", self, other)

    def __sub__(self, other: Any) -> _Value:
        return self.writer.apply("Sub", self, other)

    def __mul__(self, other: Any) -> _Value:
        return self.writer.apply("Mul", self, other)


class _Writer(GraphWriter):
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        super().__init__()
        self._weights = weights

    def apply(self, kind: str, *inputs: Any, **attributes: Any) -> _Value:
        named = (each.name if isinstance(each, _Value) else np.asarray(each) for each in inputs)
        return _Value(self, self.op(kind, *named, **attributes))

    def conv(self, x: Tensor, name: str, width: int, size: int = 3, stride: int = 1, zero: bool = False) -> Tensor:
        kernel, bias = self._affine(name, width)
        return self.apply("Conv", x, kernel, bias, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4)

    def dense(self, x: Tensor, name: str, width: int) -> Tensor:
        matrix, bias = self._affine(name, width)
        return self.apply("MatMul", x, matrix.T) + bias

    def act(self, kind: Activation, x: Tensor) -> Tensor:
        return self.apply(kind.capitalize(), x, domain=FUSED if kind == "gelu" else "")

    def norm(self, x: Tensor, width: int) -> Tensor:
        return self.apply("LayerNormalization", x, np.ones(width))

    def join(self, *parts: Tensor) -> Tensor:
        return self.apply("Concat", *parts, axis=1)

    def channels(self, x: Tensor, start: int, stop: int) -> Tensor:
        return self.apply("Slice", x, [start], [stop], [1])

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.apply("Reshape", x, shape)

    def double(self, x: Tensor) -> Tensor:
        return self.apply("DepthToSpace", x, blocksize=2, mode="CRD")

    def sample(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return mean

    def _affine(self, name: str, width: int) -> tuple[Floats, Floats]:
        kernel, bias = self._weights[f"{name}.w"], self._weights[f"{name}.b"]
        if kernel.shape[:1] != (width,) or bias.shape != (width,):
            raise ValueError(f"{name} must have {width} outputs, and has {kernel.shape[:1]}")
        return kernel, bias
