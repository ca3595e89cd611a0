"""Logs, as text or as JSON lines that carry the ids of their request and job."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from pythonjsonlogger.json import JsonFormatter

trail = logging.getLogger("oddsight.trail")  # A line for every request and job, which only JSON logs keep.
_ids: ContextVar[Mapping[str, str]] = ContextVar("ids", default=MappingProxyType({}))


@contextmanager
def about(**ids: str) -> Iterator[None]:
    token = _ids.set(ids)
    yield
    _ids.reset(token)  # Not after an exception, which is still to be logged.


def start(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_with_ids)
    if log_format == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", timestamp=True, rename_fields=names))
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
        trail.setLevel(logging.WARNING)
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    for talkative in ("aiobotocore", "alembic", "botocore", "celery", "httpx", "httpx2", "kombu", "openai", "uvicorn"):
        logging.getLogger(talkative).setLevel(logging.WARNING)


def _with_ids(record: logging.LogRecord) -> bool:
    record.__dict__.update(_ids.get())
    cut_off = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (cut_off or "timeout graceful shutdown" in str(record.msg))  # An open event stream, at a shutdown.
