"""Packets in, timed frames out, with damage marked. Files and cameras share this."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from models.errors import OddsightError
from workers.stopwatch import timed
from workers.video.frame import Frame, Lens
from workers.video.timeline import Timeline

MAX_PIXELS = 8192 * 4320
ASSUMED_FPS = 25
DAMAGE_LASTS_S = 10.0  # Damage spreads until the next key frame, but some streams refresh without any.
SEEK_MARGIN_S, MOST_REORDERED = 2, 32
THREADED_PIXELS = 640 * 480
NO_CLOCK = {"h264", "hevc", "m4v", "mjpeg", "jpeg_pipe", "mpjpeg"}

Mark = tuple[int | None, int | None, int]  # A packet's place in the file, its timestamp and its size.


class VideoError(OddsightError):
    """The video cannot be analysed, and trying again will not help."""


@dataclass(slots=True)
class Position:
    """How far decoding has come: enough to carry on from there in another process."""

    timeline: Timeline = field(default_factory=Timeline)
    key_packet: int = 0  # The last key frame's place among the stream's packets.
    key_mark: Mark | None = None
    packet: int = -1  # The last frame's place.
    damaged_until_s: float = -1.0
    saw_damage: bool = False


class Decoder:
    def __init__(self, container: InputContainer, position: Position) -> None:
        self.container, self.position = container, position
        streams = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
        if not streams:
            raise VideoError(
                "This file has sound but no video." if container.streams.audio else "This file has no video."
            )
        readable = [each for each in streams if each.codec_context is not None]
        if not readable:
            raise VideoError("This video's codec is not supported. Export it as H.264 or H.265.")
        self.stream = max(readable, key=lambda each: each.codec_context.width * each.codec_context.height)
        self.codec = codec = self.stream.codec_context
        _check_size(codec.width, codec.height)
        codec.copy_opaque = True
        codec.options = {"max_pixels": str(2 * MAX_PIXELS)}  # Padding counts here, so leave room.
        codec.thread_type = "FRAME"  # Slice threads would turn off the concealment that reports damage.
        codec.thread_count = 2 if codec.width * codec.height > THREADED_PIXELS else 1
        self.has_clock = container.format.name not in NO_CLOCK
        rate = (self.stream.average_rate if self.has_clock else None) or self.stream.guessed_rate
        self.fps = float(rate) if rate and 0.01 <= float(rate) <= 1000 else float(ASSUMED_FPS)
        aspect = self.stream.sample_aspect_ratio
        self.lens = Lens(float(aspect) if aspect and 0.1 <= float(aspect) <= 10 else 1.0)
        self.packets: Iterator[tuple[int, av.Packet[Any]]] = enumerate(container.demux(self.stream))

    def seek(self) -> bool:
        """Jumps to the position's key frame, in place of reading up to it. After False, this decoder is spent."""
        offset, stamp, _ = mark = self.position.key_mark or (None, None, 0)
        if offset is None or stamp is None or not self.stream.time_base:
            return False
        with suppress(av.FFmpegError):
            self.container.seek(stamp - round(SEEK_MARGIN_S / float(self.stream.time_base)), stream=self.stream)
            packets = self.container.demux(self.stream)
            for packet in packets:
                if _mark(packet) == mark:
                    self.packets = enumerate(itertools.chain([packet], packets), self.position.key_packet)
                    return True
                if (packet.pos or 0) > offset:
                    break
        return False

    def __iter__(self) -> Iterator[Frame]:
        at = self.position
        resume_after = at.packet
        broken = False
        for decoded in self._decode(from_packet=at.key_packet):
            if decoded is None:
                broken = resume_after < 0
                at.saw_damage |= broken
                continue
            place, mark = cast(tuple[int, Mark | None], decoded.opaque or (at.packet + 1, None))
            if resume_after >= 0 and place < resume_after + MOST_REORDERED:  # Done before, by another process.
                resume_after = -1 if place == resume_after else resume_after
                continue
            _check_size(decoded.width, decoded.height)
            t_s = at.timeline.place(self._stamp_s(decoded), 1 / self.fps)
            at.packet = place
            flawed = decoded.is_corrupt or bool(decoded.decode_error_flags)
            if decoded.key_frame and not flawed:
                at.key_packet, at.key_mark, at.damaged_until_s = place, mark, -1.0
            elif flawed or broken:
                at.damaged_until_s, at.saw_damage = t_s + DAMAGE_LASTS_S, True
            broken = False
            yield Frame(t_s, 1 / self.fps, t_s < at.damaged_until_s, decoded, self.lens)

    def _decode(self, from_packet: int) -> Iterator[av.VideoFrame | None]:
        """Frames in display order, and None wherever data was lost."""
        codec = self.codec
        try:
            for place, packet in self.packets:
                if place < from_packet or not packet.size:
                    continue
                packet.opaque = place, _mark(packet)
                if packet.is_corrupt:
                    yield None
                try:
                    with timed("decoding"):
                        decoded = codec.decode(packet)
                    yield from decoded
                except av.FFmpegError:
                    yield None
        except av.error.InvalidDataError, av.error.EOFError:
            yield None
        try:
            yield from codec.decode(None)
        except av.FFmpegError:
            yield None

    def _stamp_s(self, decoded: av.VideoFrame) -> float | None:
        if not self.has_clock:
            return None
        # AVI stores no display times, and FFmpeg's guesses are out of order where there are B-frames.
        stamp = decoded.dts if self.container.format.name == "avi" else decoded.best_effort_timestamp
        return None if stamp is None or not self.stream.time_base else stamp * float(self.stream.time_base)


def _mark(packet: av.Packet[Any]) -> Mark:
    return packet.pos, packet.pts, packet.size


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(
            f"The picture is {width}×{height}, and the limit is {MAX_PIXELS:,} pixels (8K). Scale it down."
        )
