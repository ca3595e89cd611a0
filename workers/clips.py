"""The job that cuts an event's clip, from its upload or from the packets that a live camera kept."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app.store import blobs, events, jobs, records, scores
from app.store.services import Services
from app.store.tables import Event, Video
from workers.leases import Held, Work
from workers.video import clip, excerpt
from workers.video.decoding import Position, VideoError
from workers.video.file import open_video
from workers.video.frame import Frame

POSITION = TypeAdapter(Position)


def work() -> Work:
    return Work(
        _cut,
        give_up=_fail,
        when_it_dies="The decoder crashed, hung or ran out of memory.",
        final=(VideoError,),
        stalls_after_s=1800,
    )


def _cut(held: Held) -> None:
    services, jpeg = held.services, None
    with services.sessions() as db:
        event = records.get(db, Event, held.lease.subject_id)

    if not event.has_frame:  # An operator marked it, so no detector chose a key frame.
        with _frames(services, event, event.peak_s - 0.001, event.peak_s + 1) as frames:
            jpeg = next((frame.jpeg() for frame in frames), None)
    span = clip.span(event.start_s, event.end_s, live=event.video_id is None)
    with tempfile.NamedTemporaryFile(suffix=".mp4") as made:
        with _frames(services, event, *span) as frames:
            clip.encode(frames, made.name, held.check)
        with held.transaction() as db:
            event = records.get(db, Event, event.id, lock=True)  # Nothing is stored for one that was deleted.
            with services.blobs.create(blobs.clip(event.source_id, event.id)) as stored:
                shutil.copyfileobj(made, stored)
            event.clip_bytes = made.tell()
            if jpeg:
                services.blobs.write(blobs.key_frame(event.source_id, event.id), jpeg)
            events.revise(db, event, clip=events.state("ready"), has_frame=event.has_frame or jpeg is not None)
            jobs.remove(db, "clip", event.id)
    services.blobs.remove(blobs.excerpt(event.source_id, event.id))


@contextmanager
def _frames(services: Services, event: Event, from_s: float, to_s: float) -> Iterator[Iterator[Frame]]:
    if event.video_id is None:
        try:
            packed = services.blobs.read(blobs.excerpt(event.source_id, event.id))
        except FileNotFoundError:
            raise VideoError("The camera's watch ended before its footage was stored.") from None
        yield excerpt.frames(packed, from_s, to_s)
        return
    with services.sessions() as db:
        bookmark = scores.bookmark_before(db, records.get(db, Video, event.video_id), from_s)
    position = POSITION.validate_json(bookmark) if bookmark else None
    with services.blobs.open(blobs.original(event.video_id)) as file, open_video(file, position) as video:
        yield video.between(from_s, to_s)


def _fail(db: Session, event_id: UUID, cause: str) -> None:
    events.revise(db, records.get(db, Event, event_id, lock=True), clip=events.state("failed", error=cause))
