"""Managing API keys."""

from uuid import UUID

from fastapi import APIRouter
from pydantic import AwareDatetime, Field
from sqlalchemy import select

from app.api.parameters import Body, Cursor, Database, Limit, Name, Page
from app.store import keys, pages, records
from app.store.shapes import Shape
from app.store.tables import Key, Role

router = APIRouter(prefix="/keys", tags=["keys"])


class KeyIn(Body):
    name: Name = Field("unnamed", examples=["front desk"])
    role: Role


class KeyOut(Shape):
    id: UUID
    name: str
    role: Role
    created_at: AwareDatetime


class NewKeyOut(KeyOut):
    key: str = Field(description="Shown this once; only its hash is stored.")


@router.post("", status_code=201)
def create_key(body: KeyIn, db: Database) -> NewKeyOut:
    key, secret = keys.create(db, body.name, body.role)
    return NewKeyOut(**KeyOut.model_validate(key).model_dump(), key=secret)


@router.get("")
def list_keys(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Page[KeyOut]:
    rows, next_cursor = pages.read(db, select(Key), cursor, limit)
    return Page(items=[KeyOut.model_validate(row) for row in rows], next_cursor=next_cursor)


@router.delete("/{key_id}", status_code=204)
def revoke_key(key_id: UUID, db: Database) -> None:
    """Takes effect at once."""
    db.delete(records.get(db, Key, key_id))
