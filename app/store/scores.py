"""Scores as compressed chunks of arrays.

As they come, the peaks of each 1, 16 and 256 seconds are stored too, so that a month reads as fast as a minute.
"""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.store.series import Gap, Series, joined_gaps, thin
from app.store.tables import ScoreChunk, Source, Video

GRAINS = {1: 300, 16: 4800, 256: 76800}  # Each is brought up to date whenever this many seconds begin.
TICKS, NO_SCORE = 10_000, 65535  # Times and scores have four decimals.


def append(db: Session, source: Source, series: Series, bookmark: bytes | None = None) -> None:
    before_s, now_s, finer_s = _latest_s(db, source, 0), float(series.t[-1]), 0
    for grain_s, every_s in GRAINS.items():
        if math.isinf(before_s) or before_s // every_s == now_s // every_s:
            break
        _roll_up(db, source, finer_s, finer_s := grain_s)
    _write(db, source, 0, series, now_s, bookmark)  # Last, so that no chunk joins old scores to new ones.


def read(
    db: Session, source: Source, from_s: float = -math.inf, to_s: float = math.inf, grain_s: float = 0
) -> Iterator[Series]:
    """Both ends are included. With `grain_s`, frames may be left out that are no peak of so many seconds."""
    after_s = -math.inf
    for grain in [each for each in reversed((0, *GRAINS)) if each <= grain_s]:
        for chunk in _chunks(db, source, grain, max(after_s, math.nextafter(from_s, -math.inf)), to_s):
            series = _unpacked(chunk)
            gaps = [gap for gap in series.gaps if gap.to_s >= from_s and gap.to_s > after_s and gap.from_s <= to_s]
            yield replace(series, gaps=gaps).only((series.t >= from_s) & (series.t > after_s) & (series.t <= to_s))
            after_s = chunk.last_s
        if after_s >= to_s:
            return


def thinned(db: Session, source: Source, from_s: float, to_s: float, points: int) -> list[Series]:
    """All frames if they are no more than `points`, and else the peak of each of that many stretches."""
    earliest = select(ScoreChunk.first_s).where(*_of(source, 0)).order_by(ScoreChunk.last_s).limit(1)
    first_s, last_s = max(db.scalar(earliest) or 0, from_s), min(_latest_s(db, source, 0), to_s)
    parts = list(read(db, source, from_s, to_s, max(last_s - first_s, 0) / points))
    return parts if sum(len(part.rows) for part in parts) <= points else thin(parts, first_s, last_s, points)


def bookmark_before(db: Session, video: Video, t_s: float) -> bytes | None:
    earlier = select(ScoreChunk.bookmark).where(*_of(video, 0), ScoreChunk.last_s < t_s)
    return db.scalar(earlier.order_by(ScoreChunk.last_s.desc()).limit(1))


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


def _of(source: Source, grain_s: int) -> list[Any]:
    return [_owner(source) == source.id, ScoreChunk.grain_s == grain_s]


def _owner(source: Source) -> Any:
    return ScoreChunk.video_id if isinstance(source, Video) else ScoreChunk.camera_id


def _latest_s(db: Session, source: Source, grain_s: int) -> float:
    latest_s = db.scalar(select(func.max(ScoreChunk.last_s)).where(*_of(source, grain_s)))
    return -math.inf if latest_s is None else latest_s


def _chunks(db: Session, source: Source, grain_s: int, after_s: float, to_s: float) -> Iterator[Any]:
    """A few at a time, so that any length reads in flat memory."""
    end = select(func.min(ScoreChunk.last_s)).where(*_of(source, grain_s), ScoreChunk.last_s >= to_s).correlate(None)
    within = ScoreChunk.last_s <= func.coalesce(end.scalar_subquery(), math.inf), ScoreChunk.first_s <= to_s
    query = select(ScoreChunk.__table__).where(*_of(source, grain_s), *within).order_by(ScoreChunk.last_s).limit(100)
    while True:
        yield from (chunks := db.execute(query.where(ScoreChunk.last_s > after_s)).all())
        if len(chunks) < 100:
            return
        after_s = chunks[-1].last_s


def _roll_up(db: Session, source: Source, finer_s: int, grain_s: int) -> None:
    chunks = list(_chunks(db, source, finer_s, _latest_s(db, source, grain_s), math.inf))
    for _, group in itertools.groupby(chunks, lambda each: (each.model, each.classes, each.detectors, each.horizons)):
        whole, last_s = _joined(alike := list(group)), alike[-1].last_s
        stretches = math.ceil((span_s := last_s - whole.t[0]) / grain_s) or 1
        _write(db, source, grain_s, thin([whole], last_s - span_s, last_s, stretches)[0], last_s)
        if finer_s == 0 and not isinstance(source, Video):  # A camera's small chunks take less room as one.
            db.execute(delete(ScoreChunk).where(ScoreChunk.id.in_([each.id for each in alike])))
            for _, same in itertools.groupby(alike, lambda each: each.threshold):
                _write(db, source, 0, _joined(run := list(same)), run[-1].last_s)


def _joined(chunks: Sequence[Any]) -> Series:
    parts = list(map(_unpacked, chunks))
    return replace(parts[-1], rows=np.concatenate([part.rows for part in parts]), gaps=joined_gaps(parts))


def _write(
    db: Session, source: Source, grain_s: int, series: Series, last_s: float, bookmark: bytes | None = None
) -> None:
    columns = {name: getattr(series, name) for name in ("model", "threshold", "classes", "detectors", "horizons")} | {
        _owner(source).key: source.id,
        "grain_s": grain_s,
        "first_s": min([float(series.t[0]), *(gap.from_s for gap in series.gaps)]),
        "last_s": last_s,
        "frames": len(series.rows),
        "gaps": [[gap.from_s, gap.to_s, gap.reason] for gap in series.gaps],
        "packed": pack(series.rows, last_s),
        "bookmark": bookmark,
    }
    db.execute(insert(ScoreChunk), columns)


def pack(rows: NDArray[np.float64], last_s: float) -> bytes:
    """Each column as its changes from frame to frame, with low and high bytes apart, which is what compresses."""
    ticks = np.rint(rows.T * TICKS)
    steps = np.diff(ticks[0].astype("<i8"), prepend=round(last_s * TICKS))
    changes = np.diff(np.nan_to_num(ticks[1:], nan=NO_SCORE).astype(int), prepend=0).astype("<u2").ravel()
    return zlib.compress(steps.tobytes() + changes.view(np.uint8).reshape(-1, 2).T.tobytes())


def unpack(packed: bytes, frames: int, last_s: float) -> NDArray[np.float64]:
    content = zlib.decompress(packed)
    times = np.cumsum(np.frombuffer(content, "<i8", frames)) + round(last_s * TICKS)
    low, high = np.frombuffer(content, np.uint8, offset=8 * frames).astype(np.uint16).reshape(2, -1, frames)
    values = np.cumsum(low | high << 8, axis=1, dtype=np.uint16)
    return np.asarray(np.vstack([times, np.where(values == NO_SCORE, np.nan, values)]).T / TICKS)


def _unpacked(chunk: Any) -> Series:
    rows, gaps = unpack(chunk.packed, chunk.frames, chunk.last_s), [Gap(*each) for each in chunk.gaps]
    return Series(chunk.model, chunk.threshold, chunk.classes, chunk.detectors, rows, gaps, chunk.horizons)
