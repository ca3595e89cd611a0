"""The NWPU Campus paper's networks: forward and backward U-Nets with scene-conditioned VAEs, and the scene encoder."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.predictive import unet
from models.predictive.unet import Levels, Net, Tensor

SEEN, AHEAD = 8, 6  # The forward network predicts the present frame, and AHEAD more.
# To anticipate, the same network takes longer strides over a wider crop, so that things seem to move as fast.
STRIDE_S, AHEAD_STRIDE_S, WIDER = 0.2, 0.5, 2
HORIZONS = [f"{AHEAD_STRIDE_S * step:.1f}" for step in range(1, AHEAD + 1)]
LATENT, CHANGE_GAIN = 2, 4.0
SCENE_LEVELS, SCENE_FEATURES = Levels((8, 16, 16), (0, 0, 0)), 16 * 8 * 10


@dataclass(frozen=True, slots=True)
class Size:
    crop: int  # Pixels of the 320×240 picture.
    side: int  # What a crop is resized to.
    levels: Levels
    varied: tuple[int, int]  # The two levels that have a VAE.
    hidden: int


SMALL = Size(32, 32, Levels((32, 48, 64), (0, 1, 1)), (0, 1), 32)
PAPER = Size(64, 256, Levels((64, 64, 128, 256, 512), (0, 3, 4, 6, 3)), (1, 2), 256)  # ResNet-34


@dataclass(frozen=True, slots=True)
class Rebuilt:
    """What a VAE's loss needs."""

    maps: Tensor
    rebuilt: Tensor
    mean: Tensor
    log_variance: Tensor


def predict(
    net: Net, seen: Tensor, code: Tensor, way: Literal["forward", "backward"], size: Size, gamma: float
) -> tuple[Tensor, list[Rebuilt]]:
    """`seen` is (batch, SEEN, side, side), nearest last, and `code` the one-hot scene: (batch, 1, scenes)."""
    last, rebuilt = net.channels(seen, SEEN - 1, SEEN), []
    changes = net.channels(seen, 1, SEEN) - net.channels(seen, 0, SEEN - 1)
    found = unet.encode(net, way, net.join(last - 0.5, changes * CHANGE_GAIN), size.levels)
    for level in size.varied if gamma else ():
        width, side = size.levels.widths[level], size.side >> level + 1
        maps = net.reshape(found[level], -1, width, side * side)
        rebuilt.append(_vae(net, f"{way}.vae{level}", maps, code, (width, side * side), size.hidden))
        found[level] = found[level] + net.reshape(rebuilt[-1].rebuilt, -1, width, side, side) * float(gamma)
    return last + unet.decode(net, way, found, size.levels, 1 + AHEAD if way == "forward" else 1), rebuilt


def scene_logits(net: Net, picture: Tensor, scenes: int) -> Tensor:
    """From (batch, 1, 60, 80) to (batch, scenes)."""
    features = unet.encode(net, "scene", picture, SCENE_LEVELS)[-1]
    return net.dense(net.reshape(features, -1, SCENE_FEATURES), "scene.out", scenes)


def looking_back(steps: int) -> tuple[np.ndarray, int]:
    """Among the seen frames, the present one and the future: the backward network's input, and what it rebuilds."""
    return np.arange(SEEN + steps, steps, -1), steps


def _vae(net: Net, name: str, maps: Tensor, code: Tensor, shape: tuple[int, int], hidden: int) -> Rebuilt:
    """Each channel's map is an instance of its own. Unlike in the paper, the code may mean something else to each."""
    channels, area = shape

    def conditioned(x: Tensor, part: str) -> Tensor:
        scene = net.reshape(net.dense(code, f"{name}.{part}.scene", channels * hidden), -1, channels, hidden)
        summed = net.dense(x, f"{name}.{part}", hidden) + scene
        return net.act("gelu", net.norm(summed, hidden))

    inner = conditioned(maps, "encode")
    mean, log_variance = net.dense(inner, f"{name}.mean", LATENT), net.dense(inner, f"{name}.variance", LATENT)
    rebuilt = net.dense(conditioned(net.sample(mean, log_variance), "decode"), f"{name}.out", area)
    return Rebuilt(maps, rebuilt, mean, log_variance)
