"""The job that turns a search's sentence into a vector."""

import threading
from typing import TYPE_CHECKING
from uuid import UUID

from sqlalchemy.orm import Session

from app.settings import Settings
from app.store import jobs, records
from app.store.tables import Sentence
from models.arrays import Floats
from models.encoder.cache import EncoderCache
from models.errors import OddsightError
from models.missions import vocabulary
from workers.leases import Held, Work

if TYPE_CHECKING:
    from models.encoder.text import TextTower


def work() -> Work:
    return Work(Reader().embed, _fail, "The text encoder crashed or ran out of memory.", final=(OddsightError,))


class Reader:
    """Loads the text encoder when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: tuple[str, TextTower, Floats] | None = None

    def embed(self, held: Held) -> None:
        with held.services.sessions() as db:
            text = records.get(db, Sentence, held.lease.subject_id).text
        encoder, vector = self.read(held.services.settings, text)
        with held.transaction() as db:
            sentence = records.get(db, Sentence, held.lease.subject_id)
            sentence.encoder, sentence.vector = encoder, vector.tolist()
            jobs.remove(db, "embed", sentence.id)

    def read(self, settings: Settings, text: str) -> tuple[str, Floats]:
        """The encoder's fingerprint, and what sets the sentence apart from everyday sights."""
        with self._lock:
            encoder, tower, ordinary = self._loaded = self._loaded or _load(settings)
            return encoder, tower.vectors([vocabulary.TEMPLATES[0].format(text.rstrip("."))])[0] - ordinary


def _load(settings: Settings) -> tuple[str, "TextTower", Floats]:
    from models.encoder.text import TextTower

    cache = EncoderCache(settings.encoder, settings.cache_dir)
    ordinary = cache.vectors([vocabulary.TEMPLATES[0].format(each) for each in vocabulary.normal_phrases()])
    return cache.checkpoint.fingerprint, TextTower(cache.checkpoint, exact=False), ordinary.mean(axis=0)


def _fail(db: Session, sentence_id: UUID, cause: str) -> None:
    records.get(db, Sentence, sentence_id).error = cause
