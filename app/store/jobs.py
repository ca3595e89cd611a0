"""Leased jobs. Postgres alone says what is to do and who may do it; all times are its own."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.store.tables import Job, JobKind

QUEUES: dict[JobKind, str] = {
    "analyse": "videos",
    "watch": "cameras",
    "describe": "describe",
    "clip": "clips",
    "deliver": "interactive",
    "probe": "interactive",
    "purge": "interactive",
    "embed": "interactive",
    "replay": "interactive",
    "unlearn": "interactive",
    "blur": "describe",
    "validate": "interactive",
    "generate": "describe",  # Its worker already holds the language model.
    "dataset": "train",
    "train": "train",
    "evaluate": "train",
}
RESEND_S, MAX_RESEND_S = 3, 20
UNSENT = "unsent_jobs"


class LeaseLostError(Exception):
    """The job was cancelled, or another worker has it now."""


@dataclass(frozen=True, slots=True)
class Lease:
    job_id: UUID
    kind: JobKind
    subject_id: UUID
    token: int
    attempts: int
    last_error: str | None


def _in(seconds: float) -> ColumnElement[object]:
    return func.clock_timestamp() + timedelta(seconds=seconds)


def add(db: Session, kind: JobKind, subject_id: UUID, delay_s: float = 0, note: bytes | None = None) -> None:
    """Replaces any such job. One that is due is sent once `db` commits (see `broker.send_after_commit`)."""
    remove(db, kind, subject_id)
    job_id, send_at = uuid4(), _in(delay_s or RESEND_S)
    row = insert(Job).values(
        id=job_id, kind=kind, subject_id=subject_id, free_at=_in(delay_s), send_at=send_at, checkpoint=note
    )
    db.execute(row.on_conflict_do_nothing())
    if not delay_s:
        db.info.setdefault(UNSENT, []).append((kind, job_id))


def purge(db: Session, subject_id: UUID, name: str) -> None:
    """Removes this blob or folder once `db` commits. A plain purge job removes all of its subject's."""
    add(db, "purge", subject_id, note=name.encode())


def remove(db: Session, kind: JobKind, subject_id: UUID) -> bool:
    """Ends a job. This waits for its holder's transaction, and the holder can write nothing after it."""
    return db.scalar(delete(Job).where(Job.kind == kind, Job.subject_id == subject_id).returning(Job.id)) is not None


def exists(db: Session, kind: JobKind, subject_id: UUID) -> bool:
    return db.scalar(select(Job.id).where(Job.kind == kind, Job.subject_id == subject_id)) is not None


def lock(db: Session, kind: JobKind, subject_id: UUID) -> bool:
    """A job is always locked before its subject, or its holder and another writer could wait for each other."""
    return db.scalar(select(Job.id).where(Job.kind == kind, Job.subject_id == subject_id).with_for_update()) is not None


def claim(db: Session, job_id: UUID, lease_s: float) -> Lease | None:
    taken = (
        update(Job)
        .where(Job.id == job_id, Job.free_at <= func.clock_timestamp())
        .values(token=Job.token + 1, attempts=Job.attempts + 1, sends=0, free_at=_in(lease_s), send_at=_in(lease_s))
        .returning(Job.id, Job.kind, Job.subject_id, Job.token, Job.attempts, Job.last_error)
    )
    row = db.execute(taken).first()
    return Lease(*row) if row else None


def _change(db: Session, lease: Lease, **values: object) -> None:
    held = update(Job).where(Job.id == lease.job_id, Job.token == lease.token)
    if db.scalar(held.values(**values).returning(Job.id)) is None:
        raise LeaseLostError


def renew(db: Session, lease: Lease, lease_s: float) -> None:
    """Also the fence: it locks the job, so whatever else this transaction writes is the holder's."""
    _change(db, lease, free_at=_in(lease_s), send_at=_in(lease_s))


def save_checkpoint(db: Session, lease: Lease, checkpoint: bytes | None) -> None:
    """Progress forgives earlier attempts, so a long video outlives any number of restarts."""
    _change(db, lease, checkpoint=checkpoint, attempts=1)


def read_checkpoint(db: Session, lease: Lease) -> bytes | None:
    return db.scalar(select(Job.checkpoint).where(Job.id == lease.job_id))


def release(db: Session, lease: Lease, *, wait_s: float, error: str | None) -> None:
    """Gives the job up for a later attempt. With no error, this attempt does not count."""
    counted = {"last_error": error} if error else {"attempts": Job.attempts - 1}
    _change(db, lease, token=Job.token + 1, free_at=_in(wait_s), send_at=_in(wait_s), **counted)


def backlog(db: Session, queue: str) -> tuple[int, float]:
    """How many jobs are due with nobody holding them, and the seconds for which the oldest has been."""
    due = Job.kind.in_([kind for kind in QUEUES if QUEUES[kind] == queue]), Job.free_at <= func.now()
    count, longest = db.execute(
        select(func.count(), func.extract("epoch", func.now() - func.min(Job.free_at))).where(*due)
    ).one()
    return count, float(longest or 0)


def resend(db: Session, queue: str) -> None:
    """Sends again the jobs that nobody holds, each less and less often."""
    kinds = [kind for kind in QUEUES if QUEUES[kind] == queue]
    due = select(Job).where(Job.kind.in_(kinds), Job.send_at <= func.now()).order_by(Job.created_at).limit(1000)
    for job in db.scalars(due.with_for_update(skip_locked=True)).all():
        wait_s = min(RESEND_S * 2 ** min(job.sends, 10), MAX_RESEND_S)
        db.execute(update(Job).where(Job.id == job.id).values(sends=Job.sends + 1, send_at=_in(wait_s)))
        db.info.setdefault(UNSENT, []).append((job.kind, job.id))
