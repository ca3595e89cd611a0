"""A model is one safetensors file, with its manifest in the header. Nothing in it is ever run."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from models.errors import OddsightError
from models.heads import forest, missiongnn, mlp, rtfm
from models.heads.layers import Shapes, Weights
from models.heads.manifest import FORMAT, Manifest

MAX_BYTES = 500_000_000
PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"PK\x03\x04")  # PyTorch's files are zipped pickles.
INDICES = {"roots", "feature", "children"}


class ModelError(OddsightError):
    """The model cannot be used, and trying again will not help."""


@dataclass(frozen=True)
class ModelFile:
    manifest: Manifest
    weights: Weights

    @cached_property
    def version(self) -> str:
        return f"{self.manifest.kind}-{self._digest[:10]}"

    def dump(self) -> bytes:
        about = {"manifest": self.manifest.model_dump(), "sha256": self._digest}
        weights = {name: np.ascontiguousarray(each) for name, each in self.weights.items()}
        return save(weights, {"oddsight": json.dumps(about)})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ModelError(f"It is larger than the limit of {MAX_BYTES:,} bytes.")
            return cls.load(path.read_bytes())
        except (OSError, ModelError) as error:
            raise ModelError(f"{path}: {getattr(error, 'strerror', error)}") from error

    def check_encoder(self, fingerprint: str, width: int) -> None:
        manifest = self.manifest
        if (manifest.encoder, manifest.width) != (fingerprint, width):
            raise ModelError(
                f"This model was trained for another encoder ({manifest.encoder}) than the one in use ({fingerprint}). "
                "Train it again, on videos."
            )

    @classmethod
    def load(cls, content: bytes) -> Self:
        try:
            weights = load(content)
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        except (SafetensorError, ValueError, TypeError, KeyError) as error:
            if content.startswith(PICKLES):
                raise ModelError(
                    "This is a pickle, which could run code, so it is never opened. Send a file from `oddsight train`."
                ) from None
            raise ModelError(f"This is no model file, or it is corrupt or cut short: {error}.") from error
        try:
            about = json.loads(header["__metadata__"]["oddsight"])
            if about["manifest"]["format"] > FORMAT:
                raise ModelError("This model was made by a newer Oddsight. Upgrade to use it.")
            model, digest = cls(Manifest.model_validate(about["manifest"]), weights), about["sha256"]
        except ValidationError as error:
            raise ModelError(f"This model's manifest is corrupt, at {error.errors()[0]['loc'][0]}.") from None
        except (ValueError, TypeError, KeyError, RecursionError):
            raise ModelError(
                "This safetensors file has no Oddsight manifest. Send one from `oddsight train`."
            ) from None
        if model._digest != digest:
            raise ModelError("This model file is corrupt: its content does not match its checksum.")
        model._check_weights()
        return model

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.manifest.model_dump(), sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).tobytes())
        return digest.hexdigest()

    def _check_weights(self) -> None:
        weights, sized = self.weights, self.weights.get("level1.w", self.weights.get("limit", np.zeros(0)))
        size = sized.shape[-2:][0] if sized.ndim else 0
        sound = (
            {name: each.shape for name, each in weights.items()} == shapes(self.manifest, size)
            and all(each.dtype == (np.int32 if name in INDICES else np.float32) for name, each in weights.items())
            and all(np.isfinite(each).all() for each in weights.values())
            and (weights["deviation"] > 0).all()
            and all(
                0 <= weights[name].min() <= weights[name].max() < (forest.COMPONENTS if name == "feature" else size)
                for name in INDICES & weights.keys()
            )
        )
        if not sound:
            raise ModelError(f"This model is corrupt: its weights are not those of a {self.manifest.kind}.")


def shapes(manifest: Manifest, size: int) -> Shapes:
    """`size` is the concepts' width for MissionGNN, and the number of nodes for a forest."""
    own = {
        "missiongnn": lambda: missiongnn.shapes(manifest, size),
        "mlp": lambda: mlp.shapes(manifest),
        "pca_rf": lambda: forest.shapes(manifest, size),
        "rtfm": lambda: rtfm.shapes(manifest),
    }
    return {"mean": (manifest.width,), "deviation": (manifest.width,), **own[manifest.kind]()}
