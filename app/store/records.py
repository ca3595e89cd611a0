"""Finds a row by its id, or says that there is none."""

from uuid import UUID

from sqlalchemy.orm import Session

from app.store.errors import NotFoundError
from app.store.tables import Record


def get[Row: Record](db: Session, table: type[Row], row_id: UUID, *, lock: bool = False) -> Row:
    # FOR NO KEY UPDATE: rows that refer to this one can still be written.
    row = db.get(table, row_id, with_for_update={"key_share": True} if lock else None, populate_existing=lock)
    if row is None:
        raise NotFoundError(f"There is no {table.__name__.lower()} with the id {row_id}.")
    return row
