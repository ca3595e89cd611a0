"""Takes a multipart file into storage. Unless a row comes to own it, it is removed again, whatever goes wrong."""

import errno
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from uuid import UUID, uuid4

from fastapi import HTTPException, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.api import multipart, problems, waiting
from app.store import blobs, jobs
from app.store.services import Services
from app.store.tables import Record

LONGEST_UPLOAD_S = 48 * 3600


def named_file(description: str) -> dict[str, Any]:
    """The form that `name` reads."""
    return {
        "file": {"type": "string", "format": "binary", "description": description},
        "name": {"type": "string", "default": ""},
    }


def documented(form: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "required": ["file"], "properties": form}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


async def store[Row: Record](
    request: Request, services: Services, max_bytes: int, accept: Callable[[Session, UUID, multipart.Received], Row]
) -> Row:
    """`accept` adds the row that owns the file, under the given id, or returns an earlier row."""
    boundary, blob_id, kept = multipart.boundary(request, max_bytes), uuid4(), False
    await waiting.transact(services, lambda db: jobs.add(db, "purge", blob_id, delay_s=LONGEST_UPLOAD_S))

    def own(db: Session) -> Row:
        row = accept(db, blob_id, received)
        if row.id == blob_id and not jobs.remove(db, "purge", blob_id):
            raise HTTPException(409, f"The upload took more than {LONGEST_UPLOAD_S // 3600} hours. Send it again.")
        return row

    try:
        services.blobs.check_room(int(request.headers.get("content-length", 0)))
        with ExitStack() as writing:
            sink = await run_in_threadpool(writing.enter_context, services.blobs.create(blobs.original(blob_id)))
            received = await multipart.receive(request, boundary, sink, max_bytes, services.blobs.check_room)
            await run_in_threadpool(writing.close)
        row = await waiting.transact(services, own)
        kept = row.id == blob_id
    except problems.DATABASE_ERRORS:
        kept = True  # The commit may have gone through. If it did not, the purge job is still there.
        raise
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        raise HTTPException(
            507 if full else 503, f"The file could not be stored: {error.strerror or error}."
        ) from error
    finally:
        if not kept:
            await run_in_threadpool(_discard, services, blob_id)
    return row


def filename(received: multipart.Received) -> str:
    return _printable(re.split(r"[/\\]", received.filename or "")[-1])[-255:]


def name(received: multipart.Received) -> str:
    """For a form whose only other field is an optional name."""
    if unknown := received.fields.keys() - {"name"}:
        raise HTTPException(422, f"{min(unknown)}: there is no such field.")
    given = b"".join(received.fields["name"]).decode(errors="replace")
    return _printable(given).strip()[:200] or filename(received) or "unnamed"


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", "", text)


def _discard(services: Services, blob_id: UUID) -> None:
    with suppress(OSError, *problems.DATABASE_ERRORS):  # The purge job does it later.
        services.blobs.purge(blob_id)
        with services.sessions.begin() as db:
            jobs.remove(db, "purge", blob_id)
