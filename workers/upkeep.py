"""Small chores that keep the rest honest."""

import logging
from datetime import timedelta

from sqlalchemy import delete, func
from sqlalchemy.exc import OperationalError

from app.store import broker, cameras, jobs, notices, workers
from app.store.services import Services
from app.store.tables import Errand, Probe
from workers.leases import Held

log = logging.getLogger(__name__)


def sweep(services: Services) -> None:
    """Sends again whatever the broker lost or a dead worker dropped, and clears away what is stale."""
    try:
        with services.sessions.begin() as db:
            cameras.mark_unwatched(db)
        with services.sessions.begin() as db:
            workers.forget(db)
            notices.forget_old(db)
            for table in (Probe, Errand):
                db.execute(delete(table).where(table.created_at < func.now() - timedelta(minutes=5)))
            for queue in set(jobs.QUEUES.values()):
                # A long queue behind busy workers has lost nothing, and must not grow.
                if jobs.backlog(db, queue)[0] > broker.queued(services.celery, queue):
                    jobs.resend(db, queue)
    except (OperationalError, *broker.BROKER_ERRORS) as error:
        log.warning("Could not look for lost jobs: %s", error)


def purge(held: Held) -> None:
    with held.services.sessions() as db:
        name = jobs.read_checkpoint(db, held.lease)
    held.services.blobs.remove(name.decode() if name else str(held.lease.subject_id))
    with held.transaction() as db:
        jobs.remove(db, "purge", held.lease.subject_id)
