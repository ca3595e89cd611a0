"""Chooses what a live camera learns from: each moment is held back until it is clear that no event was near."""

import math
from collections.abc import Sequence
from uuid import UUID

from models.detector import TAMPERING
from models.events import Event
from models.scene.baseline import Baseline
from models.scene.normal import Observation

AROUND_S, HELD_S = 5.0, 6.0
EVERY_S = (10.0, 120.0)  # Storing a baseline is costly, so the more it knows, the less often it is added to.
ENDLESS = 5  # An event that lasts this many learning times on a camera with no baseline is the scene itself.


class Lessons:
    def __init__(self, learning_s: float) -> None:
        self._learning_s = learning_s
        self._held: list[Observation] = []
        self._cleared: list[Observation] = []
        self._event_scores: list[float] = []
        self._spans: dict[UUID, tuple[float, float]] = {}

    def add(self, observations: Sequence[Observation], events: Sequence[Event], now_s: float, known: Baseline) -> None:
        self._event_scores += [each.top_score for each in events if each.end_s and each.peak.label != TAMPERING]
        for event in events:
            self._spans[event.id] = (
                event.start_s - AROUND_S,
                math.inf if event.end_s is None else event.end_s + AROUND_S,
            )
        longest_s = math.inf if known.ready else ENDLESS * self._learning_s
        self._held += observations
        self._cleared += [
            each
            for each in self._held
            if each.t_s < now_s - HELD_S
            and not any(start <= each.t_s <= min(end, start + longest_s) for start, end in self._spans.values())
        ]
        self._held = [each for each in self._held if each.t_s >= now_s - HELD_S]
        self._spans = {key: span for key, span in self._spans.items() if span[1] >= now_s - HELD_S}

    def teach(self, known: Baseline, view: str, *, last: bool = False) -> Baseline | None:
        """The baseline with what has been cleared, once that is enough to be worth it."""
        enough_s = min(max(known.seconds / 2, EVERY_S[0]), EVERY_S[1])
        if not known.ready:
            enough_s = min(enough_s, self._learning_s - known.seconds)
        if not self._cleared or (not last and sum(each.step_s for each in self._cleared) < enough_s):
            return None
        learnt = known.counting(self._event_scores).learn(self._cleared, view, self._learning_s)
        self._cleared, self._event_scores = [], []
        return learnt
