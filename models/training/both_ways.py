"""Trains the forward-backward model: first its scene encoder, and then, with that frozen, both U-Nets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from models.arrays import Floats, Pixels
from models.device import tensor
from models.predictive import forward_backward, places
from models.predictive.eager import Eager, improve, pictures
from models.predictive.forward_backward import AHEAD, AHEAD_STRIDE_S, SEEN, STRIDE_S, WIDER, Rebuilt
from models.predictive.unet import Tensor
from models.training import footage
from models.training.footage import Take, pick

VAE_WEIGHT, KL_WEIGHT, PRESENT_SHARE = 0.1, 0.01, 0.7
SCENE_STEPS, VIEWS = 100, 8


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int
    batch: int
    rate: float


SMALL, PAPER = Recipe(3000, 24, 2e-3), Recipe(20_000, 16, 2e-4)


def fit(
    takes: Sequence[Take], paper: bool, steps: int, seed: int, report: Callable[[float], None], gamma: float = 1.0
) -> dict[str, Floats]:
    """Scenes are numbered in the order of `footage.grouped`."""
    recipe, size = (PAPER, forward_backward.PAPER) if paper else (SMALL, forward_backward.SMALL)
    rng, net, cameras = np.random.default_rng(seed), Eager({}), list(footage.grouped(takes, "scene").values())
    torch.manual_seed(seed)
    codes = tensor(np.eye(len(cameras), dtype=np.float32)[:, None])

    far = recipe.batch // 4  # The first samples of a batch have the strides of anticipation.

    def sample(take: Take, far: bool) -> Pixels:
        frames = footage.block(take, rng, AHEAD_STRIDE_S if far else STRIDE_S, SEEN, AHEAD)
        return footage.cropped(frames, SEEN, rng, size.crop * (WIDER if far else 1), size.side)

    def loss_at(step: int) -> Tensor:
        scenes = rng.integers(len(cameras), size=recipe.batch)
        drawn = (pick(cameras[scene], rng) for scene in scenes.tolist())
        real = pictures(np.array([sample(take, far=at < far) for at, take in enumerate(drawn)]))
        ahead, rebuilt = forward_backward.predict(net, real[:, :SEEN], codes[scenes], "forward", size, gamma)
        # The backward network learns from the true future and from the predicted one, by turns.
        future = ahead[:, 1:].detach() if step // AHEAD % 2 else real[:, SEEN + 1 :]
        shown, wanted = forward_backward.looking_back(1 + step % AHEAD)
        reversed_ = torch.cat([real[:, : SEEN + 1], future], 1)[:far, shown]
        back, rebuilt_back = forward_backward.predict(net, reversed_, codes[scenes[:far]], "backward", size, gamma)
        return (
            PRESENT_SHARE * _loss(ahead[:, 0], real[:, SEEN])
            + (1 - PRESENT_SHARE) * _loss(ahead[:, 1:], real[:, SEEN + 1 :])
            + _loss(back[:, 0], real[:far, wanted])
            + VAE_WEIGHT * sum(map(_vae_loss, [*rebuilt, *rebuilt_back]))
        )

    encoder = _scene_encoder(cameras, rng, min(steps, SCENE_STEPS + 5 * len(cameras)))
    loss_at(0)  # Makes the weights.
    optimiser = torch.optim.Adam(net.weights.values(), recipe.rate)
    for step in range(steps):
        report(step / steps)
        optimiser.param_groups[0]["lr"] = recipe.rate * min((step + 1) / 50, 1 - step / steps)
        improve(optimiser, loss_at(step))
    views = [[_background(each[view * len(each) // VIEWS]) for view in range(VIEWS)] for each in cameras]
    return net.arrays() | encoder.arrays() | {"views": np.array(views, np.float32)}


def _scene_encoder(cameras: Sequence[Sequence[Take]], rng: np.random.Generator, steps: int) -> Eager:
    net = Eager({})

    def loss() -> Tensor:
        scenes = rng.integers(len(cameras), size=32)
        drawn = (pick(cameras[scene], rng).frames for scene in scenes.tolist())
        sketches = tensor(np.array([places.sketch(each[rng.integers(len(each))])[None] for each in drawn]))
        logits = forward_backward.scene_logits(net, sketches, len(cameras))
        return torch.nn.functional.cross_entropy(logits, tensor(scenes))

    loss()
    optimiser = torch.optim.Adam(net.weights.values(), 2e-3)
    for _ in range(steps):
        improve(optimiser, loss())
    return net


def _background(take: Take) -> Floats:
    return places.sketch(np.median(take.frames[:: max(len(take.frames) // 9, 1)], axis=0).astype(np.uint8))


def _loss(predicted: Tensor, real: Tensor) -> Tensor:
    return (predicted - real).square().mean() + (predicted - real).abs().mean()


def _vae_loss(vae: Rebuilt) -> Tensor:
    divergence = (vae.mean.square() + vae.log_variance.exp() - 1 - vae.log_variance).mean() / 2
    return (vae.rebuilt - vae.maps.detach()).square().mean() + KL_WEIGHT * divergence
