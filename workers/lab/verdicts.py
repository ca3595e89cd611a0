"""A site's verdicts as a dataset: each judged event's clip, labelled as the operator judged it."""

import shutil
from pathlib import Path
from uuid import UUID

from sqlalchemy import select

from app.store import blobs
from app.store.services import Services
from app.store.tables import DatasetEvent, Event
from models.datasets import labels
from models.datasets.captions import Caption
from models.datasets.tables import DatasetError
from models.detector import TAMPERING, UNUSUAL
from workers.lab import export
from workers.lab.tracing import Report

TEST_EVERY = 4


def write(services: Services, dataset_id: UUID, folder: Path, report: Report) -> None:
    judged = select(Event).join(DatasetEvent).where(DatasetEvent.dataset_id == dataset_id, Event.verdict.is_not(None))
    with services.sessions() as db:
        events = db.scalars(judged.order_by(Event.created_at)).all()
    said: list[Caption] = []
    rows: list[labels.Row] = []
    occasions: dict[tuple[object, ...], int] = {}
    for event in events:
        report("Collecting clips", len(rows) / len(events))
        label = labels.NORMAL if event.verdict == "false_alarm" else event.verdict_label or event.label
        try:
            with (
                services.blobs.open(blobs.clip(event.source_id, event.id)) as clip,
                (path := folder / f"{event.id}.mp4").open("wb") as copy,
            ):
                shutil.copyfileobj(clip, copy)
        except FileNotFoundError:  # It was deleted meanwhile.
            continue
        said += [Caption(path, None, None, text) for text in [event.description.get("text")] if text]
        # The clips of one upload, or of one camera's hour, look alike, so they stay on one side of the split.
        occasion = occasions.setdefault((event.source_id, event.video_id or event.start_s // 3600), len(occasions) + 1)
        rows.append(
            labels.Row(
                path,
                "train" if occasion % TEST_EVERY else "test",
                labels.ANOMALY if label in (UNUSUAL, TAMPERING) else label,
            )
        )
    if not rows:
        raise DatasetError("No event has both a verdict and a clip.")
    labels.write(folder, rows)
    export.write_captions(folder, said, services.settings.anonymiser)
