"""All that is learnt of one camera: a normal for each light, and the tail of its scores. Its size is bounded."""

import hashlib
import itertools
import math
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from pydantic import TypeAdapter

from models.arrays import Floats
from models.detector import to_logit, to_score
from models.predictive.habit import Habit
from models.scene.light import Light
from models.scene.normal import HALF_LIFE_S, LOGITS, Footage, Normal, Observation, lasting, quantile, tally

LEAST_S, OWN_LIGHT_S, LESSON_MOMENTS = 5.0, 60.0, 600
DAY_S, BLOCK_S, BLOCK_MOMENTS, TAIL_AFTER_S = 86400.0, 10.0, 100, 120.0
PRIOR_SLOPE = 0.3  # Logits for each e-fold fewer alarms, until the tail is known.
TAIL_SHARES, TAIL_REACH, RISES_WITHIN_S = (1e-2, 1e-3), (-0.5, 2.0), DAY_S / 4


@dataclass(frozen=True, slots=True)
class Baseline:
    encoder: str  # The fingerprint of the encoder that made its looks.
    view: str = ""  # Names the zones and masks that its looks were taken through.
    ready: bool = False
    normals: dict[Light, Normal] = field(default_factory=dict)
    # The highest logit of each block of ten seconds, scored before that block was learnt.
    tail: Floats = field(default_factory=lambda: np.zeros(len(LOGITS), np.float32))
    tail_s: float = 0.0
    model: str = ""  # The trained models behind the tail.
    habits: dict[str, Habit] = field(default_factory=dict)  # For each kind of predictive model.
    format: Literal[1] = 1

    @property
    def seconds(self) -> float:
        return sum(normal.seconds for normal in self.normals.values())

    @property
    def provisional(self) -> bool:
        return self.tail_s < DAY_S

    def under(self, encoder: str, model: str) -> Baseline:
        """Another model's tail means nothing, nor do another encoder's looks and scores. Movement stays."""
        if (encoder, model) == (self.encoder, self.model):
            return self
        normals = self.normals
        if encoder != self.encoder:
            normals = {light: replace(normal, looks=[], evidence={}) for light, normal in normals.items()}
        return Baseline(encoder, self.view, self.ready, normals, model=model, habits=self.habits)

    @property
    def digests(self) -> set[str]:
        """Of each look and background. Unlike its counts, each of those is made from one video."""
        normals = self.normals.values()
        return {_digest(each) for normal in normals for each in (*normal.look_vectors, *normal.backgrounds)}

    def without(self, digests: Collection[str]) -> Baseline:
        normals = {
            light: replace(
                normal,
                looks=[each for each in normal.looks if _digest(each[1]) not in digests],
                backgrounds=[each for each in normal.backgrounds if _digest(each) not in digests],
            )
            for light, normal in self.normals.items()
        }
        return replace(self, normals=normals)

    def habit(self, kind: str, version: str) -> Habit:
        return _of_version(self.habits.get(kind), version)

    def normal(self, light: Light) -> Normal | None:
        """Until this light is known well enough, the best-known one stands in."""
        if not self.ready:
            return None
        best, own = max(self.normals.values(), key=lambda normal: normal.seconds), self.normals.get(light)
        return own if own and own.seconds >= min(OWN_LIGHT_S, best.seconds / 2) else best

    def threshold(self, false_alarms_per_day: float) -> float:
        """A prior, which gives way over a day of footage to an exponential fit of the tail."""
        logit = -PRIOR_SLOPE * math.log(false_alarms_per_day)
        if self.tail_s:
            often, seldom = (quantile(self.tail, 1 - share) for share in TAIL_SHARES)
            slope = max((seldom - often) / math.log(TAIL_SHARES[0] / TAIL_SHARES[1]), PRIOR_SLOPE / 3)
            fitted = seldom + slope * math.log(TAIL_SHARES[1] * DAY_S / BLOCK_S / false_alarms_per_day)
            trust = min(self.tail_s / (RISES_WITHIN_S if fitted > logit else DAY_S), 1)
            logit += trust * float(np.clip(fitted - logit, *TAIL_REACH))
        return round(to_score(logit), 4)

    def learn(self, observations: Sequence[Observation], view: str, ready_after_s: float = LEAST_S) -> Baseline:
        normals, habits, tail, tail_s = dict(self.normals), dict(self.habits), self.tail, self.tail_s
        if view != self.view:
            normals = {light: replace(normal, looks=[]) for light, normal in normals.items()}
        for light, group in itertools.groupby(observations, lambda each: each.light):
            while lesson := list(itertools.islice(group, LESSON_MOMENTS)):
                normal = normals.get(light) or Normal()
                if normal.seconds >= TAIL_AFTER_S:
                    lesson_s = sum(each.step_s for each in lesson)
                    tail = tail * np.float32(0.5 ** (lesson_s / HALF_LIFE_S)) + _block_peaks(normal, lesson)
                    tail_s += lesson_s
                normals[light] = normal.learn(lesson)
                for kind, version in dict.fromkeys((s.kind, s.version) for each in lesson for s in each.surprises):
                    found = [(s, each.step_s) for each in lesson for s in each.surprises if s.version == version]
                    habits[kind] = _of_version(habits.get(kind), version).learn(light, *zip(*found, strict=True))
        learnt = replace(self, view=view, normals=normals, habits=habits, tail=tail, tail_s=tail_s)
        return replace(
            learnt, ready=self.ready or learnt.seconds >= ready_after_s - 0.25
        )  # A first moment has no step.

    def counting(self, event_scores: Sequence[float]) -> Baseline:
        """Events are not learnt, but each spends the budget. A few a day barely move the quantiles that are fitted."""
        logits = np.array([to_logit(score) for score in event_scores])
        return replace(self, tail=self.tail + tally(logits, np.full(len(logits), BLOCK_S))) if self.tail_s else self

    def dump(self) -> bytes:
        return zlib.compress(_JSON.dump_json(self), 1)

    @staticmethod
    def load(packed: bytes) -> Baseline:
        return _JSON.validate_json(zlib.decompress(packed))


_JSON = TypeAdapter(Baseline)


def _digest(array: Floats) -> str:
    return hashlib.sha256(array.astype(np.float32).tobytes()).hexdigest()[:12]


def _of_version(habit: Habit | None, version: str) -> Habit:
    return habit if habit and habit.version == version else Habit(version)


def _block_peaks(normal: Normal, lesson: Sequence[Observation]) -> Floats:
    footage = Footage().then(lesson)
    missions = [
        max((logit - normal.lowering.get(name, 0) for name, logit in each.evidence.items()), default=-math.inf)
        + each.correction
        for each in lesson
    ]
    others = [max([own, *(s.logit for s in each.surprises)]) for own, each in zip(missions, lesson, strict=True)]
    scene = normal.logits(footage.lasting_departures(normal.traffic)).max(axis=1)
    starts = np.arange(0, len(lesson), BLOCK_MOMENTS)
    peaks = np.maximum.reduceat(np.maximum(scene, lasting(np.array(others, np.float32))), starts)
    return tally(peaks, np.add.reduceat(footage.steps_s, starts))
