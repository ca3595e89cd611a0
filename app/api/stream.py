"""`GET /v1/events/stream`: the outbox as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.concurrency import run_in_threadpool

from app.api import access, problems
from app.api.parameters import Connected, links_for
from app.store import notices
from app.store.services import Services
from app.store.tables import Notice

router = APIRouter(tags=["events"])

POLL_S, CHECK_EVERY_S, AT_ONCE = 0.1, 5.0, 200


class Head:
    """The newest notice's number. All of a process's subscribers share one query."""

    def __init__(self, services: Services) -> None:
        self._services, self._lock = services, asyncio.Lock()
        self._newest, self._read_at = 0, 0.0

    async def read(self, within_s: float) -> int:
        async with self._lock:
            if time.monotonic() - self._read_at >= within_s:
                self._read_at, self._newest = time.monotonic(), await run_in_threadpool(self._query)
            return self._newest

    def _query(self) -> int:
        with self._services.sessions() as db:
            return notices.newest(db)


@router.get("/events/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def stream_events(
    request: Request,
    services: Connected,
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

    def fetch(after: int, last: int) -> tuple[int, bytes]:
        with services.sessions() as db:
            found = notices.between(db, after, last, AT_ONCE)
        shown = (notices.shown(each, links_for(request)) for each in found if wanted(each))
        messages = b"".join(format_sse_event(data_str=each.model_dump_json(), id=each.id) for each in shown)
        return found[-1].id if len(found) == AT_ONCE else last, messages

    async def messages() -> AsyncIterator[bytes]:
        after, checked_at = start, time.monotonic()
        yield format_sse_event(id=str(after), retry=1000)  # A reader that is cut off before any notice can resume too.
        try:
            while True:
                if (last := await head.read(POLL_S)) > after:
                    after, sent = await run_in_threadpool(fetch, after, last)
                    yield sent
                else:
                    await asyncio.sleep(POLL_S)
                if time.monotonic() - checked_at >= CHECK_EVERY_S:
                    if not await run_in_threadpool(access.is_valid, services, request.state.caller):
                        return
                    checked_at = time.monotonic()
                    yield KEEPALIVE_COMMENT
        except problems.DATABASE_ERRORS:  # The reader connects again, and resumes.
            return

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(messages(), media_type="text/event-stream", headers=headers)
