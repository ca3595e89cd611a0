"""The describer's tokens, by day in UTC."""

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.store.tables import Usage


def spend(db: Session, prompt_tokens: int, completion_tokens: int) -> None:
    added = {"attempts": 1, "prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
    sums = {name: getattr(Usage, name) + more for name, more in added.items()}
    db.execute(
        insert(Usage).values(day=func.current_date(), **added).on_conflict_do_update(index_elements=["day"], set_=sums)
    )


def today(db: Session) -> int:
    return db.scalar(select(Usage.prompt_tokens + Usage.completion_tokens).where(Usage.day == func.current_date())) or 0
