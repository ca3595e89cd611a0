"""Tells workers about jobs. A message holds only a job's id, and any message may be lost."""

import logging

from celery import Celery
from kombu.exceptions import ChannelError, OperationalError
from redis import RedisError
from sqlalchemy import event
from sqlalchemy.orm import Session

from app import logs
from app.store import jobs
from app.store.database import Sessions

RUN_JOB = "oddsight.run_job"
BROKER_ERRORS = (OperationalError, RedisError, OSError)

log = logging.getLogger(__name__)


def connect(url: str) -> Celery:
    celery = Celery("oddsight", broker=url, set_as_current=False)
    celery.conf.update(
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2, "max_retries": 0},
    )
    return celery


def send_after_commit(sessions: Sessions, celery: Celery) -> None:
    """Sends the jobs that a transaction added, once a worker would find them."""

    @event.listens_for(sessions, "after_commit")
    def send(db: Session) -> None:
        try:
            for kind, job_id in db.info.pop(jobs.UNSENT, []):
                celery.send_task(RUN_JOB, [str(job_id)], queue=jobs.QUEUES[kind])
                logs.trail.info("Sent a %s job", kind, extra={"sent_job_id": str(job_id)})
        except BROKER_ERRORS as error:
            log.warning("The broker is away, so jobs will be sent later: %s", error)


def queued(celery: Celery, queue: str) -> int:
    with celery.pool.acquire(block=True) as connection:
        try:
            return int(connection.default_channel.queue_declare(queue, passive=True).message_count)
        except ChannelError:  # On Redis an empty queue does not exist.
            return 0
