"""Stores a live camera's pictures on a thread of their own, so that no alert waits for storage that is away."""

import logging
import threading
import time
from uuid import UUID, uuid4

from app.store import database, jobs
from app.store.services import Services
from app.store.tables import Camera

PATIENCE_S, RETRY_S, GIVE_UP_S = 0.3, 2.0, 600.0
MOST_BYTES = 200_000_000

log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, services: Services, camera_id: UUID) -> None:
        self._services, self._camera_id, self._changed = services, camera_id, threading.Condition()
        self._waiting: dict[str, tuple[bytes, UUID | None]] = {}  # With the event whose clip is made from it.
        self._working = False

    def put(self, name: str, content: bytes, clip_of: UUID | None = None) -> None:
        with self._changed:
            if sum(len(each) for each, _ in self._waiting.values()) + len(content) <= MOST_BYTES:
                self._waiting[name] = content, clip_of
            if not self._working:
                self._working = True
                threading.Thread(target=self._store_all, daemon=True).start()

    def wait(self, name: str) -> None:
        """Gives a key frame the time that it usually needs to be there before its notice."""
        with self._changed:
            self._changed.wait_for(lambda: name not in self._waiting, PATIENCE_S)

    def _store_all(self) -> None:
        stored_at, warned = time.monotonic(), False
        while True:
            with self._changed:
                if not self._waiting or time.monotonic() - stored_at > GIVE_UP_S:
                    self._waiting, self._working = {}, False
                    return
                name, entry = next(iter(self._waiting.items()))
            try:
                self._store(name, *entry)
                stored_at = time.monotonic()
            except (OSError, *database.AWAY) as error:
                if not warned:
                    log.warning("A camera's pictures wait for storage: %s", error)
                warned = True
                time.sleep(RETRY_S)

    def _store(self, name: str, content: bytes, clip_of: UUID | None) -> None:
        self._services.blobs.write(name, content)
        with self._changed:
            if self._waiting[name][0] is content:
                del self._waiting[name]
            self._changed.notify_all()
        with self._services.sessions.begin() as db:
            jobs.lock(db, "watch", self._camera_id)  # Waits for the transaction that is making its event.
            camera = db.get(Camera, self._camera_id)
            if camera is None or camera.features_only:  # Since it was put here.
                jobs.purge(db, uuid4(), name if camera else str(self._camera_id))
            elif clip_of:
                jobs.add(db, "clip", clip_of)
