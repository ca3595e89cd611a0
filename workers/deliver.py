"""The job that posts a notice to a webhook, signed as Standard Webhooks, until it is taken or the retries run out."""

import threading
import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
import standardwebhooks

from app.store import addresses, jobs, notices, records
from app.store.errors import StoreError
from app.store.links import Links
from app.store.services import Services
from app.store.tables import Delivery, Webhook
from workers.leases import Held, Work
from workers.live import dialling

WAITS_S = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 8 * 3600, 12 * 3600)
ANSWER_WITHIN_S = 10
AT_ONCE = 4  # For one webhook, so that one that hangs leaves threads for the others.


def work() -> Work:
    return Work(_Courier().deliver)


class _Courier:
    def __init__(self) -> None:
        self._http = httpx.Client(timeout=ANSWER_WITHIN_S, headers={"User-Agent": "Oddsight"})
        self._slots: dict[UUID, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE))

    def deliver(self, held: Held) -> None:
        with held.services.sessions() as db:
            delivery = records.get(db, Delivery, held.lease.subject_id)
            webhook = records.get(db, Webhook, delivery.webhook_id)
        if not (slot := self._slots[webhook.id]).acquire(timeout=0.2):
            held.release(1, None)
            return
        began, at = time.monotonic(), datetime.now(UTC)
        try:
            outcome = self._post(held.services, webhook, delivery)
        finally:
            slot.release()
        attempt = {"at": at.isoformat(), "duration_s": round(time.monotonic() - began, 3), **outcome}
        with held.transaction() as db:
            delivery = records.get(db, Delivery, delivery.id, lock=True)
            retries, delivery.attempts = len(delivery.attempts), [*delivery.attempts, attempt]
            if outcome["error"] and retries < len(WAITS_S):
                jobs.release(db, held.lease, wait_s=WAITS_S[retries], error=None)
            else:
                delivery.status = "failed" if outcome["error"] else "delivered"
                jobs.remove(db, "deliver", delivery.id)

    def _post(self, services: Services, webhook: Webhook, delivery: Delivery) -> dict[str, Any]:
        """No error quotes the URL, which may hold a token."""
        body = notices.shown(delivery.notice, Links(services.vault, services.settings.public_url)).model_dump_json()
        now, message_id = datetime.now(UTC), str(delivery.id)
        try:
            address = addresses.parse(services.vault.unseal(webhook.sealed_url), addresses.WEBHOOK_SCHEMES)
            dialling.resolve(address.host)
            signer = standardwebhooks.Webhook(services.vault.unseal(webhook.sealed_secret))
            headers = {
                "Content-Type": "application/json",
                "webhook-id": message_id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": signer.sign(message_id, now, body),
            }
            with self._http.stream("POST", address.with_login, content=body, headers=headers) as reply:
                error = None if reply.is_success else f"It answered {reply.status_code}."
                return {"status_code": reply.status_code, "error": error}
        except StoreError as refusal:
            error = str(refusal).removeprefix("url: ")
        except httpx.TimeoutException:
            error = f"It did not answer within {ANSWER_WITHIN_S} s."
        except httpx.ConnectError as failure:
            error = f"It could not be reached: {failure}"
        except OSError:
            error = "Its host's name cannot be found."
        except (httpx.HTTPError, httpx.InvalidURL) as failure:
            error = f"The request failed: {type(failure).__name__}."
        return {"status_code": None, "error": error}
