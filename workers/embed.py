"""Turns a search's sentence into a vector."""

import threading
from typing import TYPE_CHECKING, Any

from app.settings import Settings, cores
from app.store.services import Services
from models.arrays import Floats
from models.encoder.cache import EncoderCache
from models.missions import vocabulary

if TYPE_CHECKING:
    from models.encoder.text import TextTower

MOST_THREADS = 4


class Reader:
    """Loads the text encoder when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: tuple[str, TextTower, Floats] | None = None

    def answer(self, services: Services, text: str) -> dict[str, Any]:
        encoder, vector = self.read(services.settings, text)
        return {"encoder": encoder, "vector": vector.tolist()}

    def read(self, settings: Settings, text: str) -> tuple[str, Floats]:
        """The encoder's fingerprint, and what sets the sentence apart from everyday sights."""
        with self._lock:
            encoder, tower, ordinary = self._loaded = self._loaded or _load(settings)
            return encoder, tower.vector(vocabulary.TEMPLATES[0].format(text.rstrip("."))) - ordinary


def _load(settings: Settings) -> tuple[str, TextTower, Floats]:
    from models.encoder.text import TextTower

    cache = EncoderCache(settings.encoder, settings.cache_dir)
    ordinary = cache.vectors([vocabulary.TEMPLATES[0].format(each) for each in vocabulary.normal_phrases()])
    tower = TextTower(cache.checkpoint, cache.text_graph(), min(cores(), MOST_THREADS))
    return cache.checkpoint.fingerprint, tower, ordinary.mean(axis=0)
