"""Which workers are ready. Each says so again and again, and is forgotten when it stops."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.store.tables import Worker


def announce(db: Session, name: str, queue: str, runtime: str, for_s: float) -> None:
    values = {"queue": queue, "runtime": runtime, "alive_until": func.now() + timedelta(seconds=for_s)}
    db.execute(insert(Worker).values(name=name, **values).on_conflict_do_update(index_elements=["name"], set_=values))


def runtimes(db: Session, queue: str) -> list[str]:
    return list(db.scalars(select(Worker.runtime).where(Worker.queue == queue, Worker.alive_until > func.now())))


def queues_on(db: Session, host: str) -> set[str]:
    alive = Worker.name.startswith(f"{host}:", autoescape=True), Worker.alive_until > func.now()
    return set(db.scalars(select(Worker.queue).where(*alive)))


def forget(db: Session, *, living_too: bool = False) -> None:
    db.execute(delete(Worker) if living_too else delete(Worker).where(Worker.alive_until < func.now()))
