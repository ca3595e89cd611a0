"""Finding events, and judging them."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self, cast
from uuid import UUID

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field, model_validator
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.api import media
from app.api.access import needs
from app.api.parameters import Body, Connected, Database, Name, Page, Signed, Time, csv_reply
from app.api.regions import Share
from app.store import blobs, events, missions, pages, records
from app.store.links import Links
from app.store.shapes import EventOut, Format, events_csv
from app.store.tables import Camera, Event, Verdict, Video

router = APIRouter(prefix="/events", tags=["events"])


class Search(Body):
    video_id: UUID | None = None
    camera_id: UUID | None = Field(None, description="Its live events, and those of its uploads.")
    label: Name | None = None
    verdict: Verdict | Literal["none"] | None = Field(None, description="`none`: not judged yet.")
    min_score: Share | None = None
    supports_label: bool | None = Field(None, description="Whether the describer also sees what the label says.")
    since: Time | None = Field(None, description="The earliest `started_at`.")
    until: Time | None = Field(None, description="Events started before this.")
    sort: Literal["-started_at", "started_at", "-peak_score", "peak_score"] = "-started_at"
    format: Format = Field("json", description="CSV holds every match, not one page.")
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=1000)

    def query(self) -> Select[Event]:
        query = select(Event)
        if self.video_id:
            query = query.where(Event.video_id == self.video_id)
        if self.camera_id:
            query = query.where(Event.camera_id == self.camera_id)
        if self.label:
            query = query.where(Event.label == missions.spelt(self.label))
        if self.verdict:
            query = query.where(Event.verdict == (None if self.verdict == "none" else self.verdict))
        if self.min_score:
            query = query.where(Event.peak_score >= self.min_score)
        if self.supports_label is not None:
            query = query.where(Event.description["supports_label"].as_boolean() == self.supports_label)
        if self.since:
            query = query.where(Event.started_at >= self.since)
        if self.until:
            query = query.where(Event.started_at < self.until)
        return query


class VerdictIn(Body):
    verdict: Verdict
    label: Name | None = Field(
        None, examples=[None], description="What the incident was, if the event's label is wrong."
    )


class MissedIn(Body):
    video_id: UUID | None = None
    camera_id: UUID | None = Field(None, examples=[None])
    label: Name = Field(examples=["fighting"])
    start_s: float = Field(ge=0, le=1e11, description="On the axis of its source's `t`.")
    end_s: float = Field(ge=0, le=1e11)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.video_id is None) == (self.camera_id is None):
            raise ValueError("send either video_id or camera_id")
        if self.end_s <= self.start_s:
            raise ValueError("end_s must be later than start_s")
        return self


def _page(db: Session, links: Links, search: Search, cursor: str | None, limit: int) -> Page[EventOut]:
    rows, next_cursor = pages.read(db, search.query(), cursor, limit, search.sort)
    return Page(items=[links.event(row) for row in rows], next_cursor=next_cursor)


@router.get("", response_model=Page[EventOut], responses={200: {"content": {"text/csv": {}}}})
def list_events(
    search: Annotated[Search, Query()], services: Connected, links: Signed, db: Database
) -> Page[EventOut] | Response:
    """A video's events appear while it is still being analysed."""
    first = _page(db, links, search, search.cursor, search.limit)

    def every_match() -> Iterator[EventOut]:
        page = first
        yield from page.items
        while page.next_cursor:
            with services.sessions() as own:
                page = _page(own, links, search, page.next_cursor, 1000)
            yield from page.items

    return csv_reply(events_csv(every_match()), "events") if search.format == "csv" else first


@router.post("", status_code=201, dependencies=[needs("operator")])
def mark_missed_incident(body: MissedIn, links: Signed, db: Database) -> EventOut:
    """Makes an event with the verdict `incident`. It raises no notice."""
    source = (
        records.get(db, Video, body.video_id) if body.video_id else records.get(db, Camera, cast(UUID, body.camera_id))
    )
    return links.event(events.mark_missed(db, source, body.start_s, body.end_s, body.label))


@router.get("/{event_id}")
def read_event(event_id: UUID, links: Signed, db: Database) -> EventOut:
    return links.event(records.get(db, Event, event_id))


@router.get("/{event_id}/frame", **media.documented("image/jpeg"))
def read_event_frame(event_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    """The key frame: the one with the highest score."""
    event = records.get(db, Event, event_id)
    return media.reply(
        request, services.blobs, blobs.key_frame(event.source_id, event.id), "image/jpeg", f"{event.id}.jpg"
    )


@router.get("/{event_id}/clip", **media.documented("video/mp4"))
def read_event_clip(event_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    """H.264, from a few seconds before the event."""
    event = records.get(db, Event, event_id)
    if event.clip["status"] == "pending":
        raise HTTPException(409, "The clip is not ready yet.", {"Retry-After": "2"})
    if event.clip["status"] != "ready":
        raise HTTPException(404, f"There is no clip. {event.clip.get('error', 'No footage of it was kept.')}")
    return media.reply(request, services.blobs, blobs.clip(event.source_id, event.id), "video/mp4", f"{event.id}.mp4")


@router.delete("/{event_id}", status_code=204, dependencies=[needs("operator")])
def delete_event(event_id: UUID, db: Database) -> None:
    """Removes it with its pictures, its clip and its moments in search. Datasets that hold it are made again."""
    events.delete(db, event_id)


@router.post("/{event_id}/description", status_code=202, dependencies=[needs("operator")])
def describe_again(event_id: UUID, links: Signed, db: Database) -> EventOut:
    """Asks for a new description, whatever became of the last."""
    return links.event(events.describe_again(db, event_id))


@router.post("/{event_id}/blurred", status_code=202, dependencies=[needs("operator")])
def blur_event(event_id: UUID, links: Signed, db: Database) -> EventOut:
    """Makes copies of its key frame and clip with people and vehicles blurred. See `blurred`."""
    return links.event(events.blur(db, event_id))


@router.get("/{event_id}/blurred/{what}", **media.documented("image/jpeg", "video/mp4"))
def read_blurred(
    event_id: UUID, what: Literal["frame", "clip"], request: Request, services: Connected, db: Database
) -> Response:
    event = records.get(db, Event, event_id)
    if event.blurred["status"] != "ready":
        raise HTTPException(409, f"Its blurred copies are {event.blurred['status']}. POST .../blurred makes them.")
    name = (blobs.key_frame if what == "frame" else blobs.clip)(event.source_id, event.id, blurred=True)
    media_type = "image/jpeg" if what == "frame" else "video/mp4"
    return media.reply(request, services.blobs, name, media_type, f"{event.id}-{name.rpartition('/')[2]}")


@router.put("/{event_id}/verdict", dependencies=[needs("operator")])
def give_verdict(event_id: UUID, body: VerdictIn, links: Signed, db: Database) -> EventOut:
    """On a camera, `false_alarm` quietens look-alikes for 30 days."""
    return links.event(events.judge(db, event_id, body.verdict, body.label))


@router.delete("/{event_id}/verdict", status_code=204, dependencies=[needs("operator")])
def withdraw_verdict(event_id: UUID, db: Database) -> None:
    events.judge(db, event_id, None)
