"""Brings the database up to date."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from app.store import missions
from app.store.services import Services
from models.errors import OddsightError
from models.missions import mission

MIGRATION_LOCK = 0x0DD5


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def migrate(services: Services) -> None:
    """One transaction, which any number of machines may start at once."""
    with services.sessions.begin() as db:
        db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        try:
            command.upgrade(alembic_config(db.connection()), "head")
        except CommandError as error:
            raise OddsightError(f"This database was made by a newer Oddsight. Upgrade to open it. ({error})") from error
        missions.seed(db, {name: each.model_dump() for name, each in mission.bundled().items()})
