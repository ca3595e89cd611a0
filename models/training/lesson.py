"""What every kind of model is trained from, and the optimiser that the networks share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from models.device import tensor
from models.heads import file
from models.heads.layers import Weights
from models.heads.manifest import Manifest
from models.heads.steps import Steps
from models.missions.graph import Graph


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int
    learning_rate: float
    weight_decay: float


@dataclass(frozen=True, slots=True)
class Lesson:
    manifest: Manifest
    videos: Sequence[Steps]
    labels: Sequence[str]  # One for each video.
    graphs: Mapping[str, Graph]
    recipe: Recipe
    seed: int
    report: Callable[[float], None]

    def statistics(self) -> dict[str, Any]:
        means = np.array([video.looks.mean(axis=0) for video in self.videos])
        squares = np.mean([np.square(video.looks - means.mean(axis=0)).mean(axis=0) for video in self.videos], axis=0)
        # Shrunk towards the mean, so that a dimension that hardly varies is not blown up.
        return {"mean": means.mean(axis=0), "deviation": np.sqrt(squares + squares.mean() + 1e-12)}


def descend(lesson: Lesson, loss_at: Callable[[Weights, int], Any], size: int = 0) -> Weights:
    rng, recipe, weights = np.random.default_rng(lesson.seed), lesson.recipe, {}
    torch.manual_seed(lesson.seed)
    for name, shape in file.shapes(lesson.manifest, size).items():
        # A correction starts at zero, so training starts from the untrained detector.
        drawn = name.endswith(".w") and not (lesson.manifest.corrects and name == "out.w")
        start = rng.uniform(-1, 1, shape) * (3 / shape[-2]) ** 0.5 if drawn else np.zeros(shape)
        weights[name] = tensor(start.astype(np.float32)).requires_grad_()
    weights |= {name: tensor(each) for name, each in lesson.statistics().items()}
    trained = [each for each in weights.values() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
    # The last steps' noise is averaged away, except under a paper's own settings.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: 1 if lesson.manifest.paper else 1 - step / recipe.steps
    )
    for step in range(recipe.steps):
        lesson.report(step / recipe.steps)
        optimiser.zero_grad()
        loss_at(weights, step).backward()
        optimiser.step()
        schedule.step()
    return {name: each.detach().cpu().numpy() for name, each in weights.items()}
