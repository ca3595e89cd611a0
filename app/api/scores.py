"""Reads a source's scores as a request asks."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import HTTPException, Query, Response
from pydantic import BaseModel, Field, FiniteFloat
from sqlalchemy.orm import Session

from app.api.parameters import csv_reply
from app.store import scores
from app.store.series import Gap, Series, first
from app.store.services import Services
from app.store.shapes import Format, GapOut, ScoresOut, scores_csv
from app.store.tables import Source

MAX_POINTS = 20_000
DOCUMENTED: dict[str, Any] = {"response_model": ScoresOut, "responses": {200: {"content": {"text/csv": {}}}}}


class Asked(BaseModel):
    from_s: FiniteFloat | None = Field(None, alias="from", description="The first time wanted.")
    to_s: FiniteFloat | None = Field(None, alias="to", description="The last time wanted.")
    max_points: int | None = Field(None, ge=1, description="Thins the whole range to this many, keeping peaks.")
    format: Format = Field("json", description="CSV holds the whole range, however long.")


ScoresQuery = Annotated[Asked, Query()]


def reply(services: Services, db: Session, source: Source, asked: Asked, present: Gap | None = None) -> Response:
    """`present` is a gap that has not ended, and so is not stored yet."""
    from_s = -math.inf if asked.from_s is None else asked.from_s
    to_s = math.inf if asked.to_s is None else asked.to_s
    if from_s > to_s:
        raise HTTPException(422, "from: it must not be later than `to`.")

    def parts(db: Session) -> Iterator[Series]:
        if asked.max_points is None:
            return scores.read(db, source, from_s, to_s)
        return iter(scores.thinned(db, source, from_s, to_s, min(asked.max_points, MAX_POINTS)))

    def lines() -> Iterator[str]:
        with services.sessions() as own:  # The request's session has ended by now.
            own.connection(execution_options={"isolation_level": "AUTOCOMMIT"})
            yield from scores_csv(parts(own))

    if asked.format == "csv":
        return csv_reply(lines(), f"scores-{source.id}")
    page = ScoresOut.of(*first(parts(db), MAX_POINTS))
    if present and page.next_from is None and present.from_s <= to_s and present.to_s >= from_s:
        page.gaps.append(GapOut.model_validate(present))
    return Response(page.model_dump_json(by_alias=True), media_type="application/json")
