"""Events, as the pipeline, the describer and operators change them. Every change raises the revision."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import delete as delete_rows
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store import blobs, datasets, jobs, missions, notices, records, scores, suppressions
from app.store.errors import ConflictError, InvalidError
from app.store.series import thin
from app.store.tables import Camera, Event, Moment, Readiness, Source, Verdict, Video

OTHER_LABELS = ("unusual_activity", "tampering")
FOOTAGE_WITHIN_S = 60
NEWS = {"label", "description", "clip", "verdict", "verdict_label"}  # A new peak alone is worth no notice.


def state(status: Readiness, **known: Any) -> dict[str, Any]:
    """Of a description or a clip."""
    return {"status": status, **known}


def record(db: Session, source: Source, event_id: UUID, found: dict[str, Any]) -> Event:
    """Creates or updates an event from the pipeline's fields.

    An upload's event is described once its key frame is final. A live one cannot wait for that, so it is described
    at once, and again at its end if the key frame has changed.
    """
    live, ended, event = isinstance(source, Camera), found["end_s"] is not None, db.get(Event, event_id)
    described_s = event and event.described_s
    peak_s = found.get("peak_s", event and event.peak_s)
    if source.features_only:
        found = found | {"has_frame": False, "clip": state("skipped")}
    elif source.describe and (peak_s != described_s if ended else live and event is None):
        jobs.add(db, "describe", event_id)  # A job is always locked before its subject.
        found = found | {"described_s": peak_s}
    if ended and not (live or source.features_only):
        jobs.add(db, "clip", event_id)
    if event is None:
        _start(db, source, event_id, found | {"end_s": None})
        # Its watch brings this forward. If the watch dies first, the clip fails and is not awaited for ever.
        if live and not source.features_only:
            jobs.add(db, "clip", event_id, delay_s=FOOTAGE_WITHIN_S)
    revise(db, event := records.get(db, Event, event_id, lock=True), **found)
    return event


def _start(db: Session, source: Source, event_id: UUID, found: dict[str, Any]) -> Event:
    described = source.describe and not source.features_only
    fields = scores.origin(source) | {
        "started_at": scores.clock(source, found["start_s"]),
        "snoozed": isinstance(source, Camera) and source.snoozed,
        "description": state("pending" if described else "skipped"),
        "clip": state("pending"),
    }
    db.add(event := Event(id=event_id, **fields | found))
    db.flush()
    if not event.snoozed:
        notices.tell(db, "event.started", event.camera_id, event)
    return event


def mark_missed(db: Session, source: Source, start_s: float, end_s: float, label: str) -> Event:
    """An incident that an operator saw and the detectors did not."""
    parts = [part for part in thin(scores.read(db, source, start_s, end_s), start_s, end_s, 1) if len(part.rows)]
    if not parts:
        raise InvalidError("start_s: no frame was scored between start_s and end_s.")
    (peak_s, score), label = parts[0].rows[0, :2].tolist(), _known(db, label)
    kept = isinstance(source, Video) and not source.features_only  # Of a camera, only events' footage is kept.
    found = {
        "label": label,
        "start_s": start_s,
        "peak_s": peak_s,
        "end_s": end_s,
        "peak_score": score,
        "threshold": parts[0].threshold,
        "model": "operator",
        "reasoning_paths": [],
        "has_frame": False,
        "verdict": "incident",
        "verdict_label": label,
        "snoozed": True,  # Whoever marks it needs no alert.
        "description": state("skipped"),
        "clip": state("pending" if kept else "skipped"),
    }
    event = _start(db, source, uuid4(), found)
    if kept:
        jobs.add(db, "clip", event.id)
    return event


def close_open(db: Session, source: Source, end_s: float | None) -> None:
    for event in db.scalars(select(Event).where(*raised_by(source), Event.end_s.is_(None))).all():
        record(db, source, event.id, {"end_s": max(end_s or 0, event.peak_s)})


def wake(db: Session, camera: Camera) -> None:
    """An event that outlasts a snooze is news after all."""
    asleep = (
        select(Event).where(*raised_by(camera), Event.end_s.is_(None), Event.snoozed).with_for_update(key_share=True)
    )
    for event in db.scalars(asleep).all():
        revise(db, event, snoozed=False)
        notices.tell(db, "event.started", camera.id, event)


def raised_by(source: Source) -> list[Any]:
    """For a camera, only its live events."""
    if isinstance(source, Video):
        return [Event.video_id == source.id]
    return [Event.camera_id == source.id, Event.video_id.is_(None)]


def judge(db: Session, event_id: UUID, verdict: Verdict | None, label: str | None = None) -> Event:
    """`label` says what the incident really was. The detector's own label stays beside it."""
    if label is not None and verdict != "incident":
        raise InvalidError("label: only an incident has one.")
    event = records.get(db, Event, event_id, lock=True)
    if verdict != event.verdict:
        (suppressions.add if verdict == "false_alarm" else suppressions.remove)(db, event)
    revise(db, event, verdict=verdict, verdict_label=label and _known(db, label))
    return event


def describe_again(db: Session, event_id: UUID) -> Event:
    jobs.add(db, "describe", event_id)
    event = records.get(db, Event, event_id, lock=True)
    if not event.has_frame:
        raise ConflictError("This event has no key frame to describe.")
    revise(db, event, description=state("pending"))
    return event


def blur(db: Session, event_id: UUID) -> Event:
    if (event := records.get(db, Event, event_id)).blurred["status"] in ("pending", "ready"):
        return event
    jobs.add(db, "blur", event_id)
    event = records.get(db, Event, event_id, lock=True)
    if event.end_s is None or event.clip["status"] == "pending" or not event.has_frame:
        raise ConflictError("Only an event that has ended, and whose key frame and clip are stored, can be blurred.")
    revise(db, event, blurred=state("pending"))
    return event


def delete(db: Session, event_id: UUID) -> None:
    """Its source's scores stay, and so does an upload's file."""
    for kind in ("describe", "clip", "blur"):
        jobs.remove(db, kind, event_id)
    event = records.get(db, Event, event_id, lock=True)
    if event.end_s is None:
        raise ConflictError("This event has not ended yet.")
    datasets.remake_without(db, Event.id == event_id)
    same = [Moment.video_id == event.video_id] + [Moment.camera_id == event.camera_id] * (event.video_id is None)
    during = Moment.at.between(
        event.started_at, event.started_at + timedelta(seconds=event.end_s - event.start_s + 1e-3)
    )
    db.execute(delete_rows(Moment).where(*same, during))
    db.delete(event)
    jobs.purge(db, event_id, blobs.of_event(event.source_id, event_id))


def _known(db: Session, label: str) -> str:
    spelt = missions.spelt(label)
    return spelt if spelt in OTHER_LABELS else missions.choose(missions.definitions(db), [label])[0]


def revise(db: Session, event: Event, **changes: Any) -> None:
    changed = {name for name, value in changes.items() if getattr(event, name) != value}
    for name in changed:
        setattr(event, name, changes[name])
    event.revision += bool(changed)
    db.flush()
    if not event.snoozed and changed & {"end_s", *NEWS}:
        notices.tell(db, "event.ended" if "end_s" in changed else "event.updated", event.camera_id, event)
