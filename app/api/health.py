"""Whether the service is alive, and whether it is ready."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field
from sqlalchemy.exc import ProgrammingError

from app.api.parameters import Connected
from app.store import broker, database, jobs, workers
from app.store.blobs import StorageError

router = APIRouter(tags=["health"])


class Alive(BaseModel):
    status: str = "ok"


class Ready(Alive):
    runtimes: list[str] = Field(
        examples=[["CPUExecutionProvider int8"]], description="Where each video worker's encoder runs."
    )
    unserved: list[str] = Field(examples=[[]], description="Other queues that have no worker.")


@router.get("/healthz")
async def healthz() -> Alive:
    return Alive()


@router.get("/readyz")
def readyz(services: Connected) -> Ready:
    """200 once an upload would be processed. Otherwise `detail` names all that is missing."""
    missing, runtimes = [], {}
    try:
        with services.sessions() as db:
            runtimes = {queue: workers.runtimes(db, queue) for queue in sorted(set(jobs.QUEUES.values()))}
        missing += ["No worker for the videos queue is ready."] * (not runtimes["videos"])
    except ProgrammingError:
        missing.append("The database has no tables. Run `oddsight migrate`.")
    except database.AWAY:
        missing.append("The database cannot be reached.")
    try:
        broker.queued(services.celery, "videos")
    except broker.BROKER_ERRORS:
        missing.append("The broker cannot be reached.")
    try:
        services.blobs.check()
    except StorageError as error:
        missing.append(f"Storage cannot be used: {error.strerror}.")
    if missing:
        raise HTTPException(503, " ".join(missing))
    return Ready(runtimes=runtimes["videos"], unserved=[queue for queue, found in runtimes.items() if not found])
