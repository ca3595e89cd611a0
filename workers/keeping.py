"""Between the pipeline's values and the store's rows, for uploads and live cameras alike."""

from collections.abc import Sequence
from uuid import UUID, uuid4

import numpy as np
from sqlalchemy.orm import Session

from app.store import baselines, moments, suppressions, tables
from app.store import events as stored_events
from models.arrays import Floats
from models.events import Event
from models.scene.baseline import Baseline
from models.suppression import Likeness
from workers import recording
from workers.loaded import Models
from workers.pipeline import Pipeline

BUDGETS = np.logspace(-3, 3, 61).tolist()  # False alarms a day, so that the API can show any budget's threshold.


def events(
    db: Session,
    source: tables.Source,
    pipeline: Pipeline,
    changed: Sequence[Event],
) -> None:
    for event in changed:
        stored = stored_events.record(db, source, event.id, recording.fields_of(pipeline, event))
        if baseline := pipeline.options.baseline:
            stored.encoder, stored.likeness = baseline.encoder, event.likeness.dump()


def looks(db: Session, source: tables.Source, models: Models, seen: Sequence[tuple[float, Floats]]) -> None:
    moments.add(db, source, models.encoder.fingerprint, [(t_s, each - models.encoder.centre) for t_s, each in seen])


def false_alarms(db: Session, event_ids: Sequence[UUID], models: Models) -> list[Likeness]:
    return [Likeness.load(each) for each in suppressions.likenesses(db, event_ids, models.encoder.fingerprint)]


def baseline(db: Session, baseline_id: UUID | None, models: Models) -> Baseline:
    """An empty one, where there is none."""
    row = db.get(tables.Baseline, baseline_id) if baseline_id else None
    known = Baseline.load(row.packed) if row else Baseline(models.encoder.fingerprint)
    return known.under(models.encoder.fingerprint, models.versions)


def store_baseline(db: Session, camera: tables.Camera, learnt: Baseline) -> UUID:
    fields = {
        "id": (baseline_id := uuid4()),
        "ready": learnt.ready,
        "provisional": learnt.provisional,
        "seconds_by_light": {light: round(normal.seconds, 1) for light, normal in learnt.normals.items()},
        "thresholds": [[budget, learnt.threshold(budget), Baseline("").threshold(budget)] for budget in BUDGETS],
        "model": learnt.model,
        "packed": learnt.dump(),
    }
    baselines.replace(db, camera, fields)
    return baseline_id
