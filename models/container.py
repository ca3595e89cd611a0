"""A model is one safetensors file, with its manifest in the header. Nothing in it is ever run."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from safetensors.numpy import save

from models.errors import OddsightError

FORMAT = 1


class ModelError(OddsightError):
    """The model cannot be used, and trying again will not help."""


class About(BaseModel):
    """What every manifest has."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    kind: str
    paper: bool  # Whether it has its paper's sizes and settings.
    training: dict[str, Any] = Field(default_factory=dict)
    metrics: dict[str, FiniteFloat | None] = Field(default_factory=dict)


@dataclass(frozen=True)
class Container[Manifest: About]:
    manifest: Manifest
    weights: Mapping[str, Any]

    @cached_property
    def version(self) -> str:
        return f"{self.manifest.kind}-{self.digest[:10]}"

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.manifest.model_dump(), sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).tobytes())
        return digest.hexdigest()

    def dump(self) -> bytes:
        about = {"manifest": self.manifest.model_dump(), "sha256": self.digest}
        weights = {name: np.ascontiguousarray(each) for name, each in self.weights.items()}
        return save(weights, {"oddsight": json.dumps(about)})
