"""Whether the service is alive, and whether it is ready."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from app.api.parameters import Connected, Database
from app.store import broker, workers

router = APIRouter(tags=["health"])


class Alive(BaseModel):
    status: str = "ok"


class Ready(Alive):
    runtimes: list[str] = Field(
        examples=[["CPUExecutionProvider int8"]], description="Where each video worker's encoder runs."
    )


@router.get("/healthz")
async def healthz() -> Alive:
    return Alive()


@router.get("/readyz")
def readyz(services: Connected, db: Database) -> Ready:
    """200 once an upload would be processed."""
    runtimes = workers.runtimes(db, "videos")
    try:
        broker.queued(services.celery, "videos")
    except broker.BROKER_ERRORS:
        raise HTTPException(503, "The broker cannot be reached.") from None
    if not runtimes:
        raise HTTPException(503, "No worker for the videos queue is ready.")
    return Ready(runtimes=runtimes)
