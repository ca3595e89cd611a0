"""Reads a live camera. One thread only receives, so whoever decodes knows how far behind it is, and can catch up.

FFmpeg's errors quote the URL, password and all, so none of them leaves this file.
"""

import errno
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import av

from models.errors import OddsightError
from workers.video.decoding import Decoder, Position, VideoError
from workers.video.excerpt import Ring
from workers.video.frame import Frame
from workers.video.timeline import WallClock

OPEN_WITHIN_S, READ_WITHIN_S, FRAME_WITHIN_S = 10.0, 6.0, 30.0
DROP_AFTER_S, KEY_WITHIN_S, OPENING_BURST_S = 2.0, 12.0, 0.2
MOST_WAITING, IDLE_S = 600, 0.25
OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls,http,https",
    "format_whitelist": "rtsp,mpjpeg,mjpeg,jpeg_pipe",  # No playlists, which would open other URLs.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


class StreamError(OddsightError):
    """The camera cannot be read just now."""


class LoginError(StreamError):
    pass


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str = field(repr=False)
    transport: str
    verify_tls: bool

    def options(self) -> dict[str, str]:
        scheme = self.url.partition(":")[0]
        rtsp = {"rtsp_transport": self.transport, "allowed_media_types": "video"}
        tls = {"tls_verify": str(int(self.verify_tls))} if scheme.endswith("s") else {}
        return OPTIONS | tls | (rtsp if scheme.startswith("rtsp") else {"max_redirects": "0"})


class Stream:
    def __init__(self, endpoint: Endpoint, after_s: float | None = None) -> None:
        """Frames are timed in Unix seconds, later than `after_s`."""
        self.ring, self.arrived_s = Ring(), 0.0
        self.decoder: Decoder | None = None
        self._clock, self._opened_s, self._frame_s = WallClock(after_s), 0.0, 0.0
        self._waiting: deque[tuple[float, av.Packet[Any]]] = deque()
        self._arrival, self._closed = threading.Event(), threading.Event()
        self._failure: StreamError | None = None
        threading.Thread(target=self._receive, args=(endpoint,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    @property
    def lag_s(self) -> float:
        """How long ago the latest decoded frame arrived."""
        return time.time() - self.arrived_s

    def frames(self, idle: Callable[[], None]) -> Iterator[Frame]:
        """Ends only by raising `StreamError`, or what `idle` raises. That is called often while nothing comes."""
        while self.decoder is None:
            self._wait(idle)
        decoder, self._frame_s = self.decoder, time.time()
        decoder.packets = self._packets(idle)
        try:
            for frame in decoder:
                self._frame_s = self.arrived_s
                if decoder.has_clock or self.arrived_s - self._opened_s > OPENING_BURST_S:
                    t_s = self._clock.place(frame.t_s if decoder.has_clock else None, frame.step_s, self.arrived_s)
                    self.ring.time(decoder.position.packet, t_s)
                    yield replace(frame, t_s=t_s)
        except VideoError as error:
            raise StreamError(str(error)) from None

    def _packets(self, idle: Callable[[], None]) -> Iterator[tuple[int, av.Packet[Any]]]:
        dropping_since_s: float | None = time.time()  # Decoding starts, and starts again, at a key frame.
        while True:
            while not self._waiting:
                self._wait(idle)
            arrived_s, packet = self._waiting.popleft()
            now_s = time.time()
            if now_s - self._frame_s > FRAME_WITHIN_S + DROP_AFTER_S and arrived_s - self._frame_s > FRAME_WITHIN_S:
                if now_s - arrived_s < DROP_AFTER_S:
                    raise StreamError("The camera sends data, but no picture can be decoded from it.")
                self._frame_s = now_s  # It was we who stood still.
            if now_s - arrived_s > DROP_AFTER_S:
                dropping_since_s = now_s
            elif dropping_since_s is None or packet.is_keyframe or now_s - dropping_since_s > KEY_WITHIN_S:
                dropping_since_s, self.arrived_s = None, arrived_s
                yield self.ring.add(bytes(packet), packet.is_keyframe), packet

    def _wait(self, idle: Callable[[], None]) -> None:
        if self._failure:
            raise self._failure
        self._arrival.wait(IDLE_S)
        self._arrival.clear()
        idle()

    def _receive(self, endpoint: Endpoint) -> None:
        options, timeouts_s, began = endpoint.options(), (OPEN_WITHIN_S, READ_WITHIN_S), time.monotonic()
        try:
            with av.open(endpoint.url, container_options=options, timeout=timeouts_s) as container:
                decoder = Decoder(container, Position())
                packets, self._opened_s, self.decoder = container.demux(decoder.stream), time.time(), decoder
                try:
                    self._forward(packets)
                finally:  # The other thread may still be decoding.
                    self._arrival.set()
                    self._closed.wait()
        except Exception as error:
            timed_out = time.monotonic() - began >= OPEN_WITHIN_S  # RTSP reports silence as invalid data.
            self._failure = self._failure or _explained(TimeoutError() if timed_out else error, endpoint)
            self._arrival.set()

    def _forward(self, packets: Iterator[av.Packet[Any]]) -> None:
        failure = StreamError("The camera ended the stream.")
        try:
            for packet in packets:
                if self._closed.is_set():
                    break
                if len(self._waiting) >= MOST_WAITING:
                    self._waiting.popleft()  # It is so old that it would be dropped anyway.
                if packet.size:
                    self._waiting.append((time.time(), packet))
                    self._arrival.set()
        except Exception as error:
            failure = _explained(error, None)
        self._failure = failure


def _explained(error: Exception, endpoint: Endpoint | None) -> StreamError:
    """`endpoint` is given while the stream is still being opened."""
    if isinstance(error, VideoError):
        return StreamError("The stream has no video that can be decoded. Set the camera to H.264, H.265 or MJPEG.")
    reason = getattr(error, "strerror", None) or type(error).__name__
    if isinstance(error, av.error.ExitError | TimeoutError):
        return StreamError(
            f"The camera sent nothing for {READ_WITHIN_S:g} s."
            if endpoint is None
            else f"The camera sent no video within {OPEN_WITHIN_S:g} s. Check its address, port and transport."
        )
    if endpoint is None:
        return StreamError(f"The connection broke: {reason}.")
    match error:
        case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
            return LoginError("The camera refused the username or password.")
        case av.error.HTTPNotFoundError():
            return StreamError("The camera has no stream at this path.")
        case ConnectionRefusedError():
            return StreamError("The camera is unreachable: its host refused the connection. Check the port.")
        case OSError(errno=errno.ENETUNREACH | errno.EHOSTUNREACH):
            return StreamError(f"The camera is unreachable: {reason}.")
    hint = "Check that the URL is that of an RTSP or MJPEG stream"
    if endpoint.url.startswith("rtsp"):
        hint += f", and that the camera accepts the transport {endpoint.transport}"
    if endpoint.verify_tls and endpoint.url.startswith(("rtsps", "https")):
        hint += ". If its certificate is self-signed, set verify_tls to false"
    return StreamError(f"The stream could not be opened: {reason}. {hint}.")
