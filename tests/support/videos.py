"""Makes the videos that tests need."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np

FAST = {
    "libx264": {"preset": "veryfast", "crf": "20"},
    "libx265": {"preset": "ultrafast", "crf": "20", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"preset": "12"},
}


def scene(seconds, fps=10, size=(320, 240), seed=0, speed=30):
    """A textured ground with a blue block that slides back and forth."""
    noise = np.random.default_rng(seed).integers(70, 190, (24, 32), np.uint8)
    ground = cv2.cvtColor(cv2.resize(noise, (320, 240), interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB)
    for index in range(round(seconds * fps)):
        x = int(abs(index * speed / fps % 560 - 280))
        picture = cv2.rectangle(ground.copy(), (x, 100), (x + 40, 150), (40, 70, 200), -1)
        yield cv2.resize(picture, size)


def pictures(path, from_s=0, to_s=1e9, every=1):
    with av.open(str(path)) as container:
        frames = (frame for index, frame in enumerate(container.decode(video=0)) if index % every == 0)
        return [frame.to_ndarray(format="rgb24") for frame in frames if from_s <= frame.time < to_s]


def write(
    path,
    frames,
    fps=10,
    codec="libx264",
    form=None,
    pix_fmt="yuv420p",
    times=None,
    options=None,
    prepare=None,
    muxer=None,
):
    """`prepare(container, stream)` may change the stream, and return packets of other streams to add."""
    frames = list(frames)
    with av.open(str(path), "w", format=form, options=muxer or {}) as container:
        stream = container.add_stream(codec, fps, options={"g": str(2 * fps)} | FAST.get(codec, {}) | (options or {}))
        (stream.codec_context.height, stream.codec_context.width), stream.codec_context.pix_fmt = (
            frames[0].shape[:2],
            pix_fmt,
        )
        if "crf" not in FAST.get(codec, {}):
            stream.codec_context.bit_rate = 2_000_000
        tick = Fraction(1, 1000 if times is not None else fps)
        stream.codec_context.time_base = tick
        others = prepare(container, stream) if prepare else None
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = index if times is None else round(times[index] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        container.mux(others or [])
    return path


def silence(container, codec="aac"):
    stream = container.add_stream(codec, 8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    return [*stream.encode(frame), *stream.encode()]


def repeat(source, path, times):
    """The source over and over, without encoding it again."""
    with av.open(str(path), "w") as target:
        for turn in range(times):
            with av.open(str(source)) as container:
                stream = container.streams.video[0]
                copy = target.streams.video[0] if turn else target.add_stream_from_template(stream)
                for packet in container.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        target.mux(packet)
    return path


def write_dav(path, frames, fps=10):
    """A Dahua recorder's export: H.264 frames, each between a DHAV header and trailer."""
    raw = write(path.with_suffix(".h264"), frames, fps, options={"bf": "0"})
    with av.open(str(raw)) as container, path.open("wb") as file:
        stream = container.streams.video[0]
        extra = bytes([0x80, 0, stream.codec_context.width // 8, stream.codec_context.height // 8, 0x81, 0, 0x08, fps])
        for index, packet in enumerate(each for each in container.demux() if each.size):
            seconds, length = index // fps, 24 + len(extra) + packet.size + 8
            date = 24 << 26 | 5 << 22 | 1 << 17 | 12 << 12 | seconds // 60 << 6 | seconds % 60
            kind, milliseconds = 0xFD if packet.is_keyframe else 0xFC, index * 1000 // fps % 65536
            header = struct.pack("<4s4B3IH2B", b"DHAV", kind, 0, 0, 0, index, length, date, milliseconds, len(extra), 0)
            file.write(header + extra + bytes(packet) + b"dhav" + struct.pack("<I", length))
    return path


def damage(path, from_share, to_share):
    content = bytearray(path.read_bytes())
    start, stop = int(len(content) * from_share), int(len(content) * to_share)
    content[start:stop] = np.random.default_rng(0).bytes(stop - start)
    path.write_bytes(content)
    return path
