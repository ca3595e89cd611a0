"""Turns scores into events, by hysteresis, persistence and merging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4

from models.arrays import Box
from models.detector import TAMPERING, UNUSUAL, Reading, ReasoningPath, to_logit, to_score
from models.suppression import Likeness

PERSIST_S = 0.3  # The score must stay at the threshold this long.
HYSTERESIS = 1.0  # An event goes on until the score is this many logits below it.
MERGE_S = 5.0  # A lull shorter than this is part of the same event.
SLACK_S = 0.02


@dataclass(frozen=True, slots=True)
class Peak:
    t_s: float
    score: float
    label: str
    box_xyxy: Box | None
    reason: str | None
    reasoning_paths: list[ReasoningPath]
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Event:
    start_s: float
    peak: Peak
    top_score: float  # It may be above the peak's, since a mission's peak outranks one with no name.
    likeness: Likeness = field(default_factory=Likeness)
    end_s: float | None = None
    id: UUID = field(default_factory=uuid4)


def goes_on_above(threshold: float) -> float:
    return to_score(to_logit(threshold) - HYSTERESIS)


def rank(opinion: Reading | Peak, threshold: float) -> tuple[bool, float]:
    """Of two opinions that raise an event, one that names the incident says more."""
    return opinion.score >= threshold and opinion.label not in (UNUSUAL, TAMPERING), opinion.score


@dataclass(slots=True)
class EventTracker:
    event: Event | None = None
    confirmed: bool = False
    calm_since_s: float | None = None

    def update(
        self, t_s: float, readings: Sequence[Reading], threshold: float, peak: Callable[[Reading], Peak]
    ) -> Event | None:
        """Returns the event if it has just opened, peaked or ended. `peak` is called only for a new best reading."""
        event, score = self.event, max(each.score for each in readings)
        if event is not None and self.confirmed and score < goes_on_above(threshold):
            self.calm_since_s = t_s if self.calm_since_s is None else self.calm_since_s
            return self.close(t_s) if t_s - self.calm_since_s >= MERGE_S else None
        self.calm_since_s = None
        if score < threshold and not self.confirmed:
            self.event = None
            return None
        best = max(readings, key=lambda each: rank(each, threshold))
        if event is None:
            self.event = Event(t_s, peak(best), score)
        elif rank(best, threshold) > rank(event.peak, threshold):
            self.event = replace(event, peak=peak(best), top_score=max(score, event.top_score))
        elif score > event.top_score:
            self.event = replace(event, top_score=score)
        if self.confirmed:
            return None if self.event is event else self.event
        self.confirmed = threshold == 0 or (event is not None and t_s - event.start_s >= PERSIST_S - SLACK_S)
        return self.event if self.confirmed else None

    def close(self, t_s: float) -> Event | None:
        """Ends the event, if there is one, at `t_s` or where calm began."""
        end_s = t_s if self.calm_since_s is None else self.calm_since_s
        ended = replace(self.event, end_s=end_s) if self.event and self.confirmed else None
        self.event, self.confirmed, self.calm_since_s = None, False, None
        return ended
