"""Who may call what. Keys are checked ahead of routing, so a stranger's body is never read."""

import re
import secrets
from typing import Annotated, Any, get_args

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import problems
from app.api.throttle import Throttle
from app.store import keys, links
from app.store.services import Services
from app.store.tables import Key, Role

ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.
MAX_JSON_BYTES = 1_000_000
UPLOADS = {("POST", f"/v1/{each}") for each in ("videos", "admin/datasets", "admin/models")}
SIGNABLE = re.compile(
    r"/v1/(events/stream|events/ID/(blurred/)?(frame|clip)|videos/ID/content|cameras/ID/frame)".replace(
        "ID", "[0-9a-f-]{36}"
    )
)
BY_SETTING = "settings"  # The caller who holds ODDSIGHT_ADMIN_KEY.

bearer = HTTPBearer(auto_error=False, description="An API key. `oddsight up` prints the first one.")


class Door:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services, self.throttle = app, services, Throttle(services.settings.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] == "http" and path.startswith(("/v1", "/metrics")):
            request = Request(scope)
            try:
                request.state.caller, request.state.role = await run_in_threadpool(self._identify, request, path)
                self.throttle.count(request.state.caller)
            except (HTTPException, *problems.DATABASE_ERRORS) as error:
                return await problems.explain(error)(scope, receive, send)
            if (scope["method"], path) not in UPLOADS:
                receive = _limited(receive)
        return await self.app(scope, receive, send)

    def _identify(self, request: Request, path: str) -> tuple[str, Role]:
        if "signature" in request.query_params and request.method == "GET" and SIGNABLE.fullmatch(path):
            caller = links.signer(self.services.vault, path, request.query_params)
            with self.services.sessions() as db:
                if caller and caller in valid_callers(self.services, db):
                    return caller, "viewer"
            raise _unknown("This URL has expired, was changed, or its key was revoked. Ask for a new one.")
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise _unknown("Send an API key as `Authorization: Bearer KEY`.")
        address = request.client.host if request.client else ""
        self.throttle.may_try(address, secret)
        found = self._holder(secret)
        self.throttle.tried(address, secret, worked=found is not None)
        if found is None:
            raise _unknown("This API key is not known, or was revoked. `oddsight keys create` makes a new one.")
        return found

    def _holder(self, secret: str) -> tuple[str, Role] | None:
        admin_key = self.services.settings.admin_key
        if admin_key and secrets.compare_digest(keys.digest(secret), keys.digest(admin_key.get_secret_value())):
            return BY_SETTING, "admin"
        with self.services.sessions() as db:
            key = keys.find(db, secret)
        return (str(key.id), key.role) if key else None


def valid_callers(services: Services, db: Session) -> set[str]:
    """Those who, having been let in earlier, still would be."""
    return {links.SERVICE, *[BY_SETTING] * bool(services.settings.admin_key), *map(str, db.scalars(select(Key.id)))}


def _unknown(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def _limited(receive: Receive) -> Receive:
    received_bytes = 0

    async def counted() -> Message:
        nonlocal received_bytes
        message = await receive()
        received_bytes += len(message.get("body", b""))
        if received_bytes > MAX_JSON_BYTES:
            raise HTTPException(413, f"The body is larger than the limit of {MAX_JSON_BYTES:,} bytes.")
        return message

    return counted


def has_role(request: Request, role: Role) -> bool:
    return ROLES.index(request.state.role) >= ROLES.index(role)


def require(request: Request, role: Role, what: str = "This") -> None:
    if not has_role(request, role):
        raise HTTPException(
            403, f"{what} needs a key with the role {role}, and this key's role is {request.state.role}."
        )


def needs(role: Role) -> Any:
    async def check(request: Request, _shown_in_docs: Annotated[object, Depends(bearer)]) -> None:
        require(request, role)

    return Depends(check)
