"""Which trained models are in use. Activations are a stack, so each can be rolled back."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.store import jobs, missions, records
from app.store.errors import ConflictError, InvalidError
from app.store.tables import Activation, Model, Trainable, Video

_LATEST = select(Activation).order_by(Activation.id.desc()).limit(1)


@dataclass(frozen=True, slots=True)
class InUse:
    """All that an admin can change of the detectors."""

    own_missions: missions.Definitions
    model_ids: list[UUID]


def in_use(db: Session) -> InUse:
    return InUse(missions.own_definitions(db), list(active_ids(db).values()))


def active_ids(db: Session) -> dict[Trainable, UUID]:
    latest = select(func.max(Activation.id)).group_by(Activation.detector)
    rows = db.scalars(select(Activation).where(Activation.id.in_(latest)).order_by(Activation.detector))
    return {row.detector: row.model_id for row in rows if row.model_id}


def active(db: Session) -> dict[Trainable, Model]:
    return {detector: records.get(db, Model, model_id) for detector, model_id in active_ids(db).items()}


def versions(db: Session) -> str:
    return "+".join(sorted(model.version or "" for model in active(db).values()))


def activate(db: Session, model_id: UUID) -> None:
    model = records.get(db, Model, model_id, lock=True)
    if model.problem:
        raise InvalidError(model.problem)
    use(db, model.detector, model_id)


def use(db: Session, detector: Trainable, model_id: UUID | None) -> None:
    """With None, `mission` is untrained again, and the others are off."""
    if model_id != active_ids(db).get(detector):
        db.add(Activation(detector=detector, model_id=model_id))
        db.flush()


def roll_back(db: Session) -> None:
    if (latest := db.scalar(_LATEST.with_for_update())) is None:
        raise ConflictError("No model has been activated, so there is nothing to roll back.")
    db.delete(latest)
    db.flush()


def delete(db: Session, model_id: UUID) -> None:
    jobs.remove(db, "validate", model_id)
    model = records.get(db, Model, model_id, lock=True)
    if model_id in active_ids(db).values():
        raise ConflictError("This model is active. Roll back first.")
    unfinished = select(Video.id).where(Video.status.in_(("queued", "running")))
    if db.scalar(unfinished.where(Video.model_ids.contains([str(model_id)])).limit(1)):
        raise ConflictError("An upload that has not ended is pinned to this model. Try again when it has.")
    db.delete(model)
    jobs.add(db, "purge", model_id)
