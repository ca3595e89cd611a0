"""Short-lived signed URLs, for where a browser cannot send a key. Each opens one path, for reading."""

import hmac
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from app.store.shapes import EventOut
from app.store.vault import Vault

LASTS_S, SAME_FOR_S = 3600, 600  # A link stays the same for a while, so that browsers can cache what it opens.
SERVICE = "service"  # The signer of links that no API key asked for.
PARAMETERS = ("by", "expires", "signature")


@dataclass(frozen=True, slots=True)
class Links:
    vault: Vault
    base_url: str
    by: str = SERVICE

    def to(self, path: str) -> str:
        expires = str(expiry())
        query = zip(PARAMETERS, (self.by, expires, self.vault.sign(f"{self.by} {expires} {path}")), strict=True)
        return f"{self.base_url.rstrip('/')}{path}?{urlencode(list(query))}"

    def event(self, event: object) -> EventOut:
        shown = EventOut.model_validate(event)
        shown.frame_url = self.to(f"/v1/events/{shown.id}/frame") if shown.has_frame else None
        shown.clip_url = self.to(f"/v1/events/{shown.id}/clip") if shown.clip.status == "ready" else None
        if shown.blurred.status == "ready":
            shown.blurred_frame_url = self.to(f"/v1/events/{shown.id}/blurred/frame")
            shown.blurred_clip_url = shown.clip_url and self.to(f"/v1/events/{shown.id}/blurred/clip")
        return shown


def expiry() -> int:
    return (int(time.time()) // SAME_FOR_S + 1) * SAME_FOR_S + LASTS_S


def signer(vault: Vault, path: str, query: Mapping[str, str]) -> str | None:
    """Who signed this link, unless it is forged or has expired."""
    by, expires, signature = (query.get(name, "") for name in PARAMETERS)
    genuine = hmac.compare_digest(signature.encode(errors="replace"), vault.sign(f"{by} {expires} {path}").encode())
    return by if genuine and int(expires) > time.time() else None
