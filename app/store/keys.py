"""API keys. A key is 256 random bits, so one plain hash protects it."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store.tables import Key, Role


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create(db: Session, name: str, role: Role) -> tuple[Key, str]:
    """The secret is returned this once, and never stored."""
    secret = f"odd_{secrets.token_urlsafe(32)}"
    key = Key(name=name, role=role, sha256=digest(secret))
    db.add(key)
    db.flush()
    return key, secret


def find(db: Session, secret: str) -> Key | None:
    return db.scalar(select(Key).where(Key.sha256 == digest(secret)))


def has_admin(db: Session) -> bool:
    return db.scalar(select(Key.id).where(Key.role == "admin").limit(1)) is not None
