"""An upload's life: pinned, accepted, ended, deleted."""

import json
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store import blobs, datasets, events, jobs, missions, records, registry
from app.store.errors import ConflictError, InvalidError, NotFoundError
from app.store.tables import Camera, Event, Video, VideoStatus


def pin(db: Session, video: Video, asked_missions: list[str] | None) -> None:
    """Settles what the video is scored with. What the upload leaves open comes from its camera."""
    if video.camera_id:
        try:
            camera = records.get(db, Camera, video.camera_id, lock=True)
        except NotFoundError as error:
            raise InvalidError(f"camera_id: {error}") from None
        asked_missions = camera.missions if asked_missions is None else asked_missions
        video.threshold = camera.threshold if video.threshold is None else video.threshold
        video.features_only |= camera.features_only
        video.zones, video.masks = camera.zones, [*camera.masks, *video.masks]
        video.false_alarms_per_day, video.predictors = camera.false_alarms_per_day, camera.predictors
        video.baseline_id = camera.baseline.id if camera.baseline else None
    in_use = registry.in_use(db)
    video.own_missions, video.model_ids = in_use.own_missions, list(map(str, in_use.model_ids))
    video.missions = missions.choose(missions.definitions(db, in_use.own_missions), asked_missions)
    if not (video.missions or video.camera_id):
        raise InvalidError("missions: none is on by default, so name some.")


def accept(db: Session, video: Video) -> Video:
    """Queues the video, or returns the earlier one that has its idempotency key."""
    try:
        with db.begin_nested():
            db.add(video)
    except IntegrityError:
        earlier = db.scalars(select(Video).where(Video.idempotency_key == video.idempotency_key)).one()
        if earlier.request_sha256 != video.request_sha256:
            raise ConflictError(
                "This Idempotency-Key was used for another file or other options. Send a new key."
            ) from None
        return earlier
    jobs.add(db, "analyse", video.id)
    return video


def end(db: Session, video: Video, status: VideoStatus, error: str | None = None) -> None:
    """What was scored so far stays, and an event that is still open ends where the scores do."""
    jobs.remove(db, "analyse", video.id)
    video.status, video.error, video.eta_s = status, error, None
    if status == "done":
        video.progress = 1.0
    events.close_open(db, video, video.duration_s)
    if video.features_only:
        jobs.purge(db, video.id, blobs.original(video.id))


def cancel(db: Session, video_id: UUID) -> Video:
    jobs.remove(db, "analyse", video_id)
    video = records.get(db, Video, video_id, lock=True)
    if video.status in ("done", "failed"):
        raise ConflictError(f"This video is already {video.status}, so there is nothing to cancel.")
    end(db, video, "cancelled")
    return video


def delete(db: Session, video_id: UUID) -> None:
    jobs.remove(db, "analyse", video_id)
    video = records.get(db, Video, video_id, lock=True)
    datasets.remake_without(db, Event.video_id == video_id)
    if video.taught and video.camera_id:
        jobs.add(db, "unlearn", video_id, note=json.dumps([str(video.camera_id), video.taught]).encode())
    db.delete(video)
    jobs.add(db, "purge", video_id)
