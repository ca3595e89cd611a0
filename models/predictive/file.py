"""A predictive detector's file."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat

from models.container import About, Container

PredictorKind = Literal["sa2d", "forward_backward"]


class PredictorManifest(About):
    kind: PredictorKind
    stride_s: float = Field(ge=0.1, le=2)  # Between the frames that it reads.
    scenes: Annotated[list[str], Field(min_length=1)]  # The cameras that it was trained on.
    gamma: float = Field(1.0, ge=0, le=1)  # The weight of the scene VAEs.
    levels: list[FiniteFloat] = Field(default_factory=list)  # For a camera with no baseline: see `habit`.


@dataclass(frozen=True)
class PredictorFile(Container[PredictorManifest]):
    def is_sound(self) -> bool:
        """Shapes are checked by building the network."""
        return all(each.dtype == np.float32 and np.isfinite(each).all() for each in self.weights.values())
