from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from sqlalchemy import delete, func, select, update

from app.store import broker, jobs
from app.store.tables import Job
from workers import leases, upkeep


@pytest.fixture
def job_id(store):
    with store.celery.connection_for_write() as connection:
        connection.default_channel.queue_purge("videos")
    with store.sessions.begin() as db:
        db.execute(delete(Job))
        jobs.add(db, "analyse", uuid4())
        return db.scalar(select(Job.id))


def claim(store, job_id, lease_s=60):
    with store.sessions.begin() as db:
        return jobs.claim(db, job_id, lease_s)


def make_due(store):
    with store.sessions.begin() as db:
        db.execute(update(Job).values(free_at=func.now(), send_at=func.now()))


def test_of_many_claims_at_once_one_wins(store, job_id):
    with ThreadPoolExecutor(8) as pool:
        assert sum(lease is not None for lease in pool.map(lambda _: claim(store, job_id), range(16))) == 1


def test_holder_of_an_expired_lease_is_fenced_off_once_another_claims(store, job_id):
    old, new = claim(store, job_id, lease_s=0), claim(store, job_id)
    assert (old.attempts, new.attempts) == (1, 2)
    with store.sessions.begin() as db:
        jobs.renew(db, new, 60)
        with pytest.raises(jobs.LeaseLostError):
            jobs.renew(db, old, 60)


def test_progress_and_shutdowns_do_not_use_up_attempts(store, job_id):
    lease = [claim(store, job_id, lease_s=0) for _ in range(3)][-1]
    with store.sessions.begin() as db:
        jobs.save_checkpoint(db, lease, b"further")
        jobs.release(db, lease, wait_s=0, error=None)
    assert claim(store, job_id).attempts == 1


def test_sweep_sends_again_only_what_the_broker_lost(store, job_id):
    make_due(store)
    upkeep.sweep(store)
    assert broker.queued(store.celery, "videos") == 1
    with store.celery.connection_for_write() as connection:
        connection.default_channel.queue_purge("videos")
    upkeep.sweep(store)
    assert broker.queued(store.celery, "videos") == 1


def test_failing_work_is_tried_a_few_times_and_then_given_up_with_its_cause(store, job_id):
    tries, causes = [], []

    def run(held):
        tries.append(held.lease.attempts)
        raise MemoryError

    work = leases.Work(run, give_up=lambda db, subject_id, cause: causes.append(cause))
    for _ in range(6):
        leases.run(store, job_id, {"analyse": work}, stopping=lambda: False)
        make_due(store)
    assert tries == [1, 2, 3, 4]
    assert [cause.split(",")[0] for cause in causes] == ["MemoryError"]
