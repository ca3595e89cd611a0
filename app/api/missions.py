"""The missions and their graphs."""

import re
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, HTTPException, Response
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from sqlalchemy import select

from app.api import waiting
from app.api.access import needs
from app.api.parameters import Body, Connected, Cursor, Database, Limit, Name, Page
from app.store import missions, pages, records
from app.store.services import Services
from app.store.shapes import Shape
from app.store.tables import Mission

router = APIRouter(prefix="/missions", tags=["missions"])

BUILT_WITHIN_S = 240
Motion = Literal["none", "sudden", "violent"]
Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")
]
Phrases = Annotated[list[Phrase], AfterValidator(lambda phrases: list(dict.fromkeys(phrases)))]


def _as_graph(concepts: Any) -> Any:
    listed = isinstance(concepts, list) and all(isinstance(each, str) for each in concepts)
    return {concept: [] for concept in concepts} if listed else concepts


def _as_name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name := missions.spelt(text)):
        raise ValueError("use up to 60 English letters, digits and spaces, starting with a letter")
    return name


Concepts = Annotated[
    dict[Phrase, Annotated[Phrases, Field(max_length=12)]],
    Field(min_length=1, max_length=12),
    BeforeValidator(_as_graph),
]


class MissionChange(Body):
    """What is left out is generated for a new mission, and stays as it is in an edit."""

    concepts: Concepts | None = Field(
        None, examples=[None], description="Key concepts: a list, or each with its associations."
    )
    look_alikes: Annotated[Phrases, Field(max_length=40)] | None = Field(None, examples=[None])
    motion: Motion | None = Field(None, examples=[None])
    summary: Name | None = Field(None, examples=[None])
    default: bool | None = Field(None, examples=[True], description="A new mission is on by default.")


class MissionIn(MissionChange):
    name: Annotated[Name, AfterValidator(_as_name)] = Field(examples=["graffiti"])


class MissionOut(Shape):
    name: str = Field(examples=["fire"])
    status: Literal["building", "ready", "failed"] = Field(description="Until it is ready, any earlier graph is used.")
    error: str | None = Field(examples=[None])
    warnings: list[str] = Field(examples=[[]])
    bundled: bool
    edited: bool = Field(description="Whether it is bundled, and has been changed here.")
    summary: str = ""
    default: bool = Field(False, description="Whether it runs when no missions are named.")
    validated: bool = Field(False, description="Whether it has been measured on real footage of such incidents.")
    motion: Motion = Field("none", description="The movement that goes with it.")
    concepts: dict[str, list[str]] = Field(
        default_factory=dict,
        examples=[{"a fire": ["flames", "thick smoke"]}],
        description="The graph: key concepts, each with its associations.",
    )
    look_alikes: list[str] = Field(
        default_factory=list, examples=[["a sunset"]], description="Normal sights that it must be told from."
    )


def _shown(mission: Mission) -> MissionOut:
    return MissionOut(
        name=mission.name,
        status="failed" if mission.error else "ready" if mission.wishes is None else "building",
        error=mission.error,
        warnings=mission.warnings,
        bundled=mission.bundled is not None,
        edited=bool(mission.bundled and mission.own),
        **mission.definition or {},
    )


async def _built(services: Services, mission_id: UUID, response: Response) -> MissionOut:
    if not await waiting.ended(services, "generate", mission_id, BUILT_WITHIN_S):
        response.status_code = 202
    shown = await waiting.transact(services, lambda db: _shown(records.get(db, Mission, mission_id)))
    if shown.error:
        raise HTTPException(503, f"The graph could not be built: {shown.error}")
    return shown


@router.post("", status_code=201, dependencies=[needs("admin")])
async def create_mission(body: MissionIn, response: Response, services: Connected) -> MissionOut:
    """Builds its graph, which takes about a minute. If it takes four, the reply is 202 and the work goes on."""
    wishes = body.model_dump(exclude={"name"}, exclude_none=True)
    mission = await waiting.transact(services, lambda db: missions.create(db, body.name, wishes))
    return await _built(services, mission.id, response)


@router.get("")
def list_missions(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[MissionOut]:
    rows, next_cursor = pages.read(db, select(Mission), cursor, limit, "name")
    return Page(items=[_shown(row) for row in rows], next_cursor=next_cursor)


@router.get("/{name}")
def read_mission(name: str, db: Database) -> MissionOut:
    return _shown(missions.get(db, name))


@router.patch("/{name}", dependencies=[needs("admin")])
async def edit_mission(name: str, body: MissionChange, response: Response, services: Connected) -> MissionOut:
    """The next upload uses the new graph, and live cameras do within seconds."""
    mission = await waiting.transact(services, lambda db: missions.edit(db, name, body.model_dump(exclude_none=True)))
    return await _built(services, mission.id, response)


@router.delete("/{name}", status_code=204, dependencies=[needs("admin")])
def delete_mission(name: str, db: Database) -> None:
    """A bundled mission goes back to its bundled graph."""
    missions.delete(db, name)
