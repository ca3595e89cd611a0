"""Runs a network in PyTorch, on a plain dictionary of weights. A weight that is missing is made."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional

from models.arrays import Floats, Pixels
from models.device import tensor
from models.predictive.unet import Activation, Tensor


def pictures(pixels: Pixels) -> Tensor:
    return tensor(pixels).float() / 255


def improve(optimiser: Any, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1)
    optimiser.step()


class Eager:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.weights = {name: tensor(each).detach().clone().requires_grad_() for name, each in weights.items()}

    def arrays(self) -> dict[str, Floats]:
        return {name: each.detach().cpu().numpy() for name, each in self.weights.items()}

    def conv(self, x: Tensor, name: str, width: int, size: int = 3, stride: int = 1, zero: bool = False) -> Tensor:
        kernel, bias = self._affine(name, (width, x.shape[1], size, size), zero)
        return functional.conv2d(x.contiguous(memory_format=torch.channels_last), kernel, bias, stride, size // 2)

    def dense(self, x: Tensor, name: str, width: int) -> Tensor:
        return functional.linear(x, *self._affine(name, (width, x.shape[-1]), zero=False))

    def act(self, kind: Activation, x: Tensor) -> Tensor:
        return getattr(functional, kind)(x)

    def norm(self, x: Tensor, width: int) -> Tensor:
        return functional.layer_norm(x, (width,))

    def join(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, 1)

    def channels(self, x: Tensor, start: int, stop: int) -> Tensor:
        return x[:, start:stop]

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(shape)

    def double(self, x: Tensor) -> Tensor:
        return functional.pixel_shuffle(x, 2)

    def sample(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return mean + torch.randn_like(mean) * (log_variance / 2).exp() if torch.is_grad_enabled() else mean

    def _affine(self, name: str, shape: tuple[int, ...], zero: bool) -> tuple[Tensor, Tensor]:
        if f"{name}.w" not in self.weights:
            kernel = torch.randn(shape) * (0 if zero else math.sqrt(1.5 / math.prod(shape[1:])))
            self.weights[f"{name}.w"] = tensor(kernel).requires_grad_()
            self.weights[f"{name}.b"] = tensor(torch.zeros(shape[0])).requires_grad_()
        return self.weights[f"{name}.w"], self.weights[f"{name}.b"]
