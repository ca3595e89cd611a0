"""False alarms that quieten their look-alikes on one camera, for a while."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Select, delete, func, select
from sqlalchemy.orm import Session

from app.store.tables import Event, Suppression

LASTS = timedelta(days=30)
MOST_APPLIED = 200


def add(db: Session, event: Event) -> None:
    if event.camera_id and event.encoder:
        db.add(
            Suppression(camera_id=event.camera_id, event_id=event.id, label=event.label, expires_at=func.now() + LASTS)
        )


def remove(db: Session, event: Event) -> None:
    db.execute(delete(Suppression).where(Suppression.event_id == event.id))


def in_force(camera_id: UUID, at: datetime | None = None) -> Select[Suppression]:
    time: ColumnElement[datetime] | datetime = at or func.clock_timestamp()
    return select(Suppression).where(
        Suppression.camera_id == camera_id, Suppression.created_at <= time, Suppression.expires_at > time
    )


def applied(db: Session, camera_id: UUID, at: datetime | None = None) -> Sequence[UUID]:
    """The ids of the newest suppressions' events."""
    newest = in_force(camera_id, at).order_by(Suppression.created_at.desc()).limit(MOST_APPLIED)
    return db.scalars(newest.with_only_columns(Suppression.event_id)).all()


def likenesses(db: Session, event_ids: Sequence[UUID], encoder: str) -> list[bytes]:
    found = db.scalars(select(Event.likeness).where(Event.id.in_(event_ids), Event.encoder == encoder))
    return [each for each in found if each]
