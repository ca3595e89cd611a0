"""What the describer has cost."""

from datetime import date

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from app.api.parameters import Connected, Database, Limit
from app.store import usage
from app.store.shapes import Shape
from app.store.tables import Usage

router = APIRouter(tags=["descriptions"])


class DayOut(Shape):
    day: date = Field(description="In UTC.")
    attempts: int
    prompt_tokens: int
    completion_tokens: int


class UsageOut(Shape):
    daily_tokens: int = Field(description="The budget.")
    tokens_today: int
    days: list[DayOut] = Field(description="Newest first.")


@router.get("/usage")
def read_usage(services: Connected, db: Database, limit: Limit = 31) -> UsageOut:
    days = map(DayOut.model_validate, db.scalars(select(Usage).order_by(Usage.day.desc()).limit(limit)))
    return UsageOut(daily_tokens=services.settings.daily_tokens, tokens_today=usage.today(db), days=list(days))
