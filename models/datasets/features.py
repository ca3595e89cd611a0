"""A video as features, with no pixels: our own traces, or any encoder's `.npy` and `.npz` arrays."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import OddsightError
from models.heads.steps import MOTION_CUES, Steps

SUFFIXES = (".npy", ".npz")
FORMAT = 1
FRAMES_PER_S = 30


@dataclass(frozen=True, slots=True)
class Features:
    encoder: str  # A fingerprint, or for another encoder's features, their width.
    steps: Steps
    frames_s: NDArray[Any]  # (frames,)
    step_of: NDArray[Any]  # (frames,): the step that scores each frame

    def dump(self) -> bytes:
        steps, content = self.steps, io.BytesIO()
        ours: dict[str, Any] = {"oddsight": FORMAT, "encoder": self.encoder, "missions": np.array(steps.missions, str)}
        arrays: dict[str, Any] = {
            "look_of": steps.look_of,
            "logits": steps.logits,
            "motion": steps.motion,
            "step_of": self.step_of,
        }
        np.savez_compressed(content, features=steps.looks, frames_s=self.frames_s, **ours | arrays)
        return content.getvalue()


def load(path: Path | io.BytesIO, duration_s: float | None = None) -> Features:
    """`duration_s` is the time that another encoder's steps cover evenly. Without it, each step is a second."""
    try:
        found = np.load(path, allow_pickle=False)
        arrays = {"features": found} if isinstance(found, np.ndarray) else dict(found)
        if "oddsight" in arrays:
            return _ours(arrays)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        reason = "it is a pickle, or holds one" if "pickle" in str(error) else str(error)
        raise OddsightError(f"It is not a readable NumPy file: {reason}.") from error
    vectors = _vectors(arrays)
    frames = max(round((duration_s or len(vectors)) * FRAMES_PER_S), len(vectors))
    frames_s = np.arange(frames) * (duration_s or len(vectors)) / frames
    return Features(
        f"features-{vectors.shape[1]}", Steps.of_features(vectors), frames_s, np.arange(frames) * len(vectors) // frames
    )


def _ours(arrays: dict[str, NDArray[Any]]) -> Features:
    if arrays["oddsight"] != FORMAT:
        raise OddsightError("It was exported by a newer Oddsight. Upgrade to read it.")
    missions, look_of, step_of = arrays["missions"].tolist(), arrays["look_of"], arrays["step_of"]
    steps = Steps(_vectors(arrays), look_of, missions, arrays["logits"], arrays["motion"])
    shapes = steps.logits.shape, steps.motion.shape, arrays["frames_s"].shape
    fits = shapes == ((len(look_of), len(missions), 2), (len(look_of), MOTION_CUES), step_of.shape)
    if not (fits and look_of.max() < len(steps.looks) and step_of.max() < len(look_of)):
        raise ValueError("its arrays do not fit one another")
    return Features(str(arrays["encoder"]), steps, arrays["frames_s"], step_of)


def _vectors(arrays: dict[str, NDArray[Any]]) -> NDArray[np.float32]:
    names = ["features"] if "features" in arrays else [name for name in arrays if arrays[name].ndim >= 2]
    if len(names) != 1:
        raise OddsightError(f"It must hold one array of features, or one named `features`, and holds {sorted(arrays)}.")
    array = arrays[names[0]]
    if array.dtype.kind not in "fiu" or not array.size or not np.isfinite(array).all():
        raise OddsightError("Its features are empty, or are not all finite numbers.")
    if array.ndim == 3:  # Crops of the same steps, as published I3D features have, are averaged.
        crops = [axis for size in (10, 5, 1) for axis in (1, 0) if array.shape[axis] == size]
        array = array.mean(axis=crops[0], dtype=np.float32) if crops else array
    if array.ndim != 2:
        raise OddsightError(f"Features are steps × width, perhaps in 5 or 10 crops, and these are {array.shape}.")
    return array.astype(np.float32)
