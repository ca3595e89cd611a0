from alembic import command

from app.store import missions
from oddsight import schema


def test_migrations_make_exactly_the_tables(store):
    with store.sessions() as db:
        command.check(schema.alembic_config(db.connection()))  # Raises on any difference.
        assert len(missions.definitions(db)) == 16


def test_migrating_again_changes_nothing(store):
    with store.sessions() as db:
        before = missions.definitions(db)
    schema.migrate(store)
    with store.sessions() as db:
        assert missions.definitions(db) == before
