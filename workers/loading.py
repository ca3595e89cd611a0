"""Loads a worker process's models, again when missions or the active model change."""

import logging
import threading
from collections.abc import Callable

from app.store import blobs, missions, registry
from app.store.registry import InUse
from app.store.services import Services
from models import model_files
from models.container import ModelError
from models.encoder.cache import EncoderCache
from models.encoder.runtime import Encoder
from models.errors import OddsightError
from models.missions.mission import Mission
from workers.loaded import Models

KEPT = 4

log = logging.getLogger(__name__)


class Loader:
    def __init__(self, services: Services, threads: int, spare_cores: Callable[[], int] | None = None) -> None:
        self._services, self._threads, self._spare_cores = services, threads, spare_cores
        self._lock = threading.Lock()
        self._encoder: Encoder | None = None
        self._loaded: dict[str, Models] = {}

    def missions(self, in_use: InUse) -> dict[str, Mission]:
        with self._services.sessions() as db:
            known = {name: Mission(**each) for name, each in missions.definitions(db, in_use.own_missions).items()}
        if not known:
            raise OddsightError("The database has no missions. Run `oddsight migrate`.")
        return known

    def models(self, in_use: InUse | None = None) -> Models:
        """Without `in_use`, those that are in use now."""
        if in_use is None:
            with self._services.sessions() as db:
                in_use = registry.in_use(db)
        if found := self._loaded.get(key := repr(in_use)):
            return found
        with self._lock:
            if key not in self._loaded:
                self._loaded = dict([*self._loaded.items(), (key, self._load(in_use))][-KEPT:])
            return self._loaded[key]

    def if_ready(self, in_use: InUse) -> Models | None:
        """For those who cannot wait. A worker's announcements load what is in use within seconds."""
        return self._loaded.get(repr(in_use))

    def _load(self, in_use: InUse) -> Models:
        settings = self._services.settings
        cache = EncoderCache(settings.encoder, settings.cache_dir)
        self._encoder = self._encoder or Encoder(cache, self._threads, spare_cores=self._spare_cores)
        _ = self._encoder.centre  # Made now, so that no transaction waits for it.
        models = Models.around(self._encoder, cache, self.missions(in_use))
        for model_id in in_use.model_ids:
            try:
                models = models.trained(model_files.load(self._services.blobs.read(blobs.original(model_id))))
            except (ModelError, FileNotFoundError) as error:  # As after a change of encoder. Watching must go on.
                log.error("The active model %s cannot be used, and is left out: %s", model_id, error)
        return models
