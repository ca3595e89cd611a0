"""Datasets that are made from events. Each knows its events, and is made again without any that is deleted."""

from typing import Any

from sqlalchemy import insert, literal, select
from sqlalchemy.orm import Session

from app.store import jobs, records, tasks
from app.store.tables import Dataset, DatasetEvent, Event


def of_verdicts(db: Session) -> Dataset:
    judged = Event.verdict.is_not(None), Event.label != "tampering", Event.clip["status"].astext == "ready"
    return _holding(db, Dataset(name="verdicts", source="verdicts"), Event.id, *judged)


def as_features(db: Session, parent: Dataset) -> Dataset:
    dataset = Dataset(name=f"{parent.name} as features", source="features", parent_id=parent.id)
    return _holding(db, dataset, DatasetEvent.event_id, DatasetEvent.dataset_id == parent.id)


def remake_without(db: Session, *doomed: Any) -> None:
    """`doomed` chooses the events that this transaction deletes."""
    holders = select(DatasetEvent.dataset_id).join(Event).where(*doomed).distinct().order_by(DatasetEvent.dataset_id)
    for dataset_id in db.scalars(holders).all():
        jobs.add(db, "dataset", dataset_id)
        dataset = records.get(db, Dataset, dataset_id, lock=True)
        dataset.status, dataset.progress, dataset.error, dataset.rows = "queued", 0.0, None, None


def _holding(db: Session, dataset: Dataset, event_id: Any, *conditions: Any) -> Dataset:
    held = select(literal(tasks.start(db, dataset).id), event_id).where(*conditions)
    db.execute(insert(DatasetEvent).from_select(["dataset_id", "event_id"], held))
    return dataset
