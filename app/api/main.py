"""Puts the HTTP API together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from prometheus_client import Histogram

from app.api import (
    audit,
    cameras,
    console,
    events,
    health,
    keys,
    lab,
    metrics,
    missions,
    models,
    probes,
    problems,
    replay,
    search,
    signing,
    stream,
    uploads,
    usage,
    videos,
    webhooks,
)
from app.api.access import Door, needs
from app.api.tracing import Tracing
from app.store.services import Services

INTRODUCTION = """\
Says when something is wrong in a video, what it is, and why.

1. Press **Authorize** and paste an API key.
2. Send a file to **POST /v1/videos**, and copy the `id` from the reply.
3. Read **GET /v1/events** with that `video_id`.

To watch a live stream, send its URL to **POST /v1/cameras**.
"""


def create_api(services: Services) -> FastAPI:
    api: FastAPI = FastAPIOffline(
        title="Oddsight",
        version=version("oddsight"),
        description=INTRODUCTION,
        redoc_url=None,
        responses=problems.DOCUMENTED,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    api.state.services, api.state.head = services, stream.Head(services)
    problems.install(api)
    api.state.request_times = Histogram(
        "oddsight_request_seconds", "Until the reply begins.", ["route", "status"], registry=None
    )
    api.add_middleware(audit.Recorder, services=services)
    api.add_middleware(Door, services=services)
    api.add_middleware(Tracing, times=api.state.request_times)
    api.add_middleware(  # Outermost, since a browser's preflight carries no key.
        CORSMiddleware,
        allow_origins=services.settings.cors_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Content-Disposition", "Content-Range", "Location", "Retry-After", "X-Request-ID"],
    )

    admin = APIRouter(prefix="/admin", dependencies=[needs("admin")])
    for part in (keys, webhooks, lab, models, usage, audit):
        admin.include_router(part.router)
    v1 = APIRouter(prefix="/v1", dependencies=[needs("viewer")])
    for part in (uploads, videos, cameras, probes, stream, events, signing, replay, missions, search):
        v1.include_router(part.router)
    v1.include_router(admin)
    api.include_router(v1)
    api.include_router(health.router)
    api.include_router(metrics.router)
    console.install(api)
    return api
