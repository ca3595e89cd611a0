"""What a browser needs: to know its role, and URLs that open with no key."""

from datetime import UTC, datetime

from fastapi import APIRouter, HTTPException, Request
from pydantic import AwareDatetime, BaseModel, Field

from app.api.access import SIGNABLE
from app.api.parameters import Body, links_for
from app.store import links
from app.store.tables import Role

router = APIRouter(tags=["keys"])


class PathIn(Body):
    path: str = Field(examples=["/v1/events/stream"])


class SignedUrlOut(BaseModel):
    url: str = Field(description="Other parameters may be added to it.")
    expires_at: AwareDatetime


class CallerOut(BaseModel):
    role: Role


@router.get("/me")
def read_caller(request: Request) -> CallerOut:
    return CallerOut(role=request.state.role)


@router.post("/signed-urls")
def sign_url(body: PathIn, request: Request) -> SignedUrlOut:
    """For `<img>`, `<video>` and `EventSource`, which cannot send a key. Revoking the key ends its URLs."""
    if not SIGNABLE.fullmatch(body.path):
        raise HTTPException(
            422,
            "path: only /v1/events/stream, a frame, a clip and a video's content can be signed.",
        )
    return SignedUrlOut(url=links_for(request).to(body.path), expires_at=datetime.fromtimestamp(links.expiry(), UTC))
