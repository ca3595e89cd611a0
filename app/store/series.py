"""Scores in memory, and the ways to cut them down."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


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

    def only(self, which: Any) -> Series:
        return replace(self, rows=self.rows[which])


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
