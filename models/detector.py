"""What every detector is given, and what it answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from models.arrays import Box, Floats
from models.heads.steps import Step
from models.motion import Motion
from models.steadying import Steady

if TYPE_CHECKING:
    from models.encoder.runtime import Look

THRESHOLD = 0.5  # Detectors are calibrated so that an event starts here.
UNUSUAL, TAMPERING = "unusual_activity", "tampering"  # The labels that are no mission's.


@dataclass(frozen=True, slots=True)
class Moment:
    """One analysed frame; there are about ten a second."""

    t_s: float
    steady: Steady
    motion: Motion
    look: Look | None  # Only where the gate let this frame through to the encoder.
    focus: Callable[[], Box | None]  # The part that moves most.
    tint: Callable[[], float]  # How much the colours differ from one another, in levels: near zero in night mode.
    lowering: Mapping[str, float]  # What to take off each mission's logit on this camera.


@dataclass(frozen=True, slots=True)
class ReasoningPath:
    nodes: list[str]
    impact: float


@dataclass(frozen=True, slots=True)
class Reading:
    """One detector's opinion of one moment."""

    score: float  # 0..1, comparable across cameras
    label: str
    alarm: float  # A logit: how near to an event of any kind. The gate looks more often around zero.
    classes: Mapping[str, float] = field(default_factory=dict)
    box_xyxy: Box | None = None
    reason: str | None = None  # In plain words.
    cue: str | None = None  # What is unusual, where the label does not say.
    evidence: Mapping[str, float] = field(default_factory=dict)  # Each mission's own logit, before any lowering.
    step: Step | None = None  # What a trained head reads.
    correction: float = 0.0  # What a trained head has added to the highest logit.
    anticipation: Sequence[float] = ()  # The score that it expects at each of its horizons.
    moves: bool = False  # Whether it is an incident that lies where the movement is.
    known: bool = True  # False where it has no opinion, which is stored as no score.

    @property
    def kinds(self) -> Mapping[str, float]:
        """The score of each thing that it could raise an event for."""
        return self.classes or {self.cue or self.label: self.score}


@dataclass(frozen=True, slots=True)
class Surprise:
    """What a baseline learns from a predictive detector's moment."""

    kind: str
    version: str
    errors: Floats
    logit: float
    weights: dict[str, Floats]  # The camera's adapted ones, which gave these errors.


class Detector(Protocol):
    """Watches one video or camera, so it may remember earlier moments. It never sees a later one."""

    name: str

    def read(self, moment: Moment) -> Reading: ...

    def explain(self, reading: Reading) -> list[ReasoningPath]:
        """Why it gave its latest reading."""
        ...


def to_score(logit: float) -> float:
    return 1 / (1 + math.exp(-min(max(logit, -30), 30)))


def to_logit(score: float) -> float:
    return math.log(score / (1 - score)) if 0 < score < 1 else math.copysign(math.inf, score - 0.5)
