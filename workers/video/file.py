"""Reads a video file that nobody has vouched for."""

import copy
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from workers.video.decoding import ASSUMED_FPS, Decoder, Position, VideoError
from workers.video.frame import Frame

MAX_DURATION_S = 24 * 3600
# Only formats that hold their own pictures. Playlists and concat lists would open other files and URLs.
FORMATS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,ivf,yuv4mpegpipe,dhav,h264,hevc,m4v,mjpeg,jpeg_pipe"
SOUND_FORMATS = "wav,mp3,aac,flac"  # Opened only to say that they hold no video.
PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"[playlist]", b"<MPD", b"\nm=video", b"file '")
MP4_BOXES = (b"ftyp", b"mdat", b"free", b"wide")


@contextmanager
def open_video(file: BinaryIO, position: Position | None = None) -> Iterator[VideoFile]:
    """With a `position`, reading carries on just after it."""
    size_bytes = file.seek(0, os.SEEK_END)
    if not size_bytes:
        raise VideoError("The file is empty.")
    if position and position.key_packet:
        with _open(file) as container:
            if (decoder := Decoder(container, copy.deepcopy(position))).seek():
                yield VideoFile(file, size_bytes, decoder)
                return
    with _open(file) as container:
        yield VideoFile(file, size_bytes, Decoder(container, copy.deepcopy(position) or Position()))


def _open(file: BinaryIO) -> InputContainer:
    options = {"format_whitelist": f"{FORMATS},{SOUND_FORMATS}", "protocol_whitelist": "none"}
    file.seek(0)
    try:
        return av.open(_Nameless(file), "r", container_options=options)
    except av.FFmpegError as error:
        file.seek(0)
        raise VideoError(_why_unreadable(file.read(1024))) from error


class VideoFile:
    def __init__(self, file: BinaryIO, size_bytes: int, decoder: Decoder) -> None:
        self._file, self._size_bytes, self._decoder = file, size_bytes, decoder
        self.position = decoder.position
        self.step_s = 1 / decoder.fps
        self._declared_s = _declared_s(decoder)
        _check_duration(self._declared_s or 0)

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._decoder:
            _check_duration(frame.t_s)
            yield frame
        if self.position.timeline.t_s is None:
            raise VideoError("No frame of this video could be decoded. It is damaged, or encrypted by its recorder.")
        if self.position.timeline.t_s == 0 and not self._decoder.has_clock:
            raise VideoError("This is a still picture, not a video.")

    def between(self, from_s: float, to_s: float) -> Iterator[Frame]:
        return (frame for frame in itertools.takewhile(lambda frame: frame.t_s <= to_s, self) if frame.t_s >= from_s)

    @property
    def progress(self) -> float:
        if self._declared_s:
            return min(1.0, (self.position.timeline.t_s or 0) / self._declared_s)
        return min(1.0, self._file.tell() / self._size_bytes)

    def warnings(self) -> list[str]:
        """What a user should know, once all frames have been read."""
        found = []
        if not self._decoder.has_clock:
            stated = self._decoder.fps != ASSUMED_FPS
            source = "as the stream's header suggests" if stated else "the usual rate"
            found.append(
                f"The file has no timestamps, so its frame rate was assumed: {self._decoder.fps:g} a second, {source}."
            )
        if self.position.saw_damage:
            found.append("Part of the file is damaged. What could be decoded whole was analysed; the rest is a gap.")
        read_s = (self.position.timeline.t_s or 0) + self.step_s
        if self._declared_s and self._declared_s - read_s > max(1.0, 3 * self.step_s):
            found.append(f"The file is cut off: it ends at {read_s:.1f} s of {self._declared_s:.1f} s.")
        return found


class _Nameless:
    """A file without its name, so that FFmpeg goes by content alone."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._file = file.read, file.tell, file

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError, ValueError:  # Damaged files point before their start. FFmpeg expects a code.
            return -1


def _declared_s(decoder: Decoder) -> float | None:
    """The length that the file claims, where that can be trusted."""
    container, stream = decoder.container, decoder.stream
    if "mpeg" in container.format.name:  # Last stamp less first, which a clock reset makes nonsense.
        return None
    if container.format.name == "avi" and stream.frames:  # Its duration shrinks with the file.
        return stream.frames / decoder.fps
    if stream.duration and stream.time_base:
        return stream.duration * float(stream.time_base)
    if container.duration and len(container.streams) == 1:  # Some writers count from zero, not from the first frame.
        start = container.start_time or 0
        return (container.duration - (start if 0 < start < container.duration else 0)) / av.time_base
    return None


def _check_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise VideoError(
            f"The video lasts {duration_s / 3600:.1f} hours or more, "
            f"and the limit is {MAX_DURATION_S // 3600}. Split it."
        )


def _why_unreadable(head: bytes) -> str:
    if head[4:8] in MP4_BOXES:
        return (
            "This MP4 has no readable index, which is written last: the recording or copy was cut short. "
            "Export it again."
        )
    if any(mark in head for mark in PLAYLISTS):
        return "This is a playlist, which only points to other files. Send the video itself."
    return "This is not a video, or not in a supported format. MP4, MOV, MKV, WebM, AVI, TS, PS, FLV and ASF all work."
