"""Cuts an event's clip as H.264 in MP4, which any browser can play and seek."""

from collections.abc import Iterable
from fractions import Fraction

import av

from workers.video.decoding import VideoError
from workers.video.frame import Frame

BEFORE_S, AFTER_S = 5.0, 2.0
LONGEST_S, LONGEST_LIVE_S = 120.0, 15.0  # Whoever is alerted wants the clip soon.
SIDE, MAX_FPS = 1280, 30
TICKS = Fraction(1, 1000)


def span(start_s: float, end_s: float | None, *, live: bool = False) -> tuple[float, float]:
    """The event with a little around it, or the beginning of a very long one."""
    latest_s = start_s + (LONGEST_LIVE_S if live else LONGEST_S)
    return start_s - BEFORE_S, latest_s if end_s is None else min(end_s + AFTER_S, latest_s)


def encode(frames: Iterable[Frame], path: str) -> None:
    with av.open(path, "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", options={"preset": "superfast", "crf": "25", "g": "30", "threads": "1"}
        )
        stream.codec_context.pix_fmt, stream.time_base, stream.codec_context.time_base = "yuv420p", TICKS, TICKS
        first_s, last_tick = None, -1000
        for frame in frames:
            if first_s is None:
                first_s = frame.t_s
                stream.codec_context.width, stream.codec_context.height = (
                    max(2, each - each % 2) for each in frame.size_within(SIDE)
                )
            tick = round((frame.t_s - first_s) / TICKS)
            if tick - last_tick >= 0.9 / MAX_FPS / TICKS:
                picture = av.VideoFrame.from_ndarray(
                    frame.pixels((stream.codec_context.width, stream.codec_context.height), "rgb24"), "rgb24"
                )
                picture.pts, picture.time_base, last_tick = tick, TICKS, tick
                container.mux(stream.encode(picture))
        if first_s is None:
            raise VideoError("No frame of the event could be decoded.")
        container.mux(stream.encode())
