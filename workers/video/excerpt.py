"""Keeps a live stream's last packets as they came, so that an event's clip can begin before the event does."""

import itertools
import json
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from safetensors.numpy import load, save

from workers.video.frame import Frame, Lens

MOST_BYTES = 100_000_000


@dataclass(slots=True)
class _Kept:
    data: bytes
    key: bool
    t_s: float = math.nan  # Until its frame has been decoded.


class Ring:
    def __init__(self) -> None:
        self._packets: deque[_Kept] = deque()
        self._first, self._size_bytes = 0, 0

    def add(self, data: bytes, key: bool) -> int:
        """Returns the packet's number."""
        self._packets.append(_Kept(data, key))
        self._size_bytes += len(data)
        while self._size_bytes > MOST_BYTES:
            self._drop(1)
        return self._first + len(self._packets) - 1

    def time(self, number: int, t_s: float) -> None:
        if 0 <= number - self._first < len(self._packets):
            self._packets[number - self._first].t_s = t_s

    def forget_before(self, t_s: float) -> None:
        self._drop(self._key_before(t_s))

    def pack(self, from_s: float, codec: av.VideoCodecContext, lens: Lens) -> bytes:
        packets = list(itertools.islice(self._packets, self._key_before(from_s), None))
        about = json.dumps({"codec": codec.name, "pixel_aspect": lens.pixel_aspect}).encode()
        parts = {"about": about, "extradata": codec.extradata or b"", "data": b"".join(each.data for each in packets)}
        sizes, times_s = np.array([len(each.data) for each in packets], int), np.array([each.t_s for each in packets])
        return save(
            {name: np.frombuffer(part, np.uint8) for name, part in parts.items()} | {"sizes": sizes, "t_s": times_s}
        )

    def _key_before(self, t_s: float) -> int:
        return max((index for index, each in enumerate(self._packets) if each.key and each.t_s <= t_s), default=0)

    def _drop(self, count: int) -> None:
        self._size_bytes -= sum(len(self._packets.popleft().data) for _ in range(count))
        self._first += count


def frames(packed: bytes, from_s: float, to_s: float) -> Iterator[Frame]:
    parts = load(packed)
    about, times_s = json.loads(parts["about"].tobytes()), parts["t_s"].tolist()
    codec, lens = cast(av.VideoCodecContext, av.CodecContext.create(about["codec"], "r")), Lens(about["pixel_aspect"])
    codec.extradata = parts["extradata"].tobytes() or None
    packets = [av.Packet(each.tobytes()) for each in np.split(parts["data"], np.cumsum(parts["sizes"]))[:-1]]
    for number, packet in enumerate(packets):
        packet.pts = number
    for each in (*packets, None):
        try:
            pictures = codec.decode(each)
        except av.FFmpegError:  # The live decoder met this damage too.
            continue
        for picture in pictures:
            if picture.pts is not None and from_s <= times_s[picture.pts] <= to_s:
                yield Frame(times_s[picture.pts], 0.0, False, picture, lens)
