"""The job that makes an event's blurred key frame and clip."""

import tempfile
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import blobs, events, jobs, records
from app.store.tables import Event
from workers import describers
from workers.leases import Held, Work
from workers.video import clip
from workers.video.decoding import VideoError
from workers.video.file import open_video


def work() -> Work:
    return Work(_blur, _fail, "The blurrer crashed or ran out of memory.", final=(VideoError,))


def _blur(held: Held) -> None:
    with held.services.sessions() as db:
        event = records.get(db, Event, held.lease.subject_id)
    made = _copies(held, event)
    with held.transaction() as db:
        event = records.get(db, Event, event.id, lock=True)  # Nothing is stored for one that was deleted.
        for name, content in made.items():
            held.services.blobs.write(name, content)
        events.revise(db, event, blurred=events.state("ready"))
        jobs.remove(db, "blur", event.id)


def _copies(held: Held, event: Event) -> dict[str, bytes]:
    stored, ids = held.services.blobs, (event.source_id, event.id)
    blurrer = describers.blurrer(held.services.settings.blurrer)
    made = {blobs.key_frame(*ids, blurred=True): blurrer.jpeg(stored.read(blobs.key_frame(*ids)))}
    if event.clip["status"] == "ready":
        with tempfile.NamedTemporaryFile() as copy, stored.open(blobs.clip(*ids)) as file, open_video(file) as video:
            clip.encode(video, copy.name, held.check, blurrer.film)
            made[blobs.clip(*ids, blurred=True)] = Path(copy.name).read_bytes()
    return made


def _fail(db: Session, event_id: UUID, cause: str) -> None:
    events.revise(db, records.get(db, Event, event_id, lock=True), blurred=events.state("failed", error=cause))
