"""`GET /v1/search`."""

from typing import Annotated, Any
from uuid import UUID

import numpy as np
from fastapi import APIRouter, Query
from pydantic import AwareDatetime, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api import waiting
from app.api.parameters import Body, Connected, Name, Page, Signed, Time
from app.store import moments
from app.store.links import Links
from app.store.shapes import EventOut, Shape
from app.store.tables import Event, Moment

router = APIRouter(tags=["search"])
ANSWER_WITHIN_S = 90  # The first search loads the text encoder.


class Asked(Body):
    q: Name = Field(examples=["a vehicle on fire"], description="What to find, in a few words.")
    video_id: UUID | None = None
    camera_id: UUID | None = Field(None, description="Its live moments, and those of its uploads.")
    since: Time | None = None
    until: Time | None = None
    limit: int = Field(20, ge=1, le=100)

    def conditions(self) -> list[Any]:
        equal = [getattr(Moment, name) == value for name in ("video_id", "camera_id") if (value := getattr(self, name))]
        later = [Moment.at >= self.since] if self.since else []
        return [*equal, *later, *([Moment.at < self.until] if self.until else [])]


class HitOut(Shape):
    video_id: UUID | None
    camera_id: UUID | None
    source_name: str | None
    start_s: float
    peak_s: float
    end_s: float
    at: AwareDatetime = Field(description="The clock time of the peak.")
    score: float = Field(description="It ranks the hits of one search, and says nothing of whether any is right.")
    event: EventOut | None = Field(description="The event that its peak lies in, if there is one.")


@router.get("/search")
async def search(asked: Annotated[Asked, Query()], services: Connected, links: Signed) -> Page[HitOut]:
    """The moments that are most like a sentence, best first, in one page. Neighbours are merged."""

    def find(db: Session) -> list[HitOut]:
        ranked = moments.nearest(db, read["encoder"], np.array(read["vector"]), asked.conditions())
        return [_shown(db, links, hit) for hit in moments.merged(ranked, asked.limit)]

    read = await waiting.errand(services, "embed", ANSWER_WITHIN_S, text=asked.q)
    return Page(items=await waiting.transact(services, find), next_cursor=None)


def _shown(db: Session, links: Links, hit: moments.Hit) -> HitOut:
    best = hit.best
    same = [Event.video_id == best.video_id] + [Event.camera_id == best.camera_id] * (best.video_id is None)
    earlier = select(Event).where(*same, Event.started_at <= best.at).order_by(Event.started_at.desc())
    event = db.scalar(earlier.limit(1))
    return HitOut(
        video_id=best.video_id,
        camera_id=best.camera_id,
        source_name=best.source_name,
        start_s=round(hit.start_s, 3),
        peak_s=round(best.t_s, 3),
        end_s=round(hit.end_s, 3),
        at=best.at,
        score=round(hit.score, 4),
        event=links.event(event) if event and (event.end_s is None or event.end_s >= best.t_s) else None,
    )
