"""A camera's life: its settings, the job that watches it, and whether it is online."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import delete as delete_rows
from sqlalchemy import func, select, text, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store import addresses, blobs, datasets, events, jobs, missions, notices, records
from app.store.errors import ConflictError, InvalidError
from app.store.series import Gap
from app.store.tables import Camera, CameraStatus, Connection, Event, Job, Moment
from app.store.vault import Vault

CONNECTION = ("url", "username", "password", "transport", "verify_tls")
ONLINE = ("learning", "watching")
UNWATCHED = "No worker is watching it: none serves the cameras queue, or all are full."
STORED_WITHIN_S = 10
SILENT_AFTER = timedelta(seconds=45)  # Longer than a living worker takes to say so itself.
UNWATCHED_AFTER = timedelta(seconds=15)
_PULSE = text("""
    UPDATE cameras
    SET last_frame_at = coalesce(:last_frame_at, last_frame_at), analysed_fps = coalesce(:analysed_fps, analysed_fps)
    WHERE id = :camera AND EXISTS (SELECT FROM jobs WHERE id = :job AND token = :token)
    RETURNING revision
""")


def create(db: Session, vault: Vault, settings: Mapping[str, Any]) -> Camera:
    return _apply(db, vault, Camera(status="idle"), settings)


def change(db: Session, vault: Vault, camera_id: UUID, changes: Mapping[str, Any]) -> Camera:
    jobs.lock(db, "watch", camera_id)
    camera = records.get(db, Camera, camera_id, lock=True)
    return _apply(db, vault, camera, {**changes, "revision": camera.revision + 1})


def _apply(db: Session, vault: Vault, camera: Camera, changes: Mapping[str, Any]) -> Camera:
    if changes.get("missions") is not None:
        changes = {**changes, "missions": missions.choose(missions.definitions(db), changes["missions"])}
    connect(camera, vault, changes)
    for name in changes.keys() - CONNECTION:
        setattr(camera, name, changes[name])
    name = camera.name
    try:
        db.add(camera)
        db.flush()
    except IntegrityError:
        raise ConflictError(f"There is already a camera named {name!r}.") from None
    if changes.get("features_only") and camera.revision:
        jobs.purge(db, camera.id, blobs.snapshot(camera.id))
    wanted = camera.enabled and camera.url is not None
    if wanted and camera.status == "idle":
        jobs.add(db, "watch", camera.id)
        report(db, camera, "connecting", "Waiting for a worker.")
    elif not wanted and camera.status != "idle":
        jobs.remove(db, "watch", camera.id)
        report(db, camera, "idle", None)
    return camera


def connect(target: Connection, vault: Vault, changes: Mapping[str, Any]) -> None:
    """Sets how to reach a stream. A login in the URL is moved out of it, and one that is not named again stays."""
    login = {name: changes[name] or None for name in ("username", "password") if name in changes}
    if "url" in changes and not changes["url"]:
        target.url = target.sealed_url = None
        login = {"username": None, "password": None}
    elif changes.get("url") and not (changes["url"] == target.url and addresses.HIDDEN in changes["url"]):
        address = addresses.parse(changes["url"], addresses.CAMERA_SCHEMES)
        target.url, target.sealed_url = address.shown, vault.seal(address.url)
        for name in ("username", "password"):
            if inside := getattr(address, name):
                if login.get(name) not in (None, inside):
                    raise InvalidError(f"{name}: it differs from the one in the URL. Send only one.")
                login[name] = inside
    if "username" in login:
        target.username = login["username"]
    if "password" in login:
        target.sealed_password = login["password"] and vault.seal(login["password"])
    for name in changes.keys() & {"transport", "verify_tls"}:
        setattr(target, name, changes[name])


def connection(source: Connection) -> dict[str, Any]:
    return {name: getattr(source, name) for name in Connection.__annotations__}


def address(source: Connection, vault: Vault) -> addresses.Address:
    password = source.sealed_password and vault.unseal(source.sealed_password)
    return addresses.Address(vault.unseal(source.sealed_url or ""), source.username, password)


def report(db: Session, camera: Camera, status: CameraStatus, detail: str | None) -> None:
    """Sets the status of a locked camera. With nothing to see, its open events end."""
    before, camera.status, camera.status_detail = camera.status, status, detail
    if status not in ONLINE:
        camera.analysed_fps = None
        events.close_open(db, camera, camera.scored_until_s)
    if status == "offline" != before:
        notices.tell(db, "camera.offline", camera.id)
    elif status in ONLINE and before not in ONLINE:
        notices.tell(db, "camera.online", camera.id)


def pulse(db: Session, lease: jobs.Lease, columns: Mapping[str, Any]) -> int | None:
    """Each watch calls this every second, so it is one statement. Returns the revision, while the job is ours."""
    names = {"camera": lease.subject_id, "job": lease.job_id, "token": lease.token}
    revision: int | None = db.scalar(_PULSE, {"last_frame_at": None, "analysed_fps": None, **columns, **names})
    return revision


def condition(camera: Camera) -> dict[str, Any]:
    """Its status and lag as they are now."""
    if not camera.last_frame_at or camera.status == "idle":
        return {"status": camera.status, "lag_s": None}
    age = datetime.now(UTC) - camera.last_frame_at
    found = {"status": camera.status, "lag_s": round(max(age.total_seconds(), 0), 3)}
    if camera.status in ONLINE and age > SILENT_AFTER:  # Every worker is down, the sweep's too.
        return found | {"status": "offline", "status_detail": UNWATCHED, "analysed_fps": None}
    return found


def present_gap(camera: Camera) -> Gap | None:
    """The time since its last score, if that is more than scores take to be stored."""
    from_s, now_s = camera.scored_until_s or camera.created_at.timestamp(), time.time()
    if camera.url is None or (camera.status in ONLINE and now_s - from_s < STORED_WITHIN_S):
        return None
    return Gap(round(from_s, 4), round(now_s, 4), "offline")


def mark_unwatched(db: Session) -> None:
    """Cameras whose worker has died, or that none has taken."""
    dropped = (Job.token > 0) & (Job.free_at < func.now()) | (Job.free_at < func.now() - UNWATCHED_AFTER)
    query = select(Job.subject_id).join(Camera, Camera.id == Job.subject_id).where(Job.kind == "watch", dropped)
    query = query.where(Camera.status_detail.is_distinct_from(UNWATCHED)).with_for_update(of=Job, skip_locked=True)
    for camera_id in db.scalars(query).all():
        report(db, records.get(db, Camera, camera_id, lock=True), "offline", UNWATCHED)


def delete(db: Session, camera_id: UUID) -> None:
    """Its uploads and their events stay, with no camera."""
    jobs.remove(db, "watch", camera_id)
    live = select(Event.id).where(*events.raised_by(records.get(db, Camera, camera_id)))
    db.execute(delete_rows(Job).where(Job.subject_id.in_(live)))
    camera = records.get(db, Camera, camera_id, lock=True)
    for table in (Event, Moment):
        db.execute(
            update(table).where(table.camera_id == camera_id, table.video_id.is_not(None)).values(camera_id=None)
        )
    datasets.remake_without(db, Event.camera_id == camera_id)
    db.execute(delete_rows(Camera).where(Camera.id == camera.id))
    jobs.add(db, "purge", camera_id)
