"""The endless job that watches a camera: connects, feeds the pipeline, and tries again for ever."""

import logging
import time
from functools import partial

from sqlalchemy.orm import Session

from app.store import cameras, jobs, records, registry
from app.store.tables import Camera
from workers.leases import Held, StoppingError, Work
from workers.live import dialling
from workers.live.shift import Shift
from workers.loading import Loader
from workers.turns import Turns
from workers.video.stream import LoginError, Stream, StreamError

FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 15.0
WAIT_AFTER_REFUSAL_S = 60.0  # Many cameras lock an account after a few wrong passwords in a row.
STEADY_S, SYNC_EVERY_S = 30.0, 1.0

log = logging.getLogger(__name__)


class _RedialError(Exception):
    """The camera's connection settings have changed."""


def work(loader: Loader, turns: Turns) -> Work:
    return Work(lambda held: _Watch(held, loader, turns).run())


class _Watch:
    def __init__(self, held: Held, loader: Loader, turns: Turns) -> None:
        self._held, self._new_shift = held, partial(Shift, held, loader, turns)
        self._loader = loader
        self._shift: Shift | None = None
        self._synced_at, self._revision = 0.0, -1
        with held.transaction() as db:
            self._dialled = camera = self._camera(db)
            jobs.save_checkpoint(db, held.lease, None)  # Earlier workers' deaths are no reason to back off.
            cameras.report(db, camera, "connecting" if camera.status == "connecting" else "offline", "Connecting.")

    def run(self) -> None:
        wait_s = FIRST_WAIT_S
        while True:
            began = time.monotonic()
            try:
                try:
                    self._watch()
                except StreamError as error:
                    self._end_shift(str(error))
                    wait_s = FIRST_WAIT_S if time.monotonic() - began > STEADY_S else wait_s
                    self._pause(WAIT_AFTER_REFUSAL_S if isinstance(error, LoginError) else wait_s)
                    wait_s = min(2 * wait_s, LONGEST_WAIT_S)
            except _RedialError:
                self._end_shift(None)
                wait_s = FIRST_WAIT_S
            except StoppingError:
                self._end_shift("Its worker was stopped.")
                raise

    def _watch(self) -> None:
        with self._held.services.sessions() as db:
            self._dialled, in_use = records.get(db, Camera, self._held.lease.subject_id), registry.in_use(db)
        self._loader.models(in_use)  # Before any frame is waiting.
        endpoint = dialling.endpoint(self._dialled, self._held.services.vault)
        with Stream(endpoint, self._dialled.scored_until_s) as stream:
            for frame in stream.frames(self._sync):
                if self._shift is None:
                    with self._held.transaction() as db:
                        self._shift = self._new_shift(db, self._camera(db), stream, in_use)
                self._shift.feed(frame)
                self._sync()

    def _pause(self, wait_s: float) -> None:
        until = time.monotonic() + wait_s
        while time.monotonic() < until:
            time.sleep(0.25)
            self._sync()

    def _sync(self) -> None:
        """Tells the database what is new, and hears what has changed there."""
        self._held.check()
        news = self._shift is not None and self._shift.has_news
        if not news and time.monotonic() - self._synced_at < SYNC_EVERY_S:
            return
        self._synced_at = time.monotonic()
        if not news:
            with self._held.services.sessions.begin() as db:
                if cameras.pulse(db, self._held.lease, self._shift.pulse() if self._shift else {}) == self._revision:
                    return
        with self._held.transaction() as db:
            camera = self._camera(db)
            self._revision = camera.revision
            if self._shift:
                self._shift.sync(db, camera)
        if cameras.connection(camera) != cameras.connection(self._dialled):
            raise _RedialError

    def _end_shift(self, cause: str | None) -> None:
        shift, self._shift = self._shift, None
        with self._held.transaction() as db:
            camera = self._camera(db)
            if shift:
                shift.end(db, camera)
            if cause and cause != camera.status_detail:
                log.warning("Camera %r is offline: %s", camera.name, cause)
            offline = cause or camera.status == "offline"
            cameras.report(db, camera, "offline" if offline else "connecting", cause or "Connecting.")

    def _camera(self, db: Session) -> Camera:
        return records.get(db, Camera, self._held.lease.subject_id, lock=True)
