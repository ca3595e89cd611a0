"""Lets a request wait for a job, holding neither a thread nor a connection."""

import asyncio
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from fastapi import HTTPException
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.store import jobs, records
from app.store.services import Services
from app.store.tables import Errand, JobKind


async def transact[Result](services: Services, work: Callable[[Session], Result]) -> Result:
    def run() -> Result:
        with services.sessions.begin() as db:
            return work(db)

    return await run_in_threadpool(run)


async def ended(services: Services, kind: JobKind, subject_id: UUID, within_s: float) -> bool:
    began = time.monotonic()
    while await transact(services, lambda db: jobs.exists(db, kind, subject_id)):
        if (waited_s := time.monotonic() - began) > within_s:
            return False
        await asyncio.sleep(min(0.015 + waited_s / 20, 1))
    return True


async def errand(services: Services, kind: JobKind, within_s: float, **asked: Any) -> dict[str, Any]:
    """An interactive worker's answer."""

    def ask(db: Session) -> UUID:
        db.add(row := Errand(asked=asked))
        db.flush()
        jobs.add(db, kind, row.id)
        return row.id

    def collect(db: Session) -> Errand:
        jobs.remove(db, kind, errand_id)
        db.delete(row := records.get(db, Errand, errand_id))
        return row

    await ended(services, kind, errand_id := await transact(services, ask), within_s)
    if (row := await transact(services, collect)).answer is None:
        raise HTTPException(503, row.error or "No worker answered. Is one serving the interactive queue?")
    return row.answer
