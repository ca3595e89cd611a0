"""Which trained model is in use. Activations are a stack, so each can be rolled back."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store import jobs, missions, records
from app.store.errors import ConflictError, InvalidError
from app.store.tables import Activation, Model, Video

_LATEST = select(Activation).order_by(Activation.id.desc()).limit(1)


@dataclass(frozen=True, slots=True)
class InUse:
    """All that an admin can change of the `mission` detector."""

    own_missions: missions.Definitions
    model_id: UUID | None


def in_use(db: Session) -> InUse:
    return InUse(missions.own_definitions(db), active_id(db))


def active_id(db: Session) -> UUID | None:
    return db.scalar(_LATEST.with_only_columns(Activation.model_id))


def active(db: Session) -> Model | None:
    model_id = active_id(db)
    return db.get(Model, model_id) if model_id else None


def activate(db: Session, model_id: UUID | None) -> None:
    """None goes back to the untrained detector."""
    if model_id and (problem := records.get(db, Model, model_id, lock=True).problem):
        raise InvalidError(problem)
    if model_id != active_id(db):
        db.add(Activation(model_id=model_id))
        db.flush()


def roll_back(db: Session) -> None:
    if (latest := db.scalar(_LATEST.with_for_update())) is None:
        raise ConflictError("No model has been activated, so there is nothing to roll back.")
    db.delete(latest)
    db.flush()


def delete(db: Session, model_id: UUID) -> None:
    jobs.remove(db, "validate", model_id)
    model = records.get(db, Model, model_id, lock=True)
    if model_id == active_id(db):
        raise ConflictError("This model is active. Roll back first.")
    if db.scalar(select(Video.id).where(Video.model_id == model_id, Video.status.in_(("queued", "running"))).limit(1)):
        raise ConflictError("An upload that has not ended is pinned to this model. Try again when it has.")
    db.delete(model)
    jobs.add(db, "purge", model_id)
