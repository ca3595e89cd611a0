"""One process's connections to the database, the broker and storage."""

from dataclasses import dataclass

from celery import Celery

from app.settings import Settings
from app.store import broker, database, notices
from app.store.blobs import Blobs
from app.store.errors import StoreError
from app.store.vault import Vault


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    sessions: database.Sessions
    celery: Celery
    blobs: Blobs
    vault: Vault

    @classmethod
    def connect(cls, settings: Settings) -> Services:
        """Nothing is dialled until it is used, so a process may fork after this."""
        if not (settings.database_url and settings.broker_url):
            raise StoreError(
                "Set ODDSIGHT_DATABASE_URL and ODDSIGHT_BROKER_URL, or run `oddsight up`, which brings its own."
            )
        sessions, celery = database.sessions(settings.database_url), broker.connect(settings.broker_url)
        broker.send_after_commit(sessions, celery)
        notices.write_before_commit(sessions)
        blobs = Blobs(settings.blobs_url, settings.min_free_bytes)
        if not (blobs.is_local or settings.secret_key):
            raise StoreError("With a bucket, parts share no folder. Give them all the same ODDSIGHT_SECRET_KEY.")
        return cls(settings, sessions, celery, blobs, Vault(settings))

    def hang_up(self) -> None:
        self.sessions.kw["bind"].dispose()
