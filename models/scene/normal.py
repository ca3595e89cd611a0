"""One camera's normal in one light, and the levels beyond which a departure from it is an event.

Levels come from cross-validation: each fifth of the recent footage is scored by counts that leave it out.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.arrays import Floats
from models.detector import Surprise
from models.scene import tampering
from models.scene.light import Light
from models.scene.tracks import CELLS, Movement
from models.scene.traffic import CALM, Counts, Smoother, Traffic, departures

CUES = ("speed", "direction", "place", "appearance")
LEAST_LEVELS = np.array([0.17, 0.5, 0.5, 0.1])
# Little footage proves little, so a level has a margin: these seconds over those of evidence, to this power.
MARGINS_S, MARGIN_POWERS = np.array([1.0, 15.0, 15.0, 6.0]), np.array([0.5, 1, 1, 1])
MARGIN_ABOVE_PEAKS = np.array([0.3, 1, 1, 1])  # Speed varies smoothly, so its peak says more of the next one.
FLOORS, SLOPES = np.array([*CALM, 0], float), np.array([2.5, 6.0, 6.0, 6.0])
STILL_WORTH = 0.05  # A second in which nothing moves is this much evidence of how things move.

FOLDS, RECENT_MOMENTS, LASTING_MOMENTS = 5, 3000, 4
HALF_LIFE_S, PEAK_HALF_LIFE_S = 7 * 86400.0, 86400.0
MOST_LOOKS, LOOKS_LAST_S, LOOKS_APART_S, LOOK_ROOM = 128, 14 * 86400.0, 60.0, 1.25
FAMILIAR_WITHIN, FAMILIAR_WEIGHT, FAINT_LOGIT = 1.5, 2.0, -1.5
MOST_BACKGROUNDS, NEW_BACKGROUND = 6, 0.6
LOGITS = np.linspace(-8, 12, 201)
USUAL_BELOW = ((0.5, 1.5), (0.99, 0.3))  # A mission's quantile here, and how far below an event it is put.


@dataclass(frozen=True, slots=True)
class Observation:
    """What can be learnt from one moment."""

    t_s: float
    step_s: float
    light: Light
    movement: Movement
    evidence: dict[str, float]  # Each mission's logit, before any lowering.
    look: Floats | None
    background: Floats | None
    correction: float = 0.0  # What a trained model added to the highest of them.
    surprises: Sequence[Surprise] = ()


@dataclass(frozen=True, slots=True)
class Footage:
    steps_s: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    movement: Movement = field(default_factory=lambda: Movement(*np.zeros((2, 0, CELLS), np.uint8)))

    def then(self, observations: Sequence[Observation]) -> Footage:
        return Footage(
            np.append(self.steps_s, np.array([each.step_s for each in observations], np.float32)),
            Movement(
                np.vstack([self.movement.speed, *(each.movement.speed for each in observations)]),
                np.vstack([self.movement.heading, *(each.movement.heading for each in observations)]),
            ),
        )

    def only(self, part: slice) -> Footage:
        return Footage(self.steps_s[part], Movement(self.movement.speed[part], self.movement.heading[part]))

    def counts(self) -> Counts:
        return Counts.of(self.movement, self.steps_s)

    def lasting_departures(self, traffic: Traffic) -> Floats:
        """(moments, 3): as the detector would find them, and only so far as they last long enough for an event."""
        by_cell, smoother = traffic.by_cell(self.movement), Smoother()
        steps = departures(by_cell).tolist(), traffic.calm_share(by_cell, self.movement).tolist(), self.steps_s.tolist()
        return lasting(np.array([smoother.step(*each) for each in zip(*steps, strict=True)], np.float32))


@dataclass(frozen=True)
class Normal:
    seconds: float = 0.0
    counts: Counts = field(default_factory=Counts)
    recent: Footage = field(default_factory=Footage)
    # The highest held-out speed, direction and place: in the recent footage, and in what has left it.
    peaks: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    older_peaks: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    looks: list[tuple[float, Floats]] = field(default_factory=list)  # Each with the `seconds` at which it was learnt.
    backgrounds: list[Floats] = field(default_factory=list)
    evidence: dict[str, Floats] = field(default_factory=dict)  # For each mission, seconds at each of LOGITS.

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic(self.counts)

    @cached_property
    def look_vectors(self) -> Floats:
        return np.array([vector for _, vector in self.looks], np.float32)

    @cached_property
    def levels(self) -> np.ndarray:
        peaks = np.array([*np.maximum(self.peaks, self.older_peaks), LOOK_ROOM * self._oddest_look], float)
        evidence_s = self.counts.moving_s + STILL_WORTH * self.seconds
        margins = (MARGINS_S / max(evidence_s, 1e-3)) ** MARGIN_POWERS
        levels: np.ndarray = peaks + MARGIN_ABOVE_PEAKS * margins
        return levels.clip(min=LEAST_LEVELS + margins)

    @cached_property
    def lowering(self) -> dict[str, float]:
        """What to take off each mission's logit, so that what is always high here is no event."""
        return {
            name: max(0.0, *(quantile(seconds, share) + below for share, below in USUAL_BELOW))
            for name, seconds in self.evidence.items()
        }

    def logits(self, found: np.ndarray) -> np.ndarray:
        """(..., cues). Zero where a departure reaches its level."""
        cues = slice(found.shape[-1])
        return np.asarray(SLOPES[cues] * (found - self.levels[cues]) / (self.levels - FLOORS)[cues])

    def reassurance(self, logit: float, strangeness: float) -> float:
        """What to take off a faint doubt because the picture looks familiar. It is nothing at the level of an event."""
        familiarity = max(FAMILIAR_WITHIN - strangeness / max(self._oddest_look, 1e-3), 0)
        return FAMILIAR_WEIGHT * familiarity * min(max(logit / FAINT_LOGIT, 0), 1) ** 2

    def learn(self, observations: Sequence[Observation]) -> Normal:
        """At most RECENT_MOMENTS at a time."""
        fresh, footage = Footage().then(observations), self.recent.then(observations)
        added_s = float(fresh.steps_s.sum())
        fade = 0.5 ** (added_s / HALF_LIFE_S)
        counts, recent = fresh.counts().plus(self.counts, fade), footage.only(slice(-RECENT_MOMENTS, None))
        older_peaks = self.older_peaks * np.float32(0.5 ** (added_s / PEAK_HALF_LIFE_S))
        if leaving := len(footage.steps_s) - len(recent.steps_s):
            older_peaks = np.maximum(older_peaks, _held_out(counts, footage.only(slice(leaving))))
        edges = np.linspace(0, len(recent.steps_s), FOLDS + 1).astype(int)
        folds = [recent.only(slice(a, b)) for a, b in itertools.pairwise(edges) if a < b]
        evidence = {name: seconds * np.float32(fade) for name, seconds in self.evidence.items()}
        for name in {name for each in observations for name in each.evidence}:
            logits, steps_s = zip(
                *((e.evidence[name], e.step_s) for e in observations if name in e.evidence), strict=True
            )
            evidence[name] = tally(np.array(logits), np.array(steps_s)) + evidence.get(name, 0)
        return Normal(
            self.seconds + added_s,
            counts,
            recent,
            np.max([_held_out(counts, fold) for fold in folds], axis=0),
            older_peaks,
            self._looks_with(observations, self.seconds + np.cumsum(fresh.steps_s, dtype=float)),
            self._backgrounds_with(observations),
            evidence,
        )

    def _looks_with(self, observations: Sequence[Observation], times_s: np.ndarray) -> list[tuple[float, Floats]]:
        looks = [each for each in self.looks if times_s[-1] - each[0] < LOOKS_LAST_S]
        looks += [(float(t), each.look) for t, each in zip(times_s, observations, strict=True) if each.look is not None]
        while len(looks) > MOST_LOOKS:  # The older of the two that are most alike adds least.
            vectors = np.array([vector for _, vector in looks])
            del looks[int(np.triu(vectors @ vectors.T, 1).max(axis=1).argmax())]
        return looks

    def _backgrounds_with(self, observations: Sequence[Observation]) -> list[Floats]:
        known = list(self.backgrounds)
        for picture in (each.background for each in observations if each.background is not None):
            if all(tampering.kept(picture, each) < NEW_BACKGROUND for each in known):
                known.append(picture)
        return known[-MOST_BACKGROUNDS:]

    @cached_property
    def _oddest_look(self) -> float:
        """How far the oddest look is from all that were taken at other times."""
        if not self.looks:
            return 1.0
        times_s = np.array([t_s for t_s, _ in self.looks])
        apart = np.abs(times_s[:, None] - times_s) > min(self.seconds / FOLDS, LOOKS_APART_S)
        return float(1 - (self.look_vectors @ self.look_vectors.T * apart).max(axis=1).min())


def _held_out(counts: Counts, part: Footage) -> Floats:
    return np.asarray(part.lasting_departures(Traffic(counts.plus(part.counts(), -1))).max(axis=0), np.float32)


def lasting(values: Floats) -> Floats:
    """The least of each moment's value and those just before it."""
    padded = np.concatenate([np.repeat(values[:1], LASTING_MOMENTS - 1, axis=0), values])
    return np.asarray(sliding_window_view(padded, LASTING_MOMENTS, axis=0).min(axis=-1), np.float32)


def tally(logits: np.ndarray, weights: np.ndarray) -> Floats:
    return np.bincount(np.searchsorted(LOGITS[:-1], logits), weights, len(LOGITS)).astype(np.float32)


def quantile(tallied: Floats, share: float) -> float:
    total = np.cumsum(tallied, dtype=float)
    return float(LOGITS[np.searchsorted(total, share * total[-1])]) if total[-1] else -math.inf
