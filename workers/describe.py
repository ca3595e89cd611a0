"""The job that describes an event from its key frame."""

from dataclasses import asdict
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import blobs, events, jobs, records, usage
from app.store.tables import Event
from models.describer import prompting
from models.describer.interface import DescriberError, Tokens
from workers import background, describers
from workers.leases import Held, Work


def work() -> Work:
    return Work(
        _describe,
        give_up=_fail,
        when_it_dies="The describer crashed, hung or ran out of memory.",
        final=(DescriberError,),
        stalls_after_s=1800,  # It yields the processor to all other work, so it may be slow.
    )


def _describe(held: Held) -> None:
    services, budget, spent = held.services, held.services.settings.daily_tokens, Tokens()
    with services.sessions() as db:
        event = records.get(db, Event, held.lease.subject_id)
        if usage.today(db) >= budget:
            raise DescriberError(f"Today's budget of {budget:,} tokens is spent. Ask again after midnight UTC.")
    jpeg = services.blobs.read(blobs.key_frame(event.source_id, event.id))
    model = background.run(lambda: describers.describer(services.settings))
    held.check()
    paths = [path["nodes"] for path in event.reasoning_paths]
    try:
        described = background.run(lambda: prompting.describe(model, jpeg, event.label, paths, spent))
    finally:
        with services.sessions.begin() as db:
            usage.spend(db, spent.prompt, spent.completion)
    with held.transaction() as db:
        events.revise(
            db,
            records.get(db, Event, event.id, lock=True),
            description=events.state("ready", **asdict(described)),
        )
        jobs.remove(db, "describe", event.id)


def _fail(db: Session, event_id: UUID, cause: str) -> None:
    events.revise(db, records.get(db, Event, event_id, lock=True), description=events.state("failed", error=cause))
