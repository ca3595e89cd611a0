"""Serves the console's files, which use nothing but the public API."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # Its files change together, at an upgrade.
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


def install(api: FastAPI) -> None:
    api.mount("/console", files := _Files(directory=Path(__file__).parents[1] / "console"))

    @api.get("/", include_in_schema=False)
    async def home(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)
