"""Serves a blob, whole or by `Range`, from any storage."""

import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import quote

from fastapi import HTTPException, Request
from fastapi.responses import StreamingResponse

from app.store.blobs import Blobs

PIECE_BYTES = 1 << 19


def documented(*media_types: str) -> dict[str, Any]:
    content = {"content": {each: {"schema": {"type": "string", "format": "binary"}} for each in media_types}}
    return {"response_class": StreamingResponse, "responses": {200: content, 206: content}}


def reply(request: Request, blobs: Blobs, name: str, media_type: str, filename: str) -> StreamingResponse:
    try:
        file = blobs.open(name)
    except FileNotFoundError:
        raise HTTPException(404, f"{filename} is not in storage.") from None
    size = file.seek(0, os.SEEK_END)
    headers = {
        "Accept-Ranges": "bytes",
        "Content-Disposition": f"inline; filename*=UTF-8''{quote(filename, safe='')}",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }
    start, stop, status = 0, size, 200
    if asked := re.fullmatch(r"bytes=(?=-?\d)(\d{0,18})-(\d{0,18})", request.headers.get("range", "")):
        first, last = asked.groups()
        start = int(first) if first else max(0, size - int(last))
        stop = min(size, int(last) + 1) if first and last else size
        if start >= stop:
            file.close()
            raise HTTPException(
                416, f"The range lies outside the file's {size} bytes.", {"Content-Range": f"bytes */{size}"}
            )
        status, headers["Content-Range"] = 206, f"bytes {start}-{stop - 1}/{size}"
    return StreamingResponse(
        _pieces(file, start, stop), status, headers | {"Content-Length": str(stop - start)}, media_type
    )


def _pieces(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for at in range(start, stop, PIECE_BYTES):
            yield file.read(min(PIECE_BYTES, stop - at))
