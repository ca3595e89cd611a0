"""Reading, cancelling and deleting videos."""

import mimetypes
from contextlib import suppress
from uuid import UUID

from fastapi import APIRouter, Request, Response
from pydantic import AwareDatetime, Field
from sqlalchemy import select

from app.api import media, scores
from app.api.access import needs
from app.api.parameters import Connected, Cursor, Database, Limit, Page
from app.api.regions import Polygon
from app.store import blobs, pages, records, videos
from app.store.errors import NotFoundError
from app.store.shapes import Shape
from app.store.tables import Purpose, Video, VideoStatus

router = APIRouter(prefix="/videos", tags=["videos"])


class VideoOut(Shape):
    id: UUID
    status: VideoStatus = Field(
        description="`done`: scores and events are stored, or the baseline is learnt. "
        "Clips and descriptions may follow."
    )
    progress: float = Field(examples=[1.0])
    eta_s: float | None = Field(examples=[None])
    error: str | None = Field(examples=[None])
    warnings: list[str] = Field(examples=[[]])
    purpose: Purpose
    features_only: bool
    camera_id: UUID | None = Field(examples=[None])
    filename: str = Field(examples=["bus.mp4"])
    sha256: str
    size_bytes: int
    created_at: AwareDatetime
    recorded_at: AwareDatetime | None
    frames: int = Field(examples=[1795], description="Those scored so far.")
    duration_s: float | None = Field(examples=[59.83], description="Of the frames scored so far.")
    width: int | None = Field(examples=[320], description="As displayed.")
    height: int | None = Field(examples=[240])
    missions: list[str] = Field(examples=[["fighting", "fire"]])
    detectors: list[str] = Field(examples=[["mission"]])
    threshold: float | None = Field(description="The upload's own or its camera's, if either set one.")
    masks: list[Polygon] = Field(examples=[[]])
    model: str | None
    runtime: str | None = Field(examples=["CPUExecutionProvider int8"], description="Where the encoder really ran.")


@router.get("")
def list_videos(
    db: Database,
    status: VideoStatus | None = None,
    camera_id: UUID | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[VideoOut]:
    """Newest first."""
    filters = {name: value for name, value in {"status": status, "camera_id": camera_id}.items() if value}
    rows, next_cursor = pages.read(db, select(Video).filter_by(**filters), cursor, limit)
    return Page(items=[VideoOut.model_validate(row) for row in rows], next_cursor=next_cursor)


@router.get("/{video_id}")
def read_video(video_id: UUID, db: Database) -> VideoOut:
    return VideoOut.model_validate(records.get(db, Video, video_id))


@router.get("/{video_id}/scores", **scores.DOCUMENTED)
def read_video_scores(video_id: UUID, asked: scores.ScoresQuery, services: Connected, db: Database) -> Response:
    """One score for each decoded frame, with `t` in seconds from the first."""
    return scores.reply(services, db, records.get(db, Video, video_id), asked)


@router.get("/{video_id}/content", **media.documented("video/*"))
def read_video_content(video_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    """The file as it was uploaded."""
    video = records.get(db, Video, video_id)
    if video.features_only:
        raise NotFoundError("Only this video's features are kept.")
    guessed = mimetypes.guess_type(video.filename)[0] or ""
    media_type = guessed if guessed.startswith("video/") else "application/octet-stream"  # Never a page.
    return media.reply(request, services.blobs, blobs.original(video_id), media_type, video.filename)


@router.post("/{video_id}/cancel", dependencies=[needs("operator")])
def cancel_video(video_id: UUID, db: Database) -> VideoOut:
    """Stops the analysis, and keeps what it found so far."""
    return VideoOut.model_validate(videos.cancel(db, video_id))


@router.delete("/{video_id}", status_code=204, dependencies=[needs("operator")])
def delete_video(video_id: UUID, services: Connected) -> None:
    """Removes the file, its scores, its events and their pictures and clips."""
    with services.sessions.begin() as db:
        videos.delete(db, video_id)
    with suppress(OSError):  # The purge job tries again.
        services.blobs.purge(video_id)
