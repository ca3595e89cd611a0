"""Lists by cursor. A cursor holds the last row's sort value and id, so new rows shift no page."""

import base64
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Select, tuple_
from sqlalchemy.orm import Session

from app.store.errors import InvalidError
from app.store.tables import Record


def read[Row: Record](
    db: Session, query: Select[Row], cursor: str | None, limit: int, sort: str = "-created_at"
) -> tuple[Sequence[Row], str | None]:
    """`sort` is a column's name, after a minus for falling order."""
    table = query.column_descriptions[0]["entity"]
    falling, name = sort.startswith("-"), sort.removeprefix("-")
    column = getattr(table, name)
    kind: Any = column.type.python_type
    cursors = TypeAdapter(tuple[str, kind, UUID])
    if cursor:
        try:
            made_for, *last = cursors.validate_json(base64.urlsafe_b64decode(cursor))
        except ValueError:
            made_for = None
        if made_for != sort:
            raise InvalidError("cursor: pass the next_cursor of an earlier page of this list, with the same sort.")
        place = tuple_(column, table.id)
        query = query.where(place < tuple(last) if falling else place > tuple(last))
    order = (column.desc(), table.id.desc()) if falling else (column, table.id)
    rows = db.scalars(query.order_by(*order).limit(limit + 1)).all()
    if len(rows) <= limit:
        return rows, None
    end = rows[limit - 1]
    return rows[:limit], base64.urlsafe_b64encode(cursors.dump_json((sort, getattr(end, name), end.id))).decode()
