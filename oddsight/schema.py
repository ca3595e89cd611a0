"""Brings the database up to date."""

from contextlib import suppress

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from app.store import database, missions
from app.store.services import Services
from models.errors import OddsightError
from models.missions import mission

MIGRATION_LOCK = 0x0DD5
NEWER = "This database was made by a newer Oddsight. Upgrade to open it."


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def upgrade(connection: Connection, to: str = "head") -> None:
    try:
        command.upgrade(alembic_config(connection), to)
    except CommandError as error:
        raise OddsightError(NEWER) from error


def migrate(services: Services) -> None:
    """One transaction, which any number of machines may start at once."""
    with services.sessions.begin() as db:
        db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        upgrade(db.connection())
        missions.seed(db, {name: each.model_dump() for name, each in mission.bundled().items()})


def check(services: Services) -> None:
    """Refuses another release's tables. A database that is away or empty is left to `/readyz`."""
    with suppress(*database.AWAY), services.sessions() as db:
        found, scripts = revision(db.connection()), ScriptDirectory.from_config(alembic_config(db.connection()))
        if found and found not in {each.revision for each in scripts.walk_revisions()}:
            raise OddsightError(NEWER)
        if found and found != scripts.get_current_head():
            raise OddsightError("This database is an earlier Oddsight's. Run `oddsight migrate`.")
    services.hang_up()
