"""The two trained networks on ONNX Runtime, and how badly each has predicted a frame."""

from collections.abc import Mapping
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
from models.predictive.forward_backward import AHEAD, SEEN
from models.predictive.unet import Net, Tensor

PATCH, LEAST_ERROR = 32, 1e-5
MOST_CROPS, ANTICIPATED_CROPS = 10, 3


@dataclass(frozen=True, slots=True)
class Miss:
    errors: Floats  # The log of a mean squared error: of the present frame, then anticipated at each horizon.
    box_xyxy: Box


class NextFrame:
    """SA²D."""

    seen, horizons = sa2d.SEEN, list[str]()

    def __init__(self, file: PredictorFile, own: Mapping[str, Floats] | None = None) -> None:
        """`own` are a camera's adapted weights."""
        self.file = file
        self.network = Compiled(partial(sa2d.predict, paper=file.manifest.paper), {**file.weights, **(own or {})}, 4)

    def miss(self, frames: Pixels, scene: int = 0) -> Miss:
        """`frames` are those seen, and then the present one."""
        real = np.divide(frames, 255, dtype=np.float32)
        squares = np.square(self.network(real[None, :-1])[0, 0] - real[-1])
        _, worst, _, (x, y) = cv2.minMaxLoc(cv2.blur(squares, (PATCH, PATCH)))
        x0, y0, x1, y1 = np.clip(
            (np.array([x, y] * 2) + np.repeat([-PATCH, PATCH], 2)) / (squares.shape[::-1] * 2), 0, 1
        )
        return Miss(np.log([worst + LEAST_ERROR], dtype=np.float32), (float(x0), float(y0), float(x1), float(y1)))


class BothWays:
    """The forward-backward model."""

    seen, horizons = SEEN, forward_backward.HORIZONS

    def __init__(self, file: PredictorFile) -> None:
        self.file, manifest = file, file.manifest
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
        size, code = self._size, self._codes[scene]
        boxes = crops.moving(frames[-1], frames[-2], size.crop, MOST_CROPS) or [crops.WHOLE]
        real = np.divide([crops.cut(frames, box, size.side) for box in boxes], 255, dtype=np.float32)
        ahead = self.network(real[:, :-1], code)
        errors = _errors(ahead[:, 0], real[:, -1])
        worst = np.argsort(-errors)[:ANTICIPATED_CROPS]
        whole = np.concatenate([real[worst], ahead[worst, 1:]], axis=1)
        shown, wanted = zip(*map(forward_backward.looking_back, range(1, AHEAD + 1)), strict=True)
        rebuilt = self._back(whole[:, np.array(shown)].reshape(-1, SEEN, size.side, size.side), code)
        later = _errors(rebuilt[:, 0], whole[:, wanted].reshape(-1, size.side, size.side)).reshape(-1, AHEAD)
        found = [errors.max(), *np.maximum.accumulate(later.max(axis=0))]
        return Miss(np.log(np.array(found, np.float32) + LEAST_ERROR), boxes[worst[0]])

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
        trial = np.zeros((predictor.seen + 1, 240, 320), np.uint8)
        errors = predictor.miss(trial).errors
        if isinstance(predictor, BothWays):
            predictor.scene_of(trial[0])
        if np.isfinite(errors).all() and len(errors) == len(file.manifest.levels):
            return predictor
    except (KeyError, IndexError, ValueError, runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException):
        pass
    raise ModelError(f"This model is corrupt: its weights are not those of a {file.manifest.kind}.")


def _errors(predicted: Floats, real: Floats) -> Floats:
    """For each crop. Its middle counts most, since what enters at an edge could not be foreseen."""
    window = np.hanning(real.shape[-1] + 2)[1:-1].astype(np.float32)
    return np.asarray(np.square(predicted - real) @ window @ window / window.sum() ** 2, np.float32)
