"""A SigLIP checkpoint on disk: its shape and its fingerprint."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from models import hub
from models.errors import OddsightError

Precision = Literal["int8", "int8-paired", "fp16", "fp32"]
SAMPLES, SAMPLE_BYTES = 256, 4096


@dataclass(frozen=True, slots=True)
class Tower:
    layers: int
    heads: int


@dataclass(frozen=True, slots=True)
class Checkpoint:
    folder: Path
    side: int
    patch: int
    image: Tower
    text: Tower
    fingerprint: str

    @property
    def weights(self) -> Path:
        return self.folder / "model.safetensors"

    @classmethod
    def find(cls, name: str) -> Checkpoint:
        folder = hub.locate(name)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            fingerprint = _fingerprint(folder / "model.safetensors")
        except (OSError, ValueError) as error:
            raise OddsightError(f"The encoder {name} needs a config.json and a model.safetensors: {error}") from error
        if config.get("model_type") != "siglip":
            raise OddsightError(
                f"The encoder must be a fixed-size SigLIP model, but {name} is {config.get('model_type')}."
            )
        # What the config leaves out has the base model's value.
        vision, text = config.get("vision_config", {}), config.get("text_config", {})
        towers = [
            Tower(each.get("num_hidden_layers", 12), each.get("num_attention_heads", 12)) for each in (vision, text)
        ]
        return cls(
            folder, vision.get("image_size", 224), vision.get("patch_size", 16), towers[0], towers[1], fingerprint
        )


def _fingerprint(weights: Path) -> str:
    """Hashes samples from all through the file: reading all 1.5 GB would cost seconds at every start."""
    size = weights.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with weights.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek(size * sample // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]
