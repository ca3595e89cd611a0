"""The registry of trained models."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AwareDatetime, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api import incoming, media, multipart, waiting
from app.api.lab import EvaluationOut, Protocol, evaluate
from app.api.parameters import Body, Connected, Cursor, Database, Limit, Page
from app.store import blobs, jobs, pages, records, registry
from app.store.services import Services
from app.store.shapes import Shape
from app.store.tables import Evaluation, Model, Trainable

router = APIRouter(prefix="/models", tags=["models"])

MAX_BYTES, CHECKED_WITHIN_S = 500_000_000, 120
FORM = incoming.named_file("From `oddsight train`.")


class ModelOut(Shape):
    id: UUID
    created_at: AwareDatetime
    name: str
    version: str | None = Field(examples=["missiongnn-3f9a1c20be"], description="An event's `model` holds it.")
    manifest: dict[str, Any] | None = Field(description="Its kind, encoder, missions, calibration and metrics.")
    problem: str | None = Field(examples=[None], description="Why it cannot be activated.")
    detector: Trainable = Field(description="The one that it is for. Each has one active model.")
    active: bool = False


class ActiveOut(Shape):
    model: ModelOut | None = Field(description="The `mission` detector's. Null: it is untrained.")
    predictors: list[ModelOut] = Field(description="Those of `sa2d` and `forward_backward`.")


class ComparisonIn(Body):
    dataset_id: UUID
    protocol: Protocol = "causal"


def _shown(model: Model, active_ids: Mapping[Trainable, UUID]) -> ModelOut:
    return ModelOut.model_validate(model).model_copy(update={"active": model.id in active_ids.values()})


def _read(db: Session, model_id: UUID) -> ModelOut:
    return _shown(records.get(db, Model, model_id), registry.active_ids(db))


async def _checked(services: Services, model_id: UUID) -> ModelOut:
    await waiting.transact(services, lambda db: jobs.add(db, "validate", records.get(db, Model, model_id).id))
    if not await waiting.ended(services, "validate", model_id, CHECKED_WITHIN_S):
        raise HTTPException(503, "No worker checked the model. Is one serving the interactive queue?")
    return await waiting.transact(services, lambda db: _read(db, model_id))


@router.post("", status_code=201, openapi_extra=incoming.documented(FORM))
async def register_model(request: Request, services: Connected) -> ModelOut:
    """Checks the file, and keeps it only if it could be activated."""

    def accept(db: Session, model_id: UUID, received: multipart.Received) -> Model:
        db.add(model := Model(id=model_id, name=incoming.name(received), problem="It has not been checked yet."))
        return model

    shown = await _checked(services, (await incoming.store(request, services, MAX_BYTES, accept)).id)
    if shown.problem:
        await waiting.transact(services, lambda db: registry.delete(db, shown.id))
        raise HTTPException(422, shown.problem)
    return shown


@router.get("")
def list_models(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[ModelOut]:
    (rows, next_cursor), active_ids = pages.read(db, select(Model), cursor, limit), registry.active_ids(db)
    return Page(items=[_shown(row, active_ids) for row in rows], next_cursor=next_cursor)


@router.get("/active")
def read_active_model(db: Database) -> ActiveOut:
    shown = {detector: _read(db, model_id) for detector, model_id in registry.active_ids(db).items()}
    return ActiveOut(model=shown.pop("mission", None), predictors=list(shown.values()))


@router.delete("/active")
def deactivate_model(db: Database, detector: Trainable = "mission") -> ActiveOut:
    """`mission` is untrained again, and another detector is switched off. This too can be rolled back."""
    registry.use(db, detector, None)
    return read_active_model(db)


@router.post("/rollback")
def roll_back(db: Database) -> ActiveOut:
    """Undoes the latest activation."""
    registry.roll_back(db)
    return read_active_model(db)


@router.get("/{model_id}")
def read_model(model_id: UUID, db: Database) -> ModelOut:
    return _read(db, model_id)


@router.get("/{model_id}/content", **media.documented("application/octet-stream"))
def read_model_content(model_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    name = f"{records.get(db, Model, model_id).version}.safetensors"
    return media.reply(request, services.blobs, blobs.original(model_id), "application/octet-stream", name)


@router.post("/{model_id}/validate")
async def validate_model(model_id: UUID, services: Connected) -> ModelOut:
    """Checks the stored file again, against the encoder that is now in use. See `problem`."""
    return await _checked(services, model_id)


@router.post("/{model_id}/compare", status_code=202)
def compare_model(model_id: UUID, body: ComparisonIn, db: Database) -> EvaluationOut:
    """Starts an evaluation of this model beside the one that is active for its detector."""
    against_id = registry.active_ids(db).get(records.get(db, Model, model_id).detector)
    return evaluate(db, Evaluation(model_id=model_id, compare=True, against_id=against_id, **body.model_dump()))


@router.post("/{model_id}/activate")
async def activate_model(model_id: UUID, services: Connected) -> ModelOut:
    """Validates it first. New uploads use it at once, and live cameras within seconds."""
    shown = await _checked(services, model_id)
    await waiting.transact(services, lambda db: registry.activate(db, model_id))
    return shown.model_copy(update={"active": True})


@router.delete("/{model_id}", status_code=204)
def delete_model(model_id: UUID, db: Database) -> None:
    registry.delete(db, model_id)
