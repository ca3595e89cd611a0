"""Every error leaves as an RFC 9457 problem document whose `detail` names the cause."""

import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException

from app.store import database
from app.store.blobs import StorageError
from app.store.errors import ConflictError, InvalidError, NotFoundError

MEDIA_TYPE = "application/problem+json"
DATABASE_ERRORS = database.AWAY

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    kind: {
        "description": "A problem; `detail` names the cause.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for kind in ("4XX", "5XX")
}


def reply(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    readable = detail.encode(errors="replace").decode()  # It may quote a request that is not valid Unicode.
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=readable)
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)


def in_words(errors: Iterable[Any]) -> str:
    def place(error: Any) -> str:
        named = [str(part) for part in error["loc"] if part not in ("body", "query", "path", "header")]
        return ".".join(named) or "body"

    return " ".join(f"{place(error)}: {error['msg'].removeprefix('Value error, ').rstrip('.')}." for error in errors)


def explain(error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return reply(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return reply(422, in_words(error.errors()))
        case NotFoundError():
            return reply(404, str(error))
        case ConflictError():
            return reply(409, str(error))
        case InvalidError():
            return reply(422, str(error))
        case DataError():
            return reply(422, "A value cannot be stored: it holds a NUL character, or is out of range.")
        case StorageError():
            return reply(503, f"Storage cannot be used: {error.strerror}.", {"Retry-After": "5"})
        case _ if isinstance(error, DATABASE_ERRORS):
            log.warning("The database is away: %s", error)
            return reply(503, "The database cannot be reached. Try again shortly.", {"Retry-After": "5"})
    return reply(500, "Something went wrong inside Oddsight. The server's log has the details.")


def install(api: FastAPI) -> None:
    known = HTTPException, RequestValidationError, NotFoundError, ConflictError, InvalidError, DataError, StorageError
    for kind in (*known, *DATABASE_ERRORS, Exception):
        api.add_exception_handler(kind, lambda _request, error: explain(error))
