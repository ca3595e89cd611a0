"""The job that describes an event from its key frame."""

from dataclasses import asdict
from functools import cache
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import blobs, events, jobs, records
from app.store.tables import Event
from models.describer import prompting
from models.describer.local import LocalModel
from workers import background
from workers.leases import Held, Work


def work() -> Work:
    return Work(
        _describe,
        give_up=_fail,
        when_it_dies="The describer crashed, hung or ran out of memory.",
        final=(prompting.DescriberError,),
        stalls_after_s=1800,  # It yields the processor to all other work, so it may be slow.
    )


@cache
def model(name: str) -> LocalModel:
    return LocalModel(name)


def _describe(held: Held) -> None:
    services = held.services
    with services.sessions() as db:
        event = records.get(db, Event, held.lease.subject_id)
    jpeg = services.blobs.read(blobs.key_frame(event.source_id, event.id))
    describer = background.run(lambda: model(services.settings.describer))
    held.check()
    paths = [path["nodes"] for path in event.reasoning_paths]
    described = background.run(lambda: prompting.describe(describer, jpeg, event.label, paths))
    with held.transaction() as db:
        events.revise(
            db,
            records.get(db, Event, event.id, lock=True),
            description=events.state("ready", **asdict(described)),
        )
        jobs.remove(db, "describe", event.id)


def _fail(db: Session, event_id: UUID, cause: str) -> None:
    events.revise(db, records.get(db, Event, event_id, lock=True), description=events.state("failed", error=cause))
