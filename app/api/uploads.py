"""`POST /v1/videos`."""

import json
import re
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Header, HTTPException, Request, Response
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from sqlalchemy.orm import Session

from app.api import incoming, multipart, problems
from app.api.access import needs
from app.api.parameters import Body, Connected, Time
from app.api.regions import Regions, Share
from app.api.videos import VideoOut
from app.store import keys, videos
from app.store.tables import Purpose, Video

router = APIRouter(tags=["videos"])


class Options(Body):
    camera_id: UUID | None = None
    purpose: Purpose = "analyse"
    describe: bool = True
    features_only: bool = False
    recorded_at: Time | None = None
    missions: Annotated[list[str], Field(min_length=1)] | None = None
    threshold: Share | None = None
    masks: Regions = Field(default_factory=list)

    @field_validator("purpose", mode="before")
    @classmethod
    def _spell(cls, text: str, info: ValidationInfo) -> str:
        if text.lower() == "baseline" and info.data.get("camera_id", "refused already") is None:
            raise ValueError("a baseline belongs to a camera, so send its camera_id")
        return text.lower().replace("analyze", "analyse")

    @field_validator("missions", mode="before")
    @classmethod
    def _split(cls, text: str) -> Any:
        return json.loads(text) if text.startswith("[") else [name for name in re.split("[,;\n]", text) if name.strip()]

    @field_validator("masks", mode="before")
    @classmethod
    def _parse(cls, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError, RecursionError:
            raise ValueError("send JSON, such as [[0, 0, 0.3, 0.1]]") from None


def _text(description: str) -> dict[str, str]:
    return {"type": "string", "default": "", "description": description}


FORM = {
    "file": {"type": "string", "format": "binary", "description": "A video in any usual format."},
    "camera_id": _text("The camera that recorded it, whose baseline and settings then apply."),
    "purpose": _text("`baseline` teaches that camera that all in this video is normal. Left out, `analyse`."),
    "describe": {"type": "boolean", "default": True, "description": "Whether each event gets a sentence."},
    "features_only": {"type": "boolean", "default": False, "description": "Keeps no pixels once it is analysed."},
    "recorded_at": _text("When the recording began, with an offset: `2026-05-01T14:30:00Z`."),
    "missions": _text("What to look for: `fire, fighting`. Left out, the default missions."),
    "threshold": _text("The score, in 0..1, at which an event starts: `0.5`."),
    "masks": _text("Parts to ignore, as JSON boxes or polygons in 0..1: `[[0, 0, 0.3, 0.1]]`."),
}


@router.post(
    "/videos",
    status_code=202,
    dependencies=[needs("operator")],
    openapi_extra=incoming.documented(FORM),
)
async def upload_video(
    request: Request,
    response: Response,
    services: Connected,
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="Makes a retry return the same video.")
    ] = None,
) -> VideoOut:
    """Stores the video and queues its analysis. Follow it with `GET /v1/videos/{id}`."""
    own_key = idempotency_key and f"{request.state.caller}:{idempotency_key}"
    video = await incoming.store(request, services, services.settings.max_upload_bytes, partial(_accept, own_key))
    response.headers["Location"] = f"/v1/videos/{video.id}"
    return VideoOut.model_validate(video)


def _options(received: multipart.Received) -> Options:
    texts = {name: [part.decode(errors="replace").strip() for part in parts] for name, parts in received.fields.items()}
    if repeated := [name for name in texts if name != "missions" and len(set(texts[name])) > 1]:
        raise HTTPException(422, f"{repeated[0]}: sent twice, with different values.")
    try:  # Forms send blank fields for what was left alone.
        return Options.model_validate(
            {name: ",".join(dict.fromkeys(parts)) for name, parts in texts.items() if any(parts)}
        )
    except ValidationError as error:
        raise HTTPException(422, problems.in_words(error.errors())) from error


def _accept(idempotency_key: str | None, db: Session, video_id: UUID, received: multipart.Received) -> Video:
    options = _options(received)
    video = Video(
        **options.model_dump(exclude={"missions"}),
        id=video_id,
        filename=incoming.filename(received) or "video",
        sha256=received.sha256,
        size_bytes=received.size_bytes,
        idempotency_key=idempotency_key or None,
        request_sha256=keys.digest(received.sha256 + options.model_dump_json()),
    )
    videos.pin(db, video, options.missions)
    return videos.accept(db, video)
