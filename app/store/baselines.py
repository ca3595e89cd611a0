"""Cameras' baselines. Each version is a row that never changes, so that an upload can pin one."""

from typing import Any
from uuid import UUID

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.store import records
from app.store.tables import Baseline, Camera, Video


def replace(db: Session, camera: Camera, fields: dict[str, Any] | None) -> None:
    """The caller has locked the camera. None leaves it with no baseline."""
    own = Baseline.camera_id == camera.id
    db.execute(update(Baseline).where(own, Baseline.current).values(current=False))
    pinned = select(Video.id).where(Video.baseline_id == Baseline.id, Video.status.in_(("queued", "running")))
    db.execute(delete(Baseline).where(own, ~pinned.exists()))
    if fields:
        db.add(Baseline(camera_id=camera.id, **fields))
    db.flush()
    db.refresh(camera, ["baseline"])


def reset(db: Session, camera_id: UUID) -> None:
    camera = records.get(db, Camera, camera_id, lock=True)
    camera.resets, camera.revision = camera.resets + 1, camera.revision + 1
    replace(db, camera, None)
