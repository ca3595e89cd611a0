"""The two trained networks on ONNX Runtime, and how badly each has predicted a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from models.arrays import Box, Floats, Pixels
from models.container import ModelError
from models.predictive import crops, forward_backward, places, sa2d
from models.predictive.compiled import Compiled
from models.predictive.file import PredictorFile
from models.predictive.forward_backward import AHEAD, AHEAD_STRIDE_S, SEEN, WIDER
from models.predictive.unet import Net, Tensor

PATCH, NOISE, WRONG, LEAST_SHARE = 24, 0.02, 0.08, 1e-3
MOST_CROPS, ANTICIPATED_CROPS = 16, 3


@dataclass(frozen=True, slots=True)
class Miss:
    errors: Floats  # Logits of the worst patch's share of wrong pixels: now, and anticipated at each horizon.
    box_xyxy: Box


class NextFrame:
    """SA²D."""

    horizons: Sequence[str] = ()

    def __init__(self, file: PredictorFile, own: Mapping[str, Floats] | None = None) -> None:
        """`own` are a camera's adapted weights."""
        self.file, self.ages_s = file, _ages_s(sa2d.SEEN, file.manifest.stride_s)
        self.network = Compiled(partial(sa2d.predict, paper=file.manifest.paper), {**file.weights, **(own or {})}, 4)

    def miss(self, frames: Pixels, scene: int = 0) -> Miss:
        """`frames` are those of `ages_s`, and then the present one."""
        real = np.divide(frames, 255, dtype=np.float32)
        worst, (x, y) = _worst_patch(self.network(real[None, :-1])[0, 0], real[-1], PATCH)
        x0, y0, x1, y1 = np.clip((np.array([x, y] * 2) + np.repeat([-PATCH, PATCH], 2)) / (real.shape[:0:-1] * 2), 0, 1)
        return Miss(_logits([worst]), (float(x0), float(y0), float(x1), float(y1)))


class BothWays:
    """The forward-backward model."""

    horizons: Sequence[str] = forward_backward.HORIZONS

    def __init__(self, file: PredictorFile) -> None:
        self.file, manifest = file, file.manifest
        self.ages_s = np.append(_ages_s(SEEN, AHEAD_STRIDE_S), _ages_s(SEEN, manifest.stride_s))
        self._size = size = forward_backward.PAPER if manifest.paper else forward_backward.SMALL

        def ahead(net: Net, seen: Tensor, code: Tensor) -> Tensor:
            return forward_backward.predict(net, seen, code, "forward", size, manifest.gamma)[0]

        def back(net: Net, seen: Tensor, code: Tensor) -> Tensor:
            return forward_backward.predict(net, seen, code, "backward", size, manifest.gamma)[0]

        self.network, self._back = Compiled(ahead, file.weights, 4, 3), Compiled(back, file.weights, 4, 3)
        self._scenes = Compiled(partial(forward_backward.scene_logits, scenes=len(manifest.scenes)), file.weights, 4)

    def scene_of(self, grey: Pixels) -> int | None:
        """The encoder always names some scene, so its answer counts only if that scene really looks like this."""
        picture = places.sketch(grey)
        scene = int(self._scenes(picture[None, None]).argmax())
        return scene if places.is_among(picture, self.file.weights["views"][scene]) else None

    def miss(self, frames: Pixels, scene: int = 0) -> Miss:
        size, code, near, far = self._size, self._codes[scene], frames[SEEN:], np.delete(frames, np.s_[SEEN:-1], 0)
        boxes = crops.moving(near[-1], near[-2], size.crop, MOST_CROPS) or [crops.WHOLE]
        real = self._cut(near, boxes)
        errors = self._errors(self.network(real[:, :-1], code)[:, 0], real[:, -1])
        worst = [boxes[at] for at in np.argsort(-errors)[:ANTICIPATED_CROPS]]

        real = self._cut(far, [crops.widened(box, WIDER) for box in worst])
        whole = np.concatenate([real, self.network(real[:, :-1], code)[:, 1:]], axis=1)
        shown, wanted = zip(*map(forward_backward.looking_back, range(1, AHEAD + 1)), strict=True)
        rebuilt = self._back(whole[:, np.array(shown)].reshape(-1, SEEN, size.side, size.side), code)
        later = self._errors(rebuilt[:, 0], whole[:, wanted].reshape(-1, size.side, size.side)).reshape(-1, AHEAD)
        return Miss(_logits([errors.max(), *np.maximum.accumulate(later.max(axis=0))]), crops.widened(worst[0], WIDER))

    def _cut(self, frames: Pixels, boxes: Sequence[Box]) -> Floats:
        return np.asarray(np.divide([crops.cut(frames, box, self._size.side) for box in boxes], 255), np.float32)

    def _errors(self, predicted: Floats, real: Floats) -> np.ndarray:
        patch = PATCH * self._size.side // self._size.crop
        return np.array([_worst_patch(*pair, patch)[0] for pair in zip(predicted, real, strict=True)])

    @cached_property
    def _codes(self) -> Floats:
        return np.eye(len(self.file.manifest.scenes), dtype=np.float32)[:, None, None]


Predictor = NextFrame | BothWays


def build(file: PredictorFile) -> Predictor:
    return NextFrame(file) if file.manifest.kind == "sa2d" else BothWays(file)


def load(file: PredictorFile) -> Predictor:
    """Builds the network, and tries it."""
    try:
        predictor = build(file)
        trial = np.zeros((len(predictor.ages_s) + 1, 240, 320), np.uint8)
        errors = predictor.miss(trial).errors
        if isinstance(predictor, BothWays):
            predictor.scene_of(trial[0])
        if np.isfinite(errors).all() and len(errors) == len(file.manifest.levels):
            return predictor
    except KeyError, IndexError, ValueError, runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException:
        pass
    raise ModelError(f"This model is corrupt: its weights are not those of a {file.manifest.kind}.")


def _ages_s(seen: int, stride_s: float) -> np.ndarray:
    return stride_s * np.arange(seen, 0, -1)


def _worst_patch(predicted: Floats, real: Floats, side: int) -> tuple[float, Sequence[int]]:
    """Its share of wrong pixels, and its middle. Unlike a squared error, that does not favour what has contrast."""
    wrong = np.clip((np.abs(predicted - real) - NOISE) / (WRONG - NOISE), 0, 1)
    _, share, _, middle = cv2.minMaxLoc(cv2.blur(wrong, (side, side), borderType=cv2.BORDER_CONSTANT))
    return share, middle


def _logits(shares: Sequence[float]) -> Floats:
    kept = np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE)
    odds: Floats = kept / (1 - kept)
    return np.log(odds).astype(np.float32)
