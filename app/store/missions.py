"""The missions that this installation knows: the bundled ones, and its own graphs, which may replace them."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.store import jobs
from app.store.errors import ConflictError, InvalidError, NotFoundError
from app.store.tables import Camera, Mission

Definitions = dict[str, dict[str, Any]]
MOST = 100
RESERVED = ("normal", "anomaly", "unusual_activity", "tampering", "mission", "scene", "sa2d", "forward_backward")


def seed(db: Session, bundled: Definitions) -> None:
    for name, definition in bundled.items():
        row = insert(Mission).values(name=name, bundled=definition)
        db.execute(row.on_conflict_do_update(index_elements=["name"], set_={"bundled": definition}))


def definitions(db: Session, own: Definitions | None = None) -> Definitions:
    """With `own`, as they were when that was read."""
    found = _column(db, Mission.bundled) | (own_definitions(db) if own is None else own)
    return dict(sorted(found.items()))


def own_definitions(db: Session) -> Definitions:
    return _column(db, Mission.own)


def _column(db: Session, column: Any) -> Definitions:
    return dict(db.execute(select(Mission.name, column).where(column.is_not(None))).all())


def get(db: Session, name: str) -> Mission:
    mission = db.scalar(select(Mission).where(Mission.name == spelt(name)))
    if mission is None:
        raise NotFoundError(f"There is no mission named {name!r}.")
    return mission


def create(db: Session, name: str, wishes: dict[str, Any]) -> Mission:
    """It has no graph until its job has run. One that never got a graph may be asked for again."""
    if name in RESERVED:
        raise InvalidError(f"name: {name} already means something else.")
    if (db.scalar(select(func.count(Mission.id))) or 0) >= MOST:
        raise ConflictError(f"There are {MOST} missions, which is the limit. Delete one.")
    db.execute(insert(Mission).values(name=name).on_conflict_do_nothing())
    if (mission := get(db, name)).definition:
        raise ConflictError(f"There is already a mission named {name}. Edit it, or choose another name.")
    return rebuild(db, mission, wishes)


def edit(db: Session, name: str, changes: dict[str, Any]) -> Mission:
    mission = get(db, name)
    known = {key: value for key, value in (mission.definition or {}).items() if key != "validated"}
    return rebuild(db, mission, known | (mission.wishes or {}) | changes)


def rebuild(db: Session, mission: Mission, wishes: dict[str, Any]) -> Mission:
    jobs.add(db, "generate", mission.id)
    mission.wishes, mission.error = wishes, None
    return mission


def delete(db: Session, name: str) -> None:
    """A bundled mission only loses its edits."""
    mission = get(db, name)
    jobs.remove(db, "generate", mission.id)
    if mission.bundled:
        mission.own, mission.wishes, mission.error, mission.warnings = None, None, None, []
    elif user := db.scalar(select(Camera.name).where(Camera.missions.contains([mission.name])).limit(1)):
        raise ConflictError(f"The camera {user!r} names this mission. Take it out there first.")
    else:
        db.delete(mission)


def spelt(name: str) -> str:
    """A name as people type it ("Traffic accident") in the missions' own spelling."""
    return "_".join(name.lower().replace("-", " ").split())


def choose(known: Definitions, asked: list[str] | None) -> list[str]:
    """None asks for the defaults."""
    if asked is None:
        return [name for name, definition in known.items() if definition["default"]]
    names = sorted({spelt(name) for name in asked})
    if unknown := [name for name in names if name not in known]:
        raise InvalidError(f"There is no mission named {unknown[0]!r}. Choose from {', '.join(known)}.")
    return names
