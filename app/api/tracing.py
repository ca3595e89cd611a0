"""Gives each request an id, and logs and times it."""

import re
import time
from uuid import uuid4

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs


class Tracing:
    def __init__(self, app: ASGIApp, times: Histogram) -> None:
        self.app, self.times = app, times

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given, began = Headers(scope=scope).get("x-request-id", ""), time.perf_counter()
        request_id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid4().hex
        scope.setdefault("state", {})["request_id"] = request_id

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Request-ID"] = request_id
                took_s, status = time.perf_counter() - began, message["status"]
                self.times.labels(getattr(scope.get("route"), "name", "none"), status).observe(took_s)
                fields = {"status": status, "duration_s": round(took_s, 4), "caller": scope["state"].get("caller")}
                logs.trail.info("%s %s", scope["method"], scope["path"], extra=fields)  # A query may hold a signature.
            await send(message)

        with logs.about(request_id=request_id):
            return await self.app(scope, receive, marked)
