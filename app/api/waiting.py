"""Lets a request wait for a job, holding neither a thread nor a connection."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.store import jobs
from app.store.services import Services
from app.store.tables import JobKind

Result = TypeVar("Result")


async def transact(services: Services, work: Callable[[Session], Result]) -> Result:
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
