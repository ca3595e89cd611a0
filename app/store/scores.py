"""Scores as chunks of arrays, and the ways to read them back."""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.store.tables import ScoreChunk, Source, Video


@dataclass(frozen=True, slots=True)
class Gap:
    from_s: float
    to_s: float
    reason: str


@dataclass(frozen=True, slots=True)
class Series:
    """Consecutive frames scored by one model against one threshold."""

    model: str
    threshold: float
    classes: list[str]
    detectors: list[str]
    rows: NDArray[np.float64]  # (frames, columns): time, score, each class, each detector, each horizon. NaN: no score.
    gaps: list[Gap]
    horizons: list[str] = field(default_factory=list)

    @property
    def t(self) -> NDArray[np.float64]:
        return self.rows[:, 0]

    @property
    def score(self) -> NDArray[np.float64]:
        return self.rows[:, 1]

    def columns(self) -> dict[tuple[str, str], NDArray[Any]]:
        """Where there is no score, None."""
        groups = {"classes": self.classes, "detectors": self.detectors, "anticipation": self.horizons}
        names = [(group, name) for group, names in groups.items() for name in names]
        values: Any = self.rows[:, 2:].T
        missing = np.isnan(values)
        return dict(zip(names, np.where(missing, None, values) if missing.any() else values, strict=True))

    def only(self, which: Any) -> "Series":
        return replace(self, rows=self.rows[which])


def append(db: Session, source: Source, series: Series, bookmark: bytes | None = None) -> None:
    db.add(
        ScoreChunk(
            **{_owner(source).key: source.id},
            bookmark=bookmark,
            first_s=min([float(series.t[0]), *(gap.from_s for gap in series.gaps)]),
            last_s=float(series.t[-1]),
            frames=len(series.rows),
            model=series.model,
            threshold=series.threshold,
            classes=series.classes,
            detectors=series.detectors,
            horizons=series.horizons,
            gaps=[[gap.from_s, gap.to_s, gap.reason] for gap in series.gaps],
            packed=zlib.compress(series.rows.T.astype("<f8").tobytes()),  # By column, where values repeat.
        )
    )


def bookmark_before(db: Session, video: Video, t_s: float) -> bytes | None:
    earlier = select(ScoreChunk.bookmark).where(ScoreChunk.video_id == video.id, ScoreChunk.last_s < t_s)
    return db.scalar(earlier.order_by(ScoreChunk.last_s.desc()).limit(1))


def span(db: Session, source: Source, from_s: float, to_s: float) -> tuple[float, float, int]:
    """The first and last time in the range, and no fewer than its number of frames."""
    totals = select(func.min(ScoreChunk.first_s), func.max(ScoreChunk.last_s), func.sum(ScoreChunk.frames))
    first_s, last_s, frames = db.execute(totals.where(*_within(source, from_s, to_s))).one()
    return (max(first_s, from_s), min(last_s, to_s), int(frames)) if frames else (0.0, 0.0, 0)


def read(db: Session, source: Source, from_s: float = -math.inf, to_s: float = math.inf) -> Iterator[Series]:
    """Both ends are included. Chunks are fetched a few at a time, so any length of video reads in flat memory."""
    after_s = -math.inf
    query = select(ScoreChunk).where(*_within(source, from_s, to_s)).order_by(ScoreChunk.last_s).limit(100)
    while chunks := db.scalars(query.where(ScoreChunk.last_s > after_s)).all():
        for chunk in chunks:
            rows = np.frombuffer(zlib.decompress(chunk.packed), "<f8").reshape(-1, chunk.frames).T
            gaps = [Gap(start, end, reason) for start, end, reason in chunk.gaps if end >= from_s and start <= to_s]
            series = Series(chunk.model, chunk.threshold, chunk.classes, chunk.detectors, rows, gaps, chunk.horizons)
            yield series.only((series.t >= from_s) & (series.t <= to_s))
        after_s = chunks[-1].last_s


def origin(source: Source) -> dict[str, Any]:
    """The columns that say where an event or a moment is from."""
    return (
        {"video_id": source.id, "camera_id": source.camera_id}
        if isinstance(source, Video)
        else {"camera_id": source.id}
    )


def clock(source: Source, t_s: float) -> datetime:
    zero = source.recorded_at or source.created_at if isinstance(source, Video) else datetime.fromtimestamp(0, UTC)
    return zero + timedelta(seconds=t_s)


def _owner(source: Source) -> Any:
    return ScoreChunk.video_id if isinstance(source, Video) else ScoreChunk.camera_id


def _within(source: Source, from_s: float, to_s: float) -> list[Any]:
    return [_owner(source) == source.id, ScoreChunk.last_s >= from_s, ScoreChunk.first_s <= to_s]


def first(parts: Iterable[Series], points: int) -> tuple[list[Series], float | None]:
    """At most `points` frames, and the time of the next one if there is any."""
    kept: list[Series] = []
    for part in parts:
        if len(part.rows) > points:
            next_s = float(part.t[points])
            gaps = [gap for gap in part.gaps if gap.from_s < next_s]
            return [*kept, replace(part.only(slice(points)), gaps=gaps)], next_s
        kept.append(part)
        points -= len(part.rows)
    return kept, None


def thin(parts: Iterable[Series], from_s: float, to_s: float, points: int) -> list[Series]:
    """Cuts the range into `points` equal stretches, and keeps the highest-scoring frame of each."""
    kept: list[Series] = []
    last_at, last_stretch = 0, -1  # Where the latest point is, as a stretch may go on into the next part.
    for part in parts:
        stretches = np.minimum(((part.t - from_s) / max(to_s - from_s, 1e-9) * points).astype(int), points - 1)
        order = np.lexsort((-part.score, stretches))
        peaks = order[np.unique(stretches[order], return_index=True)[1]]
        if len(peaks) and stretches[peaks[0]] == last_stretch:
            if part.score[peaks[0]] > kept[last_at].score[-1]:
                kept[last_at] = kept[last_at].only(slice(-1))
            else:
                peaks = peaks[1:]
        if len(peaks):
            last_at, last_stretch = len(kept), stretches[peaks[-1]]
        kept.append(part.only(peaks))
    return kept


def joined_gaps(parts: Iterable[Series]) -> list[Gap]:
    joined: list[Gap] = []
    for gap in (gap for part in parts for gap in part.gaps):
        if joined and joined[-1].reason == gap.reason and gap.from_s <= joined[-1].to_s:
            joined[-1] = replace(joined[-1], to_s=max(gap.to_s, joined[-1].to_s))
        else:
            joined.append(gap)
    return joined
