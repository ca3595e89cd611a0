"""`GET /v1/cameras/{id}/replay`."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from app.api import waiting
from app.api.parameters import Body, Connected
from app.api.regions import Share
from app.store import records
from app.store.tables import Camera

router = APIRouter(prefix="/cameras", tags=["cameras"])
LONGEST_DAYS, ANSWER_WITHIN_S = 7, 60


class Asked(Body):
    threshold: Share
    from_s: float = Field(alias="from", description="In Unix seconds.")
    to_s: float = Field(alias="to")


class SpanOut(BaseModel):
    start_s: float
    end_s: float
    peak_score: float


class ReplayOut(BaseModel):
    events: list[SpanOut]


@router.get("/{camera_id}/replay")
async def replay_scores(camera_id: UUID, asked: Annotated[Asked, Query()], services: Connected) -> ReplayOut:
    """The events that its stored scores would have raised under another threshold. It changes nothing."""
    if not 0 <= asked.to_s - asked.from_s <= LONGEST_DAYS * 86400:
        raise HTTPException(422, f"to: it must be after `from`, by at most {LONGEST_DAYS} days.")
    await waiting.transact(services, lambda db: records.get(db, Camera, camera_id))
    answer = await waiting.errand(services, "replay", ANSWER_WITHIN_S, camera_id=str(camera_id), **asked.model_dump())
    return ReplayOut.model_validate(answer)
