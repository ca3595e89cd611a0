"""Cuts an event's clip as H.264 in MP4, which any browser can play and seek."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

import av

from models.arrays import Pixels
from workers.video.decoding import VideoError
from workers.video.frame import Frame, planes_of

BEFORE_S, AFTER_S = 5.0, 2.0
LONGEST_S, LONGEST_LIVE_S = 120.0, 15.0  # Whoever is alerted wants the clip soon.
SIDE, MAX_FPS = 1280, 30
TICKS = Fraction(1, 1000)

Timed = Iterable[tuple[float, Pixels]]
Retouch = Callable[[Timed], Timed]


def span(start_s: float, end_s: float | None, *, live: bool = False) -> tuple[float, float]:
    """The event with a little around it, or the beginning of a very long one."""
    latest_s = start_s + (LONGEST_LIVE_S if live else LONGEST_S)
    return start_s - BEFORE_S, latest_s if end_s is None else min(end_s + AFTER_S, latest_s)


def encode(
    frames: Iterable[Frame], path: str, check: Callable[[], None] = lambda: None, retouch: Retouch | None = None
) -> None:
    """`retouch` changes the pictures, which it is given in RGB."""
    chosen = _chosen(frames, check)
    if retouch:
        pictures = retouch((t_s, frame.pixels(size_wh, "rgb24")) for t_s, frame, size_wh in chosen)
        _write(((t_s, planes_of(rgb)) for t_s, rgb in pictures), path)
    else:
        _write(((t_s, frame.planes(size_wh)) for t_s, frame, size_wh in chosen), path)


def _chosen(frames: Iterable[Frame], check: Callable[[], None]) -> Iterator[tuple[float, Frame, tuple[int, int]]]:
    """Timed from the first one, and all with its size."""
    first_s, size_wh, last_s = None, (0, 0), -1.0
    for frame in frames:
        check()
        if first_s is None:
            width, height = (max(2, each - each % 2) for each in frame.size_within(SIDE))
            first_s, size_wh = frame.t_s, (width, height)
        if frame.t_s - first_s - last_s >= 0.9 / MAX_FPS:
            yield (last_s := frame.t_s - first_s), frame, size_wh
    if first_s is None:
        raise VideoError("No frame of the event could be decoded.")


def _write(timed: Timed, path: str) -> None:
    with av.open(path, "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", options={"preset": "superfast", "crf": "25", "g": "30", "threads": "1"}
        )
        stream.codec_context.pix_fmt, stream.time_base, stream.codec_context.time_base = "yuv420p", TICKS, TICKS
        for t_s, planes in timed:
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            if not stream.codec_context.is_open:
                stream.codec_context.width, stream.codec_context.height = picture.width, picture.height
            picture.pts, picture.time_base = round(t_s / TICKS), TICKS
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
