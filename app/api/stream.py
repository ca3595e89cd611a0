"""`GET /v1/events/stream`: the outbox as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.concurrency import run_in_threadpool

from app.api import access, problems, waiting
from app.store import notices
from app.store.links import Links
from app.store.services import Services
from app.store.tables import Notice

router = APIRouter(tags=["events"])

POLL_S, KEEPALIVE_S, AT_ONCE = 0.1, 5.0, 200
RECENT, FRESH = 1000, timedelta(seconds=2)


class Head:
    """The newest notices, and the keys that are valid. All of a process's subscribers share one reading of them."""

    def __init__(self, services: Services) -> None:
        self._services, self._lock, self._read_at = services, asyncio.Lock(), 0.0
        self._recent: tuple[int, list[Notice]] | None = None  # All notices after this number.
        self._newest, self.callers = 0, set[str]()
        self.message = lru_cache(4 * RECENT)(self._message)

    async def read(self, within_s: float) -> int:
        asked_at = time.monotonic()
        async with self._lock:
            if asked_at - self._read_at >= within_s:
                began = time.monotonic()
                await run_in_threadpool(self._query)
                self._read_at = began
            return self._newest

    async def between(self, after: int, last: int) -> Sequence[Notice]:
        if self._recent and after >= self._recent[0]:
            return [each for each in self._recent[1] if after < each.id <= last][:AT_ONCE]
        return await waiting.transact(self._services, lambda db: notices.between(db, after, last, AT_ONCE))

    def _query(self) -> None:
        with self._services.sessions() as db:
            newest, self.callers = notices.newest(db), access.valid_callers(self._services, db)
            after, kept = self._recent or (newest, [])
            if not 0 <= newest - self._newest <= RECENT:
                after, kept = newest, []
            elif newest > self._newest:
                kept = [*kept, *notices.between(db, self._newest, newest, RECENT)]
            # Only what is fresh is kept, so that a reader who resumes gets nothing that was deleted long ago.
            stale = sum(datetime.now(UTC) - each.created_at > FRESH for each in kept)
            self._recent = kept[stale - 1].id if stale else after, kept[stale:]
            self._newest = newest

    def _message(self, notice: Notice, base_url: str, caller: str) -> bytes:
        shown = notices.shown(notice, Links(self._services.vault, base_url, caller))
        return format_sse_event(data_str=shown.model_dump_json(), id=shown.id)


@router.get("/events/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def stream_events(
    request: Request,
    uploads: Annotated[bool, Query(description="Also the events of uploads.")] = False,
    camera_id: UUID | None = None,
    header_id: Annotated[int | None, Header(alias="Last-Event-ID", ge=0, lt=2**63)] = None,
    last_event_id: Annotated[int | None, Query(ge=0, lt=2**63, description="The same as the header.")] = None,
) -> StreamingResponse:
    """Each message is a notice in JSON. Notices are kept for seven days, and a reader that resumes misses none."""
    head: Head = request.app.state.head
    newest = await head.read(0)
    start = min(next(each for each in (header_id, last_event_id, newest) if each is not None), newest)

    def wanted(notice: Notice) -> bool:
        camera = notice.body["camera"] or {}
        return (notice.live or uploads) and (camera_id is None or camera.get("id") == str(camera_id))

    async def messages() -> AsyncIterator[bytes]:
        after, sent_at, caller, base_url = start, time.monotonic(), request.state.caller, str(request.base_url)
        yield format_sse_event(id=str(after), retry=1000)  # A reader that is cut off before any notice can resume too.
        with suppress(*problems.DATABASE_ERRORS):  # The reader connects again, and resumes.
            while True:
                last = await head.read(POLL_S)
                if caller not in head.callers:
                    return
                found = await head.between(after, last) if last > after else []
                after = found[-1].id if len(found) == AT_ONCE else max(last, after)
                sent = b"".join(head.message(each, base_url, caller) for each in found if wanted(each))
                if sent or time.monotonic() - sent_at >= KEEPALIVE_S:
                    sent_at = time.monotonic()
                    yield sent or KEEPALIVE_COMMENT
                await asyncio.sleep(POLL_S * (len(found) < AT_ONCE))

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(messages(), media_type="text/event-stream", headers=headers)
