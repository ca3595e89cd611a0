"""Holds a job while its work runs: renews the lease, and notices cancellation, shutdown and stalls."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app import logs
from app.store import database, jobs, stage_times
from app.store.blobs import StorageError
from app.store.errors import NotFoundError
from app.store.services import Services
from app.store.tables import JobKind
from models.errors import OddsightError
from workers import stopwatch

MAX_ATTEMPTS, OUTAGE_WAIT_S, TIMES_EVERY_S = 4, 3, 1

log = logging.getLogger(__name__)


class StoppingError(Exception):
    """This worker is shutting down."""


class Held:
    def __init__(self, services: Services, lease: jobs.Lease, stopping: Callable[[], bool]) -> None:
        self.services, self.lease, self._stopping = services, lease, stopping
        self.lost, self.renewed_at = False, 0.0
        self.checked_at: float | None = None

    def check(self) -> None:
        """Work calls this often. It costs nothing, and raises when the work must stop."""
        self.checked_at = time.monotonic()
        if self.lost:
            raise jobs.LeaseLostError
        if self._stopping():
            raise StoppingError

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits only if the job is still ours."""
        began = time.monotonic()
        with self.services.sessions.begin() as db:
            jobs.renew(db, self.lease, self.services.settings.lease_s)
            yield db
        self.renewed_at = began

    def release(self, wait_s: float, error: str | None) -> None:
        with self.services.sessions.begin() as db:
            jobs.release(db, self.lease, wait_s=wait_s, error=error)


@dataclass(frozen=True, slots=True)
class Work:
    """One kind of job. `run` removes the job when it is done."""

    run: Callable[[Held], None]
    give_up: Callable[[Session, UUID, str], None] | None = None  # None: it is tried for ever.
    when_it_dies: str = ""
    final: tuple[type[Exception], ...] = ()  # Errors that another attempt would only repeat.
    stalls_after_s: float | None = None  # Only for work that has a process to itself, which is then ended.


def run(services: Services, job_id: UUID, kinds: dict[JobKind, Work], stopping: Callable[[], bool]) -> None:
    with services.sessions.begin() as db:
        lease = None if stopping() else jobs.claim(db, job_id, services.settings.lease_s)
    if lease is None:  # Done, cancelled, or somebody else's: messages come more than once.
        return
    held, work, ended = Held(services, lease, stopping), kinds[lease.kind], threading.Event()
    threading.Thread(target=_keep, args=(held, work, ended), daemon=True).start()
    try:
        with logs.about(job_id=str(job_id)), suppress(jobs.LeaseLostError), stopwatch.timed(f"{lease.kind} job"):
            logs.trail.info("Attempt %d at the %s job of %s", lease.attempts, lease.kind, lease.subject_id)
            _attempt(held, work)
    finally:
        ended.set()
        _store_times(services)


def _store_times(services: Services) -> None:
    if spent := stopwatch.take(every_s=TIMES_EVERY_S):
        with suppress(SQLAlchemyError), services.sessions.begin() as db:
            stage_times.add(db, spent)


def _attempt(held: Held, work: Work) -> None:
    lease = held.lease
    if work.give_up and lease.attempts > MAX_ATTEMPTS:
        return _give_up(held, work, lease.last_error or f"{work.when_it_dies} It was tried {MAX_ATTEMPTS} times.")
    try:
        work.run(held)
    except jobs.LeaseLostError:
        raise
    except StoppingError:
        held.release(0, None)
    except NotFoundError:  # Its subject was deleted.
        with held.transaction() as db:
            jobs.remove(db, lease.kind, lease.subject_id)
    except (StorageError, *database.AWAY) as error:  # No fault of the job's, so it costs no attempt.
        log.warning("The %s job of %s waits for storage or the database: %s", lease.kind, lease.subject_id, error)
        with suppress(*database.AWAY):  # Then its lease runs out.
            held.release(OUTAGE_WAIT_S, None)
    except work.final as error:
        _give_up(held, work, str(error))
    except Exception as error:
        log.exception("Attempt %d at the %s job of %s failed", lease.attempts, lease.kind, lease.subject_id)
        cause = (
            str(error)
            if isinstance(error, OddsightError)
            else f"{type(error).__name__}, which the worker's log explains."
        )
        if work.give_up and lease.attempts >= MAX_ATTEMPTS:
            return _give_up(held, work, cause)
        held.release(3 ** min(lease.attempts, 5), cause)


def _give_up(held: Held, work: Work, cause: str) -> None:
    log.warning("The %s job of %s failed: %s", held.lease.kind, held.lease.subject_id, cause)
    with held.transaction() as db, suppress(NotFoundError):
        jobs.remove(db, held.lease.kind, held.lease.subject_id)
        if work.give_up:
            work.give_up(db, held.lease.subject_id, cause)


def _keep(held: Held, work: Work, ended: threading.Event) -> None:
    while not ended.wait(held.services.settings.lease_s / 4):
        if work.stalls_after_s and held.checked_at and time.monotonic() - held.checked_at > work.stalls_after_s:
            log.error("No progress on %s for %d s; ending this process", held.lease.subject_id, work.stalls_after_s)
            os._exit(1)  # The work is stuck in native code, where no exception reaches it.
        _store_times(held.services)
        if time.monotonic() - held.renewed_at < held.services.settings.lease_s / 4:
            continue
        try:
            with held.transaction():
                pass
        except jobs.LeaseLostError:
            held.lost = True
        except SQLAlchemyError as error:
            log.warning("Could not renew a lease: %s", error)
