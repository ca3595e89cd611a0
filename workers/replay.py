"""Finds the events that a camera's stored scores would have raised under another threshold."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

import numpy as np

from app.store import records, scores
from app.store.series import Series
from app.store.services import Services
from app.store.tables import Camera
from models.detector import UNUSUAL, Reading
from models.events import Event, EventTracker, Peak, goes_on_above


def answer(services: Services, camera_id: str, threshold: float, from_s: float, to_s: float) -> dict[str, Any]:
    with services.sessions() as db:
        db.connection(execution_options={"isolation_level": "AUTOCOMMIT"})
        return {"events": spans(scores.read(db, records.get(db, Camera, UUID(camera_id)), from_s, to_s), threshold)}


def spans(parts: Iterable[Series], threshold: float) -> list[dict[str, Any]]:
    tracker, found, last_s = EventTracker(), dict[UUID, Event](), 0.0
    peak = Peak(0, 2, UNUSUAL, None, None, [], b"")  # No reading outranks it, and only spans are wanted.

    def note(event: Event | None) -> None:
        found.update({event.id: event} if event else {})

    for part in parts:
        # Of a calm stretch, only its first and last frame can change anything.
        stirring = np.pad(part.score >= goes_on_above(threshold), 1, constant_values=True)
        broken = [gap.to_s for gap in part.gaps if gap.reason == "offline"]
        kept = stirring[:-2] | stirring[1:-1] | stirring[2:] | np.isin(part.t, broken)
        for t_s, score in part.rows[kept, :2].tolist():
            note(tracker.close(last_s) if t_s in broken else None)
            note(tracker.update(last_s := t_s, [Reading(score, UNUSUAL, 0)], threshold, lambda _: peak))
    note(tracker.close(last_s))
    return [{"start_s": each.start_s, "end_s": each.end_s, "peak_score": each.top_score} for each in found.values()]
