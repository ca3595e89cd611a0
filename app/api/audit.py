"""The audit log. An entry is written before its request is carried out, so nothing happens unrecorded."""

import json
import re
from contextlib import suppress
from typing import Any
from uuid import UUID

from fastapi import APIRouter
from pydantic import AwareDatetime, Field
from sqlalchemy import select, update
from sqlalchemy.orm import Session
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import problems, waiting
from app.api.access import BY_SETTING, UPLOADS
from app.api.parameters import Cursor, Database, Limit, Page
from app.store import pages
from app.store.services import Services
from app.store.shapes import Shape
from app.store.tables import AuditEntry, Key

router = APIRouter(tags=["audit"])
UNRECORDED = {("POST", "/v1/videos"), ("POST", "/v1/signed-urls")}
# Of other fields only the name is kept, since a value may be a password, or outlive what it was about.
TOLD = {"verdict", "label", "role", "enabled", "threshold", "features_only", "snoozed_until", "default", "kind"}
MOST_FIELDS, LONGEST = 30, 200


class EntryOut(Shape):
    id: UUID
    created_at: AwareDatetime
    actor: str = Field(description="A key's id, `settings` for ODDSIGHT_ADMIN_KEY, `retention` or `command`.")
    actor_name: str
    action: str = Field(examples=["PUT /v1/events/.../verdict"])
    status: int | None = Field(description="Null: it was cut off, and may or may not have been carried out.")
    request_id: str | None
    details: dict[str, Any]


@router.get("/audit")
def list_audit_entries(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[EntryOut]:
    """Newest first."""
    rows, next_cursor = pages.read(db, select(AuditEntry), cursor, limit)
    return Page(items=[EntryOut.model_validate(row) for row in rows], next_cursor=next_cursor)


class Recorder:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services = app, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state, route = scope.get("state", {}), (scope.get("method", ""), scope.get("path", ""))
        if "caller" not in state or route[0] in ("GET", "HEAD", "OPTIONS") or route in UNRECORDED:
            return await self.app(scope, receive, send)
        body, start = bytearray(), None

        def begin(db: Session) -> UUID:
            key = None if state["caller"] == BY_SETTING else db.get(Key, UUID(state["caller"]))
            who = {"actor": state["caller"], "actor_name": key.name if key else "ODDSIGHT_ADMIN_KEY"}
            db.add(entry := AuditEntry(**who, action=_plain(" ".join(route)), request_id=state["request_id"]))
            db.flush()
            return entry.id

        async def noting() -> Message:
            message = await receive()
            body.extend(b"" if route in UPLOADS else message.get("body", b""))
            return message

        async def finishing(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start":
                start = message
                return
            if start:
                outcome = {"status": start["status"], "details": _details(body, message.get("body", b""))}
                with suppress(*problems.DATABASE_ERRORS):
                    ended = update(AuditEntry).where(AuditEntry.id == entry_id).values(outcome)
                    await waiting.transact(self.services, lambda db: db.execute(ended))
                await send(start)
                start = None
            await send(message)

        try:
            entry_id = await waiting.transact(self.services, begin)
        except problems.DATABASE_ERRORS as error:
            return await problems.explain(error)(scope, receive, send)
        return await self.app(scope, noting, finishing)


def _details(body: bytearray, reply: bytes) -> dict[str, str]:
    details = {}
    with suppress(ValueError, AttributeError, RecursionError):
        sent = list(json.loads(body).items())[:MOST_FIELDS]
        details = {_plain(name): _plain(str(value)) if name in TOLD else "set" for name, value in sent}
    made = re.match(rb'\{"id":"([0-9a-f-]{36})"', reply)
    return details | ({"id": made[1].decode()} if made else {})


def _plain(text: str) -> str:
    return "".join(filter(str.isprintable, text[:LONGEST]))
