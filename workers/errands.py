"""Makes a job of a function that answers what a request waits for."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import jobs, records
from app.store.tables import Errand
from models.errors import OddsightError
from workers.leases import Held, Work


def work(answer: Callable[..., dict[str, Any]]) -> Work:
    """`answer` takes the services, and what was asked."""

    def run(held: Held) -> None:
        with held.services.sessions() as db:
            errand = records.get(db, Errand, held.lease.subject_id)
        found = answer(held.services, **errand.asked)
        with held.transaction() as db:
            records.get(db, Errand, errand.id).answer = found
            jobs.remove(db, held.lease.kind, errand.id)

    return Work(run, _fail, "The worker crashed or ran out of memory.", final=(OddsightError,))


def _fail(db: Session, errand_id: UUID, cause: str) -> None:
    records.get(db, Errand, errand_id).error = cause
