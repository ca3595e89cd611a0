"""The models that a pipeline runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import cv2

from models.encoder.cache import EncoderCache
from models.encoder.runtime import Encoder
from models.heads.file import HeadFile
from models.heads.head import Head
from models.missions.detector import MissionModel
from models.missions.mission import Mission
from models.model_files import ModelFile
from models.predictive.predictors import Predictor
from models.predictive.predictors import load as load_predictor


@dataclass(frozen=True, slots=True)
class Models:
    """What is slow to load, and the same for every video."""

    encoder: Encoder
    mission: MissionModel
    head: Head | None = None
    predictors: Mapping[str, Predictor] = field(default_factory=dict)

    @classmethod
    def load(cls, encoder: str, cache_dir: Path, missions: Mapping[str, Mission], threads: int) -> Self:
        cache = EncoderCache(encoder, cache_dir)
        return cls.around(Encoder(cache, threads), cache, missions)

    @classmethod
    def around(cls, encoder: Encoder, cache: EncoderCache, missions: Mapping[str, Mission]) -> Self:
        cv2.setNumThreads(1)  # The pictures are too small to gain from more.
        return cls(encoder, MissionModel(missions, cache))

    def trained(self, file: ModelFile | None) -> Self:
        """With this model too, in place of any other for its detector."""
        if file is None:
            return self
        if isinstance(file, HeadFile):
            return replace(self, head=self.mission.bind(file))
        return replace(self, predictors={**self.predictors, file.manifest.kind: load_predictor(file)})

    @property
    def versions(self) -> str:
        """Of all its trained models."""
        return "+".join(sorted(each.file.version for each in (self.head, *self.predictors.values()) if each))
