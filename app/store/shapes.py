"""Scores and events as clients see them, in JSON and CSV: over HTTP and from `scan` alike."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal
from uuid import UUID

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from app.store.series import Series, joined_gaps
from app.store.tables import CameraStatus, NoticeType, Readiness, Verdict


class Shape(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class GapOut(Shape):
    from_s: float = Field(serialization_alias="from")
    to_s: float = Field(serialization_alias="to")
    reason: str = Field(examples=["damaged"])


class ScoresOut(Shape):
    t: list[float] = Field(examples=[[0.0, 0.0333]])
    score: list[float] = Field(examples=[[0.02, 0.03]])
    threshold: float | None = Field(examples=[0.5], description="Null until something is scored.")
    model: str | None
    next_from: float | None = Field(examples=[None], description="Pass as `from` for the rest.")
    gaps: list[GapOut]
    classes: dict[str, list[float | None]] = Field(examples=[{"fire": [0.01, 0.01]}])
    detectors: dict[str, list[float | None]] = Field(examples=[{"mission": [0.02, 0.03]}])
    anticipation: dict[str, list[float | None]] | None = Field(
        None, examples=[None], description="For each horizon in seconds, the score that `forward_backward` expects."
    )

    @classmethod
    def of(cls, parts: Sequence[Series], next_from: float | None = None) -> ScoresOut:
        named: dict[str, dict[str, list[float | None]]] = {"classes": {}, "detectors": {}, "anticipation": {}}
        columns = [part.columns() for part in parts]
        for group, name in dict.fromkeys(key for each in columns for key in each):
            values = named[group][name] = []
            for part, each in zip(parts, columns, strict=True):
                values += each.get((group, name), np.full(len(part.rows), None)).tolist()
        return cls.model_construct(  # Checking every number again would take longer than reading it.
            t=[t for part in parts for t in part.t.tolist()],
            score=[score for part in parts for score in part.score.tolist()],
            threshold=parts[-1].threshold if parts else None,
            model=parts[-1].model if parts else None,
            next_from=next_from,
            gaps=[GapOut.model_validate(gap) for gap in joined_gaps(parts)],
            classes=named["classes"],
            detectors=named["detectors"],
            anticipation=named["anticipation"] or None,
        )


class ReasoningPathOut(Shape):
    nodes: list[str] = Field(examples=[["a fire", "flames"]], description="A key concept, then its association.")
    impact: float = Field(examples=[0.41], description="This path's share of the mission's evidence.")


class DescriptionOut(Shape):
    status: Readiness
    text: str | None = Field(None, examples=["A fire is burning on a seat of a bus."])
    supports_label: bool | None = Field(None, description="Whether the describer also sees what the label says.")
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = Field(None, examples=[None])


class ClipOut(Shape):
    status: Readiness
    error: str | None = Field(None, examples=[None])


class EventOut(Shape):
    id: UUID
    video_id: UUID | None = None
    camera_id: UUID | None = None
    source_name: str | None = Field(None, examples=["gate"], description="Its video's file name, or its camera's name.")
    label: str = Field(examples=["fire"])
    start_s: float = Field(examples=[33.4])
    peak_s: float = Field(examples=[46.7])
    end_s: float | None = Field(examples=[59.8], description="Null while the event lasts.")
    started_at: AwareDatetime
    revision: int
    peak_score: float = Field(examples=[0.97])
    threshold: float = Field(examples=[0.5])
    model: str
    box: list[float] | None = Field(min_length=4, max_length=4, description="x0, y0, x1, y1, in 0..1.")
    verdict: Verdict | None = None
    verdict_label: str | None = Field(None, description="What an operator says the incident was.")
    reasoning_paths: list[ReasoningPathOut]
    reason: str | None = Field(
        None, examples=["moving three times as fast as usual here"], description="What the scene detector found."
    )
    description: DescriptionOut
    clip: ClipOut = ClipOut(status="skipped")
    blurred: ClipOut = Field(ClipOut(status="skipped"), description="Its blurred copies, once they are asked for.")
    snoozed: bool = Field(False, description="Whether it is kept from the event stream and from webhooks.")
    has_frame: bool = True
    frame_url: str | None = Field(None, description="Opens the key frame with no key, for an hour.")
    clip_url: str | None = Field(None, description="The same for the clip, once that is ready.")
    blurred_frame_url: str | None = None
    blurred_clip_url: str | None = None


class CameraBrief(Shape):
    id: UUID
    name: str = Field(examples=["gate"])
    status: CameraStatus
    status_detail: str | None = Field(examples=[None])


class NoticeOut(Shape):
    id: str
    type: NoticeType
    timestamp: AwareDatetime
    event: EventOut | None
    camera: CameraBrief | None


Format = Literal["json", "csv"]
EVENT_COLUMNS = (
    *("id", "video_id", "camera_id", "label", "start_s", "peak_s", "end_s", "started_at", "peak_score", "threshold"),
    *("model", "verdict", "reason", "reasoning_paths", "description", "supports_label"),
)


def events_csv(events: Iterable[EventOut]) -> Iterator[str]:
    yield _csv([EVENT_COLUMNS])
    for event in events:
        cells = event.model_dump(mode="json") | {
            "reasoning_paths": "; ".join(" > ".join(path.nodes) for path in event.reasoning_paths),
            "description": event.description.text,
            "supports_label": event.description.supports_label,
        }
        yield _csv([[_inert(cells[name]) for name in EVENT_COLUMNS]])


def scores_csv(parts: Iterable[Series]) -> Iterator[str]:
    """The columns are those of the first frame. Frames inside a gap say so in the last."""
    names: list[tuple[str, str]] | None = None
    for part in parts:
        columns, blank = part.columns(), np.full(len(part.rows), None)
        if names is None:
            names = list(columns)
            yield _csv([["t", "score", "threshold", *(_heading(*name) for name in names), "gap"]])
        reasons = blank.copy()
        for gap in part.gaps:
            reasons[(part.t > gap.from_s) & (part.t <= gap.to_s)] = gap.reason
        table = [
            part.t,
            part.score,
            np.full(len(blank), part.threshold),
            *(columns.get(name, blank) for name in names),
            reasons,
        ]
        yield _csv(zip(*(column.tolist() for column in table), strict=True))
    if names is None:
        yield _csv([["t", "score", "threshold", "gap"]])


def _heading(group: str, name: str) -> str:
    return f"anticipation_{name}" if group == "anticipation" else name


def _inert(cell: Any) -> Any:
    """Keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
