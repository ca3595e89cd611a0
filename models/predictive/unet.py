"""The U-Net of both predictive detectors, in operations that PyTorch trains and ONNX Runtime runs.

Pictures are (batch, channels, height, width). There is no batch normalisation, whose statistics would belong to the
training cameras. Residual branches start at zero instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Tensor = Any  # It can be added, subtracted and multiplied.
Activation = Literal["relu", "gelu", "sigmoid", "tanh"]


class Net(Protocol):
    """Layers find their weights by name. `zero` ones start at zero."""

    def conv(self, x: Tensor, name: str, width: int, size: int = 3, stride: int = 1, zero: bool = False) -> Tensor: ...
    def dense(self, x: Tensor, name: str, width: int) -> Tensor: ...
    def act(self, kind: Activation, x: Tensor) -> Tensor: ...
    def norm(self, x: Tensor, width: int) -> Tensor: ...
    def join(self, *parts: Tensor) -> Tensor: ...
    def channels(self, x: Tensor, start: int, stop: int) -> Tensor: ...
    def reshape(self, x: Tensor, *shape: int) -> Tensor: ...
    def double(self, x: Tensor) -> Tensor:
        """Four channels become one, twice as wide and high. After a convolution, that is a transposed one."""

    def sample(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        """A draw while training, and otherwise the mean."""


@dataclass(frozen=True, slots=True)
class Levels:
    """Each level halves the picture, and then has some residual blocks."""

    widths: tuple[int, ...]
    blocks: tuple[int, ...]


def encode(net: Net, name: str, x: Tensor, levels: Levels) -> list[Tensor]:
    found = []
    for level, (width, blocks) in enumerate(zip(levels.widths, levels.blocks, strict=True)):
        x = net.act("relu", net.conv(x, f"{name}.down{level}", width, stride=2))
        for block in range(blocks):
            inner = net.act("relu", net.conv(x, f"{name}.down{level}.{block}a", width))
            x = net.act("relu", x + net.conv(inner, f"{name}.down{level}.{block}b", width, zero=True))
        found.append(x)
    return found


def decode(net: Net, name: str, found: Sequence[Tensor], levels: Levels, frames: int) -> Tensor:
    """How each of `frames` differs from the last one seen."""
    x = found[-1]
    for level in reversed(range(len(found) - 1)):
        width = levels.widths[level]
        larger = net.act("relu", net.double(net.conv(x, f"{name}.up{level}", 4 * width, size=1)))
        x = net.act("relu", net.conv(net.join(larger, found[level]), f"{name}.merge{level}", width))
    return net.double(net.conv(x, f"{name}.out", 4 * frames, zero=True))
