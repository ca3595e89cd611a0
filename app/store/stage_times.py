"""The workers' times, added up where any API can read them."""

from collections.abc import Mapping

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.store.tables import StageTime


def add(db: Session, spent: Mapping[str, tuple[int, float]]) -> None:
    rows = insert(StageTime).values([(stage, *spent[stage]) for stage in sorted(spent)])
    sums = {name: getattr(StageTime, name) + rows.excluded[name] for name in ("runs", "seconds")}
    db.execute(rows.on_conflict_do_update(index_elements=["stage"], set_=sums))
