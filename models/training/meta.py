"""Trains SA²D: first a plain predictor, then meta-learning over scenarios and their cameras (MSAD, appendix D)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_msssim import ms_ssim
from torch.nn.functional import softplus

from models.arrays import Floats, Pixels
from models.predictive import sa2d, unet
from models.predictive.eager import Eager, improve, pictures
from models.predictive.unet import Levels, Tensor
from models.training import footage
from models.training.footage import Take, pick

WAYS = 7  # N: the scenarios in an episode.
META_SHARE, INNER_STEPS, ADAPTING_STEPS = 0.03, 1, 100
INNER_RATE, META_RATE, ADVERSARIAL_WEIGHT = 1e-3, 1e-4, 0.005
MOST_ADAPTED = 40_000  # Larger layers stay shared, so that what a camera keeps is small.
CRITIC = Levels((16, 32, 32), (0, 0, 0))


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int
    batch: int
    side: int
    rate: float


SMALL, PAPER = Recipe(1200, 16, 64, 2e-3), Recipe(20_000, 16, 224, 2e-4)


def fit(
    takes: Sequence[Take], paper: bool, steps: int, seed: int, report: Callable[[float], None]
) -> dict[str, Floats]:
    recipe, rng, net, critic = PAPER if paper else SMALL, np.random.default_rng(seed), Eager({}), Eager({})
    torch.manual_seed(seed)
    scenarios = [list(footage.grouped(each, "scene").values()) for each in footage.grouped(takes, "scenario").values()]

    def draw(camera: Sequence[Take]) -> Pixels:
        return footage.block(pick(camera, rng), rng, sa2d.STRIDE_S, sa2d.SEEN)

    _judge(critic, _predict(net, _batch([draw(takes)], rng, recipe.side), paper))  # Makes the weights.
    optimiser = torch.optim.Adam(net.weights.values(), recipe.rate)
    critic_optimiser = torch.optim.Adam(critic.weights.values(), recipe.rate / 10)
    for step in range(steps):
        report(0.7 * step / steps)
        optimiser.param_groups[0]["lr"] = recipe.rate * min((step + 1) / 50, 1 - step / steps)
        batch = _batch([draw(pick(pick(scenarios, rng), rng)) for _ in range(recipe.batch)], rng, recipe.side)
        predicted, real = _predict(net, batch, paper), batch[:, -1:]
        fooling = softplus(-_judge(critic, predicted)).mean()
        improve(optimiser, _loss(predicted, real) + ADVERSARIAL_WEIGHT * fooling)
        mistakes = softplus(_judge(critic, predicted.detach())) + softplus(-_judge(critic, real))
        improve(critic_optimiser, mistakes.mean())

    # Equation 3, to first order: each task's gradient is taken at its adapted weights.
    optimiser, episodes = torch.optim.Adam(net.weights.values(), META_RATE), max(1, round(META_SHARE * steps))
    for episode in range(episodes):
        report(0.7 + 0.3 * episode / episodes)
        optimiser.zero_grad()
        for scenario in rng.permutation(len(scenarios))[:WAYS]:
            camera = pick(scenarios[scenario], rng)
            learner = _adapted(net.weights, [draw(camera) for _ in range(sa2d.SHOTS)], paper, rng, INNER_STEPS)
            batch = _batch([draw(camera) for _ in range(sa2d.SHOTS)], rng, recipe.side)
            loss = _loss(_predict(learner, batch, paper), batch[:, -1:])  # Equation 2
            gradients = torch.autograd.grad(loss, list(learner.weights.values()))
            for weight, gradient in zip(net.weights.values(), gradients, strict=True):
                weight.grad = gradient if weight.grad is None else weight.grad + gradient
        optimiser.step()
    return net.arrays()


def adapt(weights: Mapping[str, Floats], samples: Sequence[Pixels], paper: bool) -> dict[str, Floats]:
    """A camera's own weights, from its K samples of (SEEN + 1, 240, 320)."""
    own = _adapted(weights, samples, paper, np.random.default_rng(0), ADAPTING_STEPS).arrays()
    return {name: each for name, each in own.items() if each.size <= MOST_ADAPTED}


def _adapted(
    weights: Mapping[str, Any], samples: Sequence[Pixels], paper: bool, rng: np.random.Generator, steps: int
) -> Eager:
    """Equation 1."""
    net = Eager(weights)
    optimiser = torch.optim.Adam([each for each in net.weights.values() if each.numel() <= MOST_ADAPTED], INNER_RATE)
    for _ in range(steps):
        batch = _batch(samples, rng, SMALL.side)
        improve(optimiser, _loss(_predict(net, batch, paper), batch[:, -1:]))
    return net


def _batch(blocks: Sequence[Pixels], rng: np.random.Generator, side: int) -> Tensor:
    return pictures(np.array([footage.cropped(each, sa2d.SEEN, rng, side, side) for each in blocks]))


def _predict(net: Eager, batch: Tensor, paper: bool) -> Tensor:
    return sa2d.predict(net, batch[:, :-1], paper=paper)


def _judge(critic: Eager, frames: Tensor) -> Tensor:
    return critic.conv(unet.encode(critic, "critic", frames - 0.5, CRITIC)[-1], "critic.out", 1)


def _loss(predicted: Tensor, real: Tensor) -> Tensor:
    """L1, MS-SSIM and the gradient difference."""
    window = 11 if real.shape[-1] > 160 else 3  # It must fit the smallest of five scales.
    edges = sum((predicted.diff(dim=axis).abs() - real.diff(dim=axis).abs()).abs().mean() for axis in (2, 3))
    return (predicted - real).abs().mean() + 1 - ms_ssim(predicted, real, data_range=1, win_size=window) + edges
