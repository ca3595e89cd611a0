"""Deletes what is too old, and the oldest of what is too much. Confirmed incidents and baselines are spared."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import case, delete, func, literal, select

from app.store import database, events, videos
from app.store.errors import StoreError
from app.store.scores import GRAINS
from app.store.services import Services
from app.store.tables import AuditEntry, Camera, Event, Moment, ScoreChunk, Video

AT_ONCE, ROWS_AT_ONCE = 300, 20_000
AROUND_S = 60  # Scores are kept this far around a confirmed incident.

log = logging.getLogger(__name__)

_LIVE = Event.video_id.is_(None), Event.end_s.is_not(None), Event.verdict.is_distinct_from("incident")
_UPLOADS = (
    Video.purpose == "analyse",
    Video.status.not_in(("queued", "running")),
    ~select(Event.id).where(Event.video_id == Video.id, Event.verdict == "incident").exists(),
)


def retain(services: Services) -> None:
    settings, now = services.settings, datetime.now(UTC)
    try:
        live_from = now - timedelta(days=settings.keep_live_days)
        _forget_scores_and_moments(services, live_from)
        doomed = _oldest(services, live_from, None)
        if settings.keep_uploads_days:
            doomed += _oldest(services, None, now - timedelta(days=settings.keep_uploads_days))
        for kind, row_id, _ in doomed:
            _delete(services, kind, row_id, "age")
        if settings.max_storage_bytes and (over_bytes := _stored_bytes(services) - settings.max_storage_bytes) > 0:
            for kind, row_id, size_bytes in _oldest(services, now, now, sized=True):
                over_bytes -= size_bytes * (over_bytes > 0 and _delete(services, kind, row_id, "size"))
    except database.AWAY as error:
        log.warning("Could not apply retention: %s", error)


def _oldest(
    services: Services, live_before: datetime | None, uploaded_before: datetime | None, sized: bool = False
) -> list[Any]:
    """Each one's kind, id and bytes."""
    clips = select(func.coalesce(func.sum(Event.clip_bytes), 0)).where(Event.video_id == Video.id).scalar_subquery()
    parts = []
    for kind, table, at, size, spared, before in (
        ("events", Event, Event.started_at, Event.clip_bytes, _LIVE, live_before),
        ("videos", Video, Video.created_at, _original_bytes() + clips, _UPLOADS, uploaded_before),
    ):
        if before:
            found = select(literal(kind), table.id, size, at.label("at")).where(
                *spared, at < before, size >= int(sized)
            )
            parts.append(found.order_by(at).limit(AT_ONCE))
    with services.sessions() as db:
        return [
            row[:3]
            for row in sorted((row for part in parts for row in db.execute(part)), key=lambda row: row.at)[:AT_ONCE]
        ]


def _original_bytes() -> Any:
    return case((Video.features_only, 0), else_=Video.size_bytes)


def _stored_bytes(services: Services) -> int:
    with services.sessions() as db:
        return sum(int(db.scalar(select(func.sum(each))) or 0) for each in (_original_bytes(), Event.clip_bytes))


def _delete(services: Services, kind: str, row_id: UUID, why: str) -> bool:
    table, allowed, remove = (Event, _LIVE, events.delete) if kind == "events" else (Video, _UPLOADS, videos.delete)
    with suppress(StoreError), services.sessions.begin() as db:  # Another machine may have been quicker.
        # A verdict that is being given now is waited for, and then counts.
        judged = Event.id == row_id if kind == "events" else Event.video_id == row_id
        db.execute(select(Event.id).where(judged).with_for_update(key_share=True))
        if db.scalar(select(table.id).where(table.id == row_id, *allowed)):
            remove(db, row_id)
            action = f"DELETE /v1/{kind}/{row_id}"
            db.add(
                AuditEntry(actor="retention", actor_name="retention", action=action, status=204, details={"by": why})
            )
            return True
    return False


def _forget_scores_and_moments(services: Services, before: datetime) -> None:
    during = select(Event.id).where(
        Event.camera_id == ScoreChunk.camera_id,
        Event.verdict == "incident",
        Event.start_s - AROUND_S <= ScoreChunk.last_s,
        Event.end_s + AROUND_S >= ScoreChunk.first_s,
    )
    with services.sessions() as db:
        camera_ids = db.scalars(select(Camera.id)).all()
    for camera_id in camera_ids:
        old = (
            ScoreChunk.camera_id == camera_id,
            ScoreChunk.grain_s.in_((0, *GRAINS)),
            ScoreChunk.last_s < before.timestamp(),
        )
        chunks = select(ScoreChunk.id).where(*old, ~during.exists())
        looks = select(Moment.id).where(Moment.camera_id == camera_id, Moment.video_id.is_(None), Moment.at < before)
        with services.sessions.begin() as db:
            for table, ids in ((ScoreChunk, chunks), (Moment, looks)):
                db.execute(delete(table).where(table.id.in_(ids.limit(ROWS_AT_ONCE).correlate(None))))
