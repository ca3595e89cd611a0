"""Webhooks, and the log of their deliveries."""

import base64
import secrets
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter
from pydantic import AliasPath, AwareDatetime, Field
from sqlalchemy import select

from app.api.parameters import Body, Connected, Cursor, Database, Limit, Page
from app.store import addresses, notices, pages, records
from app.store.errors import NotFoundError
from app.store.shapes import Shape
from app.store.tables import Delivery, DeliveryStatus, NoticeType, Webhook

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


class WebhookIn(Body):
    url: str = Field(max_length=2000, examples=["https://example.com/alerts"])
    types: Annotated[list[NoticeType], Field(min_length=1)] | None = Field(
        None, examples=[None], description="Null: all."
    )
    uploads: bool = Field(False, description="Also the events of uploads.")


class WebhookOut(Shape):
    id: UUID
    created_at: AwareDatetime
    url: str = Field(description="With anything secret left out.")
    types: list[NoticeType] | None
    uploads: bool


class NewWebhookOut(WebhookOut):
    secret: str = Field(examples=["whsec_..."], description="Verifies signatures. Shown this once.")


class AttemptOut(Shape):
    at: AwareDatetime
    duration_s: float
    status_code: int | None
    error: str | None


class DeliveryOut(Shape):
    id: UUID = Field(description="Its `webhook-id` header, the same in every attempt.")
    created_at: AwareDatetime
    type: NoticeType = Field(validation_alias=AliasPath("notice", "type"))
    event_id: UUID | None = Field(validation_alias=AliasPath("notice", "event_id"))
    status: DeliveryStatus
    attempts: list[AttemptOut]


@router.post("", status_code=201)
def create_webhook(body: WebhookIn, services: Connected, db: Database) -> NewWebhookOut:
    address, seal = addresses.parse(body.url, addresses.WEBHOOK_SCHEMES), services.vault.seal
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    webhook = Webhook(
        url=address.shown,
        sealed_url=seal(address.with_login),
        sealed_secret=seal(secret),
        types=body.types,
        uploads=body.uploads,
    )
    db.add(webhook)
    db.flush()
    return NewWebhookOut(**WebhookOut.model_validate(webhook).model_dump(), secret=secret)


@router.get("")
def list_webhooks(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[WebhookOut]:
    rows, next_cursor = pages.read(db, select(Webhook), cursor, limit)
    return Page(items=[WebhookOut.model_validate(row) for row in rows], next_cursor=next_cursor)


@router.get("/{webhook_id}")
def read_webhook(webhook_id: UUID, db: Database) -> WebhookOut:
    return WebhookOut.model_validate(records.get(db, Webhook, webhook_id))


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: UUID, db: Database) -> None:
    db.delete(records.get(db, Webhook, webhook_id))


@router.post("/{webhook_id}/test", status_code=202)
def test_webhook(webhook_id: UUID, db: Database) -> DeliveryOut:
    """Sends a notice of the type `ping`. The log says how it went."""
    return DeliveryOut.model_validate(notices.ping(db, records.get(db, Webhook, webhook_id, lock=True)))


@router.get("/{webhook_id}/deliveries")
def list_deliveries(
    webhook_id: UUID, db: Database, status: DeliveryStatus | None = None, cursor: Cursor = None, limit: Limit = 100
) -> Page[DeliveryOut]:
    """Newest first, for seven days."""
    query = select(Delivery).where(Delivery.webhook_id == records.get(db, Webhook, webhook_id).id)
    rows, next_cursor = pages.read(db, query.where(Delivery.status == status) if status else query, cursor, limit)
    return Page(items=[DeliveryOut.model_validate(row) for row in rows], next_cursor=next_cursor)


@router.post("/{webhook_id}/deliveries/{delivery_id}/retry", status_code=202)
def retry_delivery(webhook_id: UUID, delivery_id: UUID, db: Database) -> DeliveryOut:
    """Tries again now, whatever its status."""
    if (delivery := notices.retry(db, delivery_id)).webhook_id != webhook_id:
        raise NotFoundError("This delivery is another webhook's.")
    return DeliveryOut.model_validate(delivery)
