"""A trained head's file."""

from dataclasses import dataclass

import numpy as np

from models.container import Container, ModelError
from models.heads import forest, missiongnn, mlp, rtfm
from models.heads.layers import Shapes
from models.heads.manifest import Manifest

INDICES = {"roots", "feature", "children"}


@dataclass(frozen=True)
class HeadFile(Container[Manifest]):
    def check_encoder(self, fingerprint: str, width: int) -> None:
        manifest = self.manifest
        if (manifest.encoder, manifest.width) != (fingerprint, width):
            raise ModelError(
                f"This model was trained for another encoder ({manifest.encoder}) than the one in use ({fingerprint}). "
                "Train it again, on videos."
            )

    def is_sound(self) -> bool:
        weights, sized = self.weights, self.weights.get("level1.w", self.weights.get("limit", np.zeros(0)))
        size = sized.shape[-2:][0] if sized.ndim else 0
        return bool(
            {name: each.shape for name, each in weights.items()} == shapes(self.manifest, size)
            and all(each.dtype == (np.int32 if name in INDICES else np.float32) for name, each in weights.items())
            and all(np.isfinite(each).all() for each in weights.values())
            and (weights["deviation"] > 0).all()
            and all(
                0 <= weights[name].min() <= weights[name].max() < (forest.COMPONENTS if name == "feature" else size)
                for name in INDICES & weights.keys()
            )
        )


def shapes(manifest: Manifest, size: int) -> Shapes:
    """`size` is the concepts' width for MissionGNN, and the number of nodes for a forest."""
    own = {
        "missiongnn": lambda: missiongnn.shapes(manifest, size),
        "mlp": lambda: mlp.shapes(manifest),
        "pca_rf": lambda: forest.shapes(manifest, size),
        "rtfm": lambda: rtfm.shapes(manifest),
    }
    return {"mean": (manifest.width,), "deviation": (manifest.width,), **own[manifest.kind]()}
