"""Streams a multipart body. The file goes straight to storage, never into memory or a temporary folder."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart.exceptions import MultipartParseError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

MAX_FORM_BYTES = 256_000  # All that is not the file.
BATCH_BYTES = 1 << 20


@dataclass(slots=True)
class Received:
    filename: str | None = None
    size_bytes: int = 0
    sha256: str = ""
    fields: dict[str, list[bytearray]] = field(default_factory=lambda: defaultdict(list))


def boundary(request: Request, max_bytes: int) -> bytes:
    """Refuses what the headers alone rule out."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not 0 < len(options.get(b"boundary", b"")) <= 200:
        raise HTTPException(
            415, "Send multipart/form-data with the file in the field `file`, as `curl -F file=@video.mp4` does."
        )
    if int(request.headers.get("content-length", 0)) > max_bytes + MAX_FORM_BYTES:
        raise _too_large(max_bytes)
    return options[b"boundary"]


async def receive(
    request: Request, boundary: bytes, sink: BinaryIO, max_bytes: int, check: Callable[[], None]
) -> Received:
    form = _Form(boundary, sink, max_bytes)
    batch = bytearray()
    try:
        async for chunk in request.stream():
            batch += chunk
            if len(batch) >= BATCH_BYTES:
                check()
                await run_in_threadpool(form.feed, bytes(batch))
                batch.clear()
        await run_in_threadpool(form.feed, bytes(batch))
    except MultipartParseError as error:
        raise HTTPException(400, f"The multipart body is malformed: {error}") from error
    except ClientDisconnect:
        pass
    if not form.ended:
        raise HTTPException(400, "The upload stopped before its end. Send it again.")
    if form.received.filename is None:
        raise HTTPException(422, "file: no file was sent in this field.")
    form.received.sha256 = form.digest.hexdigest()
    return form.received


def _too_large(max_bytes: int) -> HTTPException:
    return HTTPException(
        413, f"The file is larger than the limit of {max_bytes:,} bytes. Split it, or raise ODDSIGHT_MAX_UPLOAD_BYTES."
    )


class _Form:
    def __init__(self, boundary: bytes, sink: BinaryIO, max_bytes: int) -> None:
        self.received, self.digest, self.ended = Received(), hashlib.sha256(), False
        self._sink, self._max_bytes, self._fed_bytes = sink, max_bytes, 0
        self._headers = bytearray()
        self._value: bytearray | None = None  # None while the part is the file.
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, start, end: self._headers.extend(data[start:end].lower()),
                "on_header_value": lambda data, start, end: self._headers.extend(data[start:end]),
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._take,
                "on_end": self._end,
            },
        )

    def feed(self, data: bytes) -> None:
        self._parser.write(data)
        self._fed_bytes += len(data)
        if self._fed_bytes - self.received.size_bytes > MAX_FORM_BYTES:
            raise HTTPException(
                413, f"Fields other than `file` may hold {MAX_FORM_BYTES:,} bytes in all. Send the video as `file`."
            )

    def _begin_part(self) -> None:
        disposition = bytes(self._headers).partition(b"content-disposition")[2].partition(b"\n")[0]
        options = parse_options_header(disposition)[1]
        name = options.get(b"name", b"").decode(errors="replace")
        if name != "file":
            self._value = bytearray()
            self.received.fields[name].append(self._value)
        elif self.received.filename is not None:
            raise HTTPException(422, "file: send one video in each request.")
        elif b"filename" not in options:
            raise HTTPException(
                422, "file: this is text, not a file. With curl, put @ before the path: -F file=@video.mp4"
            )
        else:
            self._value, self.received.filename = None, options[b"filename"].decode(errors="replace")

    def _take(self, data: bytes, start: int, end: int) -> None:
        part = memoryview(data)[start:end]
        if self._value is not None:
            self._value.extend(part)
            return
        self.received.size_bytes += len(part)
        if self.received.size_bytes > self._max_bytes:
            raise _too_large(self._max_bytes)
        self.digest.update(part)
        self._sink.write(part)

    def _end(self) -> None:
        self.ended = True
