"""The outbox. A notice and its deliveries are written by the transaction that they tell of, or not at all."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import delete, event, func, select
from sqlalchemy.orm import Session

from app.store import jobs, records
from app.store.database import Sessions
from app.store.links import Links
from app.store.shapes import CameraBrief, EventOut, NoticeOut
from app.store.tables import Camera, Delivery, Event, Notice, NoticeType, Webhook

UNWRITTEN = "unwritten_notices"
OUTBOX_LOCK = 0x0DD6
KEPT = timedelta(days=7)


def tell(db: Session, kind: NoticeType, camera_id: UUID | None, about: Event | None = None) -> None:
    camera = db.get(Camera, camera_id) if camera_id else None
    body: dict[str, Any] = {
        "camera": camera and CameraBrief.model_validate(camera).model_dump(mode="json"),
        "event": about and EventOut.model_validate(about).model_dump(mode="json"),
    }
    live = about is None or about.video_id is None
    notice = Notice(type=kind, live=live, camera_id=camera_id if live else None, event_id=about and about.id, body=body)
    db.info.setdefault(UNWRITTEN, []).append(notice)


def write_before_commit(sessions: Sessions) -> None:
    @event.listens_for(sessions, "before_commit")
    def write(db: Session) -> None:
        if not (notices := db.info.pop(UNWRITTEN, [])):
            return
        webhooks = db.scalars(select(Webhook).with_for_update(read=True, key_share=True)).all()
        # Under this lock numbers rise in the order of commits, so a reader that resumes after one misses none.
        db.execute(select(func.pg_advisory_xact_lock(OUTBOX_LOCK)))
        db.add_all(notices)
        db.flush()
        for notice in notices:
            for webhook in webhooks:
                if (notice.live or webhook.uploads) and notice.type in (webhook.types or [notice.type]):
                    deliver(db, webhook, notice)


def deliver(db: Session, webhook: Webhook, notice: Notice) -> Delivery:
    db.add(delivery := Delivery(webhook_id=webhook.id, notice=notice))
    db.flush()
    jobs.add(db, "deliver", delivery.id)
    return delivery


def ping(db: Session, webhook: Webhook) -> Delivery:
    return deliver(db, webhook, Notice(type="ping", live=True, body={"camera": None, "event": None}))


def retry(db: Session, delivery_id: UUID) -> Delivery:
    jobs.add(db, "deliver", delivery_id)
    delivery = records.get(db, Delivery, delivery_id, lock=True)
    delivery.status = "pending"
    return delivery


def newest(db: Session) -> int:
    return db.scalar(select(func.max(Notice.id)).where(Notice.type != "ping")) or 0


def between(db: Session, after: int, last: int, limit: int) -> Sequence[Notice]:
    query = select(Notice).where(Notice.id > after, Notice.id <= last, Notice.type != "ping")
    return db.scalars(query.order_by(Notice.id).limit(limit)).all()


def shown(notice: Notice, links: Links) -> NoticeOut:
    about = notice.body["event"] and links.event(notice.body["event"])
    return NoticeOut(
        id=str(notice.id), type=notice.type, timestamp=notice.created_at, event=about, camera=notice.body["camera"]
    )


def forget_old(db: Session) -> None:
    old = select(Notice.id).where(Notice.created_at < func.now() - KEPT).limit(1000)
    db.execute(delete(Notice).where(Notice.id.in_(old)))
