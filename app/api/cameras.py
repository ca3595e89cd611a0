"""Registering cameras, and reading how they are."""

from contextlib import suppress
from typing import Annotated, Literal
from uuid import UUID

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import AwareDatetime, Field, StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from app.api import media, scores
from app.api.access import has_role, needs, require
from app.api.parameters import Body, Connected, Cursor, Database, Limit, Name, Page, Time
from app.api.regions import Polygon, Regions, Share
from app.store import baselines, blobs, cameras, pages, records, registry, suppressions
from app.store.errors import NotFoundError
from app.store.shapes import CameraBrief, Shape
from app.store.tables import Camera, Suppression, Transport

router = APIRouter(prefix="/cameras", tags=["cameras"])


Predicting = Literal["sa2d", "forward_backward", "anticipation"]
Login = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class ConnectionIn(Body):
    url: str | None = Field(
        None,
        max_length=2000,
        examples=["rtsp://192.168.1.20/stream"],
        description="RTSP, RTSPS, or MJPEG over HTTP or HTTPS. Without one, the camera is a named scene for uploads.",
    )
    username: Login | None = Field(None, examples=[None])
    password: Login | None = Field(None, examples=[None], description="As it is typed, with no encoding.")
    transport: Transport = Field("tcp", description="For RTSP.")
    verify_tls: bool | None = Field(None, examples=[None], description="Null: only for a public host name.")


class CameraIn(ConnectionIn):
    name: Name = Field(examples=["gate"])
    enabled: bool = True
    scenario: Name | None = Field(None, examples=["car park"], description="The kind of place.")
    describe: bool = Field(True, description="Whether each live event gets a sentence.")
    features_only: bool = Field(False, description="Keeps no pixels from now on: no key frames, clips or uploads.")
    missions: Annotated[list[Name], Field(max_length=200)] | None = Field(
        None, examples=[None], description="Null: the defaults. Empty: none."
    )
    predictors: Annotated[list[Predicting], Field(max_length=3)] | None = Field(
        None, examples=[None], description="Null: all that have an active model. `anticipation` lets that raise events."
    )
    threshold: Share | None = Field(None, examples=[None], description="Overrides the calibrated one.")
    false_alarms_per_day: float = Field(1, ge=0.001, le=1000)
    zones: Regions = Field(default_factory=list, examples=[[]])
    masks: Regions = Field(default_factory=list, examples=[[]])
    snoozed_until: Time | None = Field(None, examples=[None], description="Until then its events raise no notice.")


class CameraChange(CameraIn):
    """Only the fields that are sent change."""

    name: Name = ""


class BaselineOut(Shape):
    seconds: float = Field(description="How much footage it has learnt from.")
    seconds_by_light: dict[str, float] = Field(examples=[{"colour": 240.0}])
    ready: bool = Field(description="Whether the scene detector can raise events.")
    threshold: float = Field(examples=[0.5], description="For the camera's `false_alarms_per_day`.")
    provisional: bool = Field(description="True until the threshold rests on a day of footage.")


class CameraOut(CameraBrief):
    created_at: AwareDatetime
    enabled: bool
    url: str | None = Field(description="With anything secret left out. Only admins see it, and `username`.")
    username: str | None
    transport: Transport
    verify_tls: bool | None
    scenario: str | None
    describe: bool
    features_only: bool
    missions: list[str] | None
    predictors: list[Predicting] | None
    threshold: float | None
    false_alarms_per_day: float
    zones: list[Polygon]
    masks: list[Polygon]
    snoozed_until: AwareDatetime | None
    last_frame_at: AwareDatetime | None
    lag_s: float | None = Field(description="The age of the last analysed frame.")
    analysed_fps: float | None
    baseline: BaselineOut | None


class SuppressionOut(Shape):
    id: UUID
    event_id: UUID
    label: str
    created_at: AwareDatetime
    expires_at: AwareDatetime


def _shown(db: Session, camera: Camera, request: Request) -> CameraOut:
    derived = cameras.condition(camera) | {"baseline": None}
    if learnt := camera.baseline:
        # A threshold that was fitted to another model's scores gives way to the prior.
        budgets, fitted, prior = np.array(learnt.thresholds).T
        current = learnt.model == registry.versions(db)
        thresholds = fitted if current else prior
        derived["baseline"] = BaselineOut(
            seconds=round(sum(learnt.seconds_by_light.values()), 1),
            seconds_by_light=learnt.seconds_by_light,
            ready=learnt.ready,
            threshold=round(float(np.interp(np.log(camera.false_alarms_per_day), np.log(budgets), thresholds)), 4),
            provisional=learnt.provisional or not current,
        )
    if not has_role(request, "admin"):
        derived |= {"url": None, "username": None}
    return CameraOut(**{name: getattr(camera, name) for name in CameraOut.model_fields.keys() - derived}, **derived)


def _check_connection(request: Request, body: CameraIn) -> None:
    if body.model_fields_set & set(cameras.CONNECTION):
        require(request, "admin", "Setting how a camera is reached")


@router.post("", status_code=201, dependencies=[needs("operator")])
def create_camera(body: CameraIn, request: Request, response: Response, services: Connected, db: Database) -> CameraOut:
    """With a `url`, which only an admin may set, it is watched from now on."""
    _check_connection(request, body)
    camera = cameras.create(db, services.vault, body.model_dump())
    response.headers["Location"] = f"/v1/cameras/{camera.id}"
    return _shown(db, camera, request)


@router.get("")
def list_cameras(request: Request, db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[CameraOut]:
    rows, next_cursor = pages.read(db, select(Camera).options(selectinload(Camera.baseline)), cursor, limit, "name")
    return Page(items=[_shown(db, row, request) for row in rows], next_cursor=next_cursor)


@router.get("/{camera_id}")
def read_camera(camera_id: UUID, request: Request, db: Database) -> CameraOut:
    return _shown(db, records.get(db, Camera, camera_id), request)


@router.patch("/{camera_id}", dependencies=[needs("operator")])
def change_camera(
    camera_id: UUID, body: CameraChange, request: Request, services: Connected, db: Database
) -> CameraOut:
    """Takes effect within a second or two, with no restart."""
    _check_connection(request, body)
    return _shown(db, cameras.change(db, services.vault, camera_id, body.model_dump(exclude_unset=True)), request)


@router.delete("/{camera_id}", status_code=204, dependencies=[needs("operator")])
def delete_camera(camera_id: UUID, request: Request, services: Connected) -> None:
    """Removes its live scores, events and clips, and its baseline. Uploads stay. One with a URL takes an admin."""
    with services.sessions.begin() as db:
        if records.get(db, Camera, camera_id).url:
            require(request, "admin", "Deleting a camera that has a URL")
        cameras.delete(db, camera_id)
    with suppress(OSError):  # The purge job tries again.
        services.blobs.purge(camera_id)


@router.get("/{camera_id}/scores", **scores.DOCUMENTED)
def read_camera_scores(camera_id: UUID, asked: scores.ScoresQuery, services: Connected, db: Database) -> Response:
    """One score for each decoded frame, with `t` in Unix seconds."""
    camera = records.get(db, Camera, camera_id)
    return scores.reply(services, db, camera, asked, cameras.present_gap(camera))


@router.get("/{camera_id}/frame", **media.documented("image/jpeg"))
def read_camera_frame(camera_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    """Its latest picture, which is renewed every five seconds while it is online."""
    if records.get(db, Camera, camera_id).features_only:
        raise NotFoundError("This camera keeps no pictures.")
    return media.reply(request, services.blobs, blobs.snapshot(camera_id), "image/jpeg", f"{camera_id}.jpg")


@router.delete("/{camera_id}/baseline", status_code=204, dependencies=[needs("operator")])
def reset_baseline(camera_id: UUID, db: Database) -> None:
    """Forgets what is normal here, as after moving the camera. A live camera learns again."""
    baselines.reset(db, camera_id)


@router.get("/{camera_id}/suppressions")
def list_suppressions(camera_id: UUID, db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[SuppressionOut]:
    """The false alarms whose look-alikes are being quietened."""
    rows, next_cursor = pages.read(db, suppressions.in_force(records.get(db, Camera, camera_id).id), cursor, limit)
    return Page(items=[SuppressionOut.model_validate(row) for row in rows], next_cursor=next_cursor)


@router.delete("/{camera_id}/suppressions/{suppression_id}", status_code=204, dependencies=[needs("operator")])
def undo_suppression(camera_id: UUID, suppression_id: UUID, db: Database) -> None:
    """The verdict stays."""
    suppression = records.get(db, Suppression, suppression_id)
    if suppression.camera_id != camera_id:
        raise NotFoundError("This suppression is another camera's.")
    db.delete(suppression)
