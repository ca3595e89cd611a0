"""What many routes take and give."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, StringConstraints
from sqlalchemy.orm import Session

from app.store.links import Links
from app.store.services import Services


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Connected = Annotated[Services, Depends(_services)]


def _transaction(services: Connected) -> Iterator[Session]:
    with services.sessions.begin() as db:
        yield db


def links_for(request: Request) -> Links:
    return Links(request.app.state.services.vault, str(request.base_url), request.state.caller)


def _plausible(time: datetime) -> datetime:
    if not 1900 <= time.year <= 2999:
        raise ValueError("the year must lie between 1900 and 2999")
    return time.astimezone(UTC)


def _with_plus(value: object) -> object:
    """A `+` that was typed into a URL arrives as a space."""
    return f"{value[:-6]}+{value[-5:]}" if isinstance(value, str) and len(value) > 21 and value[-6] == " " else value


# Committed before the reply leaves, so a client can rely on what it was told.
Database = Annotated[Session, Depends(_transaction, scope="function")]
Signed = Annotated[Links, Depends(links_for)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Time = Annotated[AwareDatetime, BeforeValidator(_with_plus), AfterValidator(_plausible)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]


class Body(BaseModel):
    """A misspelt field is refused, since ignoring it would quietly do something else than was asked."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Page[Item](BaseModel):
    items: list[Item]
    next_cursor: str | None


def csv_reply(lines: Iterator[str], name: str) -> StreamingResponse:
    return StreamingResponse(
        lines, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}.csv"'}
    )
