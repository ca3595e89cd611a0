"""One decoded picture, converted only when and as far as somebody asks."""

from dataclasses import dataclass, field
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from models.arrays import Pixels

KEY_FRAME_SIDE = 1280


@dataclass(slots=True)
class Lens:
    """What the frames of one stream share. Scalers are costly to set up, so each format keeps its own."""

    pixel_aspect: float = 1.0
    scalers: dict[str, VideoReformatter] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Frame:
    t_s: float
    step_s: float  # the usual time between frames
    damaged: bool
    decoded: av.VideoFrame
    lens: Lens

    @property
    def quarter_turns(self) -> int:
        return round(self.decoded.rotation / 90) % 4

    @property
    def size_wh(self) -> tuple[int, int]:
        """As displayed: upright, with square pixels."""
        width, height = max(1, round(self.decoded.width * self.lens.pixel_aspect)), self.decoded.height
        return (height, width) if self.quarter_turns % 2 else (width, height)

    def size_within(self, side: int) -> tuple[int, int]:
        width, height = self.size_wh
        scale = min(1.0, side / max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def pixels(self, size_wh: tuple[int, int], layout: str) -> Pixels:
        """The upright picture at this size, in FFmpeg's `gray`, `rgb24` or `bgr24`."""
        turns = self.quarter_turns
        scaled = self._scaled(size_wh[::-1] if turns % 2 else size_wh, layout)
        return cast(Pixels, np.ascontiguousarray(np.rot90(scaled, turns)))

    def planes(self, size_wh: tuple[int, int]) -> Pixels:
        """The same in `yuv420p`, which takes a quarter of the time unless the picture must be turned."""
        if self.quarter_turns:
            return planes_of(self.pixels(size_wh, "rgb24"))
        return self._scaled(size_wh, "yuv420p", dst_color_range="MPEG")

    def _scaled(self, size_wh: tuple[int, int], layout: str, **more: Any) -> Pixels:
        scaler = self.lens.scalers.get(layout) or self.lens.scalers.setdefault(layout, VideoReformatter())
        method = "AREA" if size_wh[0] <= self.decoded.width else "BICUBIC"
        scaled = scaler.reformat(self.decoded, *size_wh, layout, interpolation=method, threads=1, **more)
        return cast(Pixels, scaled.to_ndarray())

    def jpeg(self, side: int = KEY_FRAME_SIDE) -> bytes:
        picture = self.pixels(self.size_within(side), "bgr24")
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def planes_of(rgb: Pixels) -> Pixels:
    return cast(Pixels, cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420))
