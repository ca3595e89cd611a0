"""Connection tests. A worker makes the connection, since it is a worker that must reach the camera."""

from typing import Any
from uuid import UUID

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.api import waiting
from app.api.access import needs
from app.api.cameras import ConnectionIn
from app.api.parameters import Connected
from app.store import cameras, jobs, records
from app.store.services import Services
from app.store.tables import Camera, Probe

router = APIRouter(prefix="/cameras", tags=["cameras"], dependencies=[needs("admin")])

ANSWER_WITHIN_S = 30


class ProbeOut(BaseModel):
    ok: bool
    error: str | None = Field(None, examples=[None], description="The cause of failure.")
    width: int | None = None
    height: int | None = None
    snapshot: str | None = Field(None, description="A JPEG, as a `data:` URL.")


@router.post("/test")
async def test_connection(body: ConnectionIn, services: Connected) -> ProbeOut:
    """Tries a URL without registering it."""
    return await _answer(services, None, body.model_dump())


@router.post("/{camera_id}/test")
async def test_camera(camera_id: UUID, services: Connected) -> ProbeOut:
    """Tries a camera's stored URL and login."""
    return await _answer(services, camera_id, {})


async def _answer(services: Services, camera_id: UUID | None, connection: dict[str, Any]) -> ProbeOut:
    def ask(db: Session) -> UUID:
        probe = Probe(**cameras.connection(records.get(db, Camera, camera_id))) if camera_id else Probe()
        cameras.connect(probe, services.vault, connection)
        if probe.url is None:
            raise HTTPException(422, "url: there is none to test.")
        db.add(probe)
        db.flush()
        jobs.add(db, "probe", probe.id)
        return probe.id

    def collect(db: Session) -> ProbeOut:
        db.delete(probe := records.get(db, Probe, probe_id))
        return ProbeOut.model_validate(probe.result)

    probe_id = await waiting.transact(services, ask)
    if not await waiting.ended(services, "probe", probe_id, ANSWER_WITHIN_S):
        raise HTTPException(503, "No worker answered. Is one serving the interactive queue?")
    return await waiting.transact(services, collect)
