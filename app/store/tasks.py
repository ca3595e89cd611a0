"""Datasets, trainings and evaluations: long jobs with a status, progress and cancellation."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.store import jobs, records
from app.store.errors import ConflictError
from app.store.tables import Dataset, Task, VideoStatus


def start[Row: Task](db: Session, task: Row) -> Row:
    db.add(task)
    db.flush()
    jobs.add(db, task.job_kind, task.id)
    return task


def usable(db: Session, dataset_id: UUID) -> Dataset:
    """One that is still being made will do, since tasks that need it wait for it."""
    dataset = records.get(db, Dataset, dataset_id)
    if dataset.status in ("failed", "cancelled"):
        raise ConflictError(f"The dataset {dataset.name!r} is {dataset.status}. {dataset.error or ''}".strip())
    return dataset


def end(db: Session, task: Task, status: VideoStatus, error: str | None = None) -> None:
    jobs.remove(db, task.job_kind, task.id)
    task.status, task.error, task.stage = status, error, None
    task.progress = 1.0 if status == "done" else task.progress


def cancel[Row: Task](db: Session, table: type[Row], task_id: UUID) -> Row:
    jobs.remove(db, table.job_kind, task_id)
    task = records.get(db, table, task_id, lock=True)
    if task.status in ("done", "failed"):
        raise ConflictError(f"It is already {task.status}, so there is nothing to cancel.")
    end(db, task, "cancelled")
    return task


def delete[Row: Task](db: Session, table: type[Row], task_id: UUID) -> None:
    jobs.remove(db, table.job_kind, task_id)
    db.delete(records.get(db, table, task_id, lock=True))
    jobs.add(db, "purge", task_id)
