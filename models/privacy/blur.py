"""Blurs people and vehicles, so that what they do can still be seen, but no face or number plate."""

import io
import itertools
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
import torch
import transformers
from PIL import Image

from models import device, hub
from models.arrays import Pixels

IDENTIFIABLE = {"person", "car", "truck", "bus", "motorcycle"}
LEAST_CONFIDENCE, MARGIN = 0.2, 0.08  # Blurring too much costs less than missing somebody.
CELLS = 12  # A blurred thing is this many cells long, of which a face has two.
SIDE, FIND_EVERY_S, LONGEST_RUN = 800, 1.0, 40
CHANGED_LEVELS, MOVING_CELLS = 12, 32


class Blurrer:
    def __init__(self, name: str) -> None:
        folder = hub.locate(name)
        self._network = device.pretrained(transformers.AutoModelForObjectDetection, folder, exact=True)
        self._processor = transformers.AutoImageProcessor.from_pretrained(folder)
        if "person" not in self._network.config.label2id:
            raise ValueError(f"{name} does not find people.")

    def jpeg(self, jpeg: bytes) -> bytes:
        rgb = np.array(Image.open(io.BytesIO(jpeg)).convert("RGB"))
        return cv2.imencode(".jpg", _blurred(rgb, self.find(rgb))[..., ::-1])[1].tobytes()

    def film(self, pictures: Iterable[tuple[float, Pixels]]) -> Iterator[tuple[float, Pixels]]:
        """Finding is slow, so between the frames that are searched, all that differs from them is blurred too."""
        before = None
        for _, group in itertools.groupby(pictures, lambda each: each[0] // FIND_EVERY_S):
            while run := list(itertools.islice(group, LONGEST_RUN)):
                first, boxes = before or (run[0][1], self.find(run[0][1]))
                before = last, later_boxes = run[-1][1], self.find(run[-1][1])
                for t_s, rgb in run:
                    yield t_s, _hide_changes(_blurred(rgb, [*boxes, *later_boxes]), rgb, [first, last])

    def find(self, rgb: Pixels) -> list[list[float]]:
        """Boxes, in pixels."""
        size = {"shortest_edge": SIDE * 3 // 4, "longest_edge": SIDE * 4 // 3}
        inputs = self._processor(images=rgb, size=size, return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode():
            outputs = self._network(**inputs.to(self._network.device))
        [found] = self._processor.post_process_object_detection(outputs, LEAST_CONFIDENCE, [rgb.shape[:2]])
        names = (self._network.config.id2label[each] for each in found["labels"].tolist())
        return [box for name, box in zip(names, found["boxes"].tolist(), strict=True) if name in IDENTIFIABLE]


def _blurred(rgb: Pixels, boxes: list[list[float]]) -> Pixels:
    blurred = rgb.copy()
    for x0, y0, x1, y1 in boxes:
        margin = MARGIN * max(x1 - x0, y1 - y0)
        left, top, right, bottom = (
            max(round(each), 0) for each in (x0 - margin, y0 - margin, x1 + margin, y1 + margin)
        )
        if (part := blurred[top:bottom, left:right]).size:
            part[:] = _coarse(part, CELLS)
    return blurred


def _hide_changes(blurred: Pixels, rgb: Pixels, searched: list[Pixels]) -> Pixels:
    """What is unlike both frames that were searched may be somebody whom neither shows in this place."""
    unlike = np.minimum(*(cv2.absdiff(rgb, each).max(axis=2) for each in searched)) > CHANGED_LEVELS
    reach = max(rgb.shape) // MOVING_CELLS + 1
    specks_gone = cv2.erode(unlike.astype(np.uint8), np.ones((2, 2), np.uint8))
    moving = cv2.dilate(specks_gone, np.ones((reach, reach), np.uint8))
    return np.where(moving[..., None] > 0, _coarse(blurred, MOVING_CELLS), blurred)


def _coarse(rgb: Pixels, cells: int) -> Pixels:
    """Throws detail away, so that no sharpening can bring it back."""
    size_wh = rgb.shape[1::-1]
    small = cv2.resize(rgb, [max(1, side * cells // max(size_wh)) for side in size_wh], interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, size_wh, interpolation=cv2.INTER_LINEAR), np.uint8)
