"""The job that builds a mission's graph, and embeds its phrases so that the next upload need not."""

from collections.abc import Collection, Mapping
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import jobs, records, tables
from models.encoder.cache import EncoderCache
from models.missions import conceptnet, generation, vocabulary
from workers import describers
from workers.leases import Held, Work

JUDGED = ("concepts", "look_alikes", "motion")


def work() -> Work:
    return Work(_generate, give_up=_fail, when_it_dies="The language model crashed or ran out of memory.")


def _generate(held: Held) -> None:
    settings, warnings = held.services.settings, []
    with held.services.sessions() as db:
        row = records.get(db, tables.Mission, held.lease.subject_id)

    def related(words: Collection[str]) -> Mapping[str, Mapping[str, float]]:
        try:
            return conceptnet.related(words, settings.conceptnet, settings.cache_dir)
        except conceptnet.ConceptNetError as error:
            warnings.append(f"{error} Until then, a concept with no associations stands for itself.")
            return {}

    encoder = EncoderCache(settings.encoder, settings.cache_dir)
    sources = generation.Sources(
        lambda prompt: describers.describer(settings).complete(prompt), related, encoder.vectors
    )
    built = generation.generate(row.name, generation.Wishes(**row.wishes or {}), sources)
    vocabulary.embed({row.name: built}, encoder.vectors)
    own, bundled = built.model_dump(), row.bundled or {}
    own["validated"] = all(own[each] == bundled.get(each) for each in JUDGED) and bundled["validated"]
    with held.transaction() as db:
        row = records.get(db, tables.Mission, row.id, lock=True)
        row.own, row.wishes, row.warnings = own, None, warnings
        jobs.remove(db, "generate", row.id)


def _fail(db: Session, mission_id: UUID, cause: str) -> None:
    row = records.get(db, tables.Mission, mission_id, lock=True)
    row.wishes, row.error = None, cause
