"""The `mission` detector. docs/detection.md explains each term, and how its constant was chosen."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from models.arrays import Floats
from models.detector import Moment, Reading, ReasoningPath, to_score
from models.encoder.cache import EncoderCache
from models.encoder.runtime import Look
from models.heads.file import HeadFile
from models.heads.head import Head
from models.heads.steps import Step
from models.missions import trained, vocabulary
from models.missions.graph import Graph, PathWeights, normal_level
from models.missions.mission import Mission, everyday
from models.motion import Motion

FORMULA = 2  # Rises with any change to how scores are computed, or to `MissionMemory`.
PATHS = 3

NEEDED = {"none": 3.3, "sudden": 3.7, "violent": 4.5}  # The evidence at which each kind of mission scores 0.5.
WHOLE_SHARE, FIRST_DOUBT = 0.3, 0.4
# Looks are smoothed. A share of any rise waits for the next look, unless the rise is beyond their noise.
EVIDENCE_LASTS_S, UNCONFIRMED, NOISE = 1.2, 0.45, 2.0
SCENE_MEMORY_S, NOVELTY_WEIGHT, USUAL_NOVELTY, NOVELTY_TRUSTED_AFTER_S = 20.0, 0.9, 0.022, 6.0
# Each cue's weight and its usual value. The log of its ratio to that counts, within the bounds.
STRUGGLE, STRUGGLE_BOUNDS = {"clash": (1.0, 0.04), "disorder": (0.75, 0.45)}, (-0.7, 1.0)
IMPACT, IMPACT_BOUNDS = {"distortion": (1.6, 0.55), "disorder": (1.2, 0.45), "clash": (0.25, 0.04)}, (-1.0, 0.7)
IMPACT_FADES_PER_S, UNKNOWN_MOTION = 0.1, -0.3
MOTION_IN_NAMING, NAMED_WITHIN = 0.5, 2.0
USUAL_JOLT, USUAL_SPREAD = 0.05, 0.03
FAINT, FAINT_STRETCH = -1.0, 3.0  # With a baseline, doubts too faint for any event sink below the scene's scores.


class MissionModel:
    """Every known mission's graph for one encoder. It never changes, so all videos share it."""

    def __init__(self, missions: Mapping[str, Mission], encoder: EncoderCache) -> None:
        self.missions = missions
        self.defaults = [name for name, mission in missions.items() if mission.default]
        self.vocabulary = vocabulary.embed(missions, encoder.vectors)
        self.graphs = {name: Graph.of(mission, self.vocabulary) for name, mission in missions.items()}
        self.fingerprint = encoder.checkpoint.fingerprint
        definitions = {name: mission.model_dump() for name, mission in missions.items()}
        inputs = json.dumps([FORMULA, self.fingerprint, everyday(), definitions], sort_keys=True)
        self.version = f"mission-{hashlib.sha256(inputs.encode()).hexdigest()[:10]}"

    def bind(self, file: HeadFile) -> Head:
        file.check_encoder(self.fingerprint, self.vocabulary.normal.shape[1])
        return Head(file, self.graphs)


@dataclass(slots=True)
class Seen:
    """What the latest look showed, and what those before it did on average. Arrays have a value for each mission."""

    t_s: float
    first_s: float
    looks: int
    frame: Floats  # (width,)
    evidence: Floats
    naming: Floats
    usual_frame: Floats  # (width,)
    novelty: float


@dataclass(slots=True)
class MissionMemory:
    t_s: float = 0.0
    impact: float = -10.0
    seen: Seen | None = None
    recent: list[Step] = field(default_factory=list)  # For a trained head.


class MissionDetector:
    name = "mission"

    def __init__(
        self,
        model: MissionModel,
        names: Sequence[str],
        memory: MissionMemory,
        weights: PathWeights = "signed",
        head: Head | None = None,
    ) -> None:
        self._model, self._reported, self._memory, self._weights = model, names, memory, weights
        # The defaults are always scored, so that switching one off changes no other's score, and a crash is not
        # reported as a fire merely because only fires were asked for.
        wanted, self._head = {*model.defaults, *names, *(head.manifest.missions if head else ())}, head
        self._names = [name for name in model.missions if name in wanted]
        self._explained: tuple[tuple[float, str], list[ReasoningPath]] | None = None
        kinds = np.array([model.missions[name].motion for name in self._names])
        self._sudden, self._violent = kinds == "sudden", kinds == "violent"
        self._needed = np.array([NEEDED[kind] for kind in kinds], np.float32)

    def read(self, moment: Moment) -> Reading:
        lowering = np.array([moment.lowering.get(name, 0) for name in self._names], np.float32)
        handicap = self._needed - self._support(moment)
        if moment.look is not None:
            self._memory.seen = self._see(moment, moment.look)
        if (seen := self._memory.seen) is None:
            return Reading(0.0, self._reported[0], 0.0, dict.fromkeys(self._reported, 0.0))
        own, naming = seen.evidence - handicap, seen.naming - MOTION_IN_NAMING * handicap
        step = self._step(moment, seen, untrained := _named(own, naming), own)
        named = _named(own - lowering, naming - lowering)
        # The gate follows the untrained alarm, so that every model sees the same looks, and features can be cached.
        alarm = float(named.max())
        if self._head:
            taught = trained.follow(self._head, self._memory.recent, step)
            named = named + (np.array([taught[name] for name in self._names], np.float32) - untrained)
        correction = float(named.max()) - alarm
        if moment.lowering:
            named = np.minimum(named, FAINT + FAINT_STRETCH * (named - FAINT))
        logits = dict(zip(self._names, named.tolist(), strict=True))
        classes = {name: to_score(logits[name]) for name in self._reported}
        label = max(classes, key=classes.__getitem__)
        evidence = dict(zip(self._names, own.tolist(), strict=True))
        moves = self._model.missions[label].motion != "none"
        return Reading(
            classes[label], label, alarm, classes, evidence=evidence, step=step, correction=correction, moves=moves
        )

    def explain(self, reading: Reading) -> list[ReasoningPath]:
        if (seen := self._memory.seen) is None:
            return []
        label, head = reading.label, self._head
        if self._explained is None or self._explained[0] != (seen.t_s, label):  # Paths change only with the look.
            taught = trained.path_weights(head, self._memory.recent, label, seen.frame, self._weights) if head else None
            paths = self._model.graphs[label].reasoning_paths(seen.frame, PATHS, self._weights, taught)
            self._explained = (seen.t_s, label), paths
        return self._explained[1]

    def _step(self, moment: Moment, seen: Seen, named: Floats, own: Floats) -> Step:
        motion = moment.motion
        cues = _log_ratio(motion.jolt, USUAL_JOLT, -3, 3), _log_ratio(motion.spread, USUAL_SPREAD, -3, 3)
        logits = dict(zip(self._names, zip(named.tolist(), own.tolist(), strict=True), strict=True))
        look = None if moment.look is None else seen.frame
        struggle = _weighed(motion, STRUGGLE, STRUGGLE_BOUNDS)
        return Step(moment.t_s, look, logits, (struggle, self._memory.impact, seen.novelty, *cues))

    def _see(self, moment: Moment, look: Look) -> Seen:
        t_s, whole, before = moment.t_s, self._evidence(look.whole), self._memory.seen
        frame = WHOLE_SHARE * look.whole + (1 - WHOLE_SHARE) * look.focused
        plain: Floats = WHOLE_SHARE * whole + (1 - WHOLE_SHARE) * self._evidence(look.focused)
        if before is None:
            return Seen(t_s, t_s, 1, frame, plain - np.float32(FIRST_DOUBT), whole, look.whole, 0.0)

        # A scene that always looks a little like an incident is less likely one than a scene that has just changed.
        distance = 1 - float(look.whole @ before.usual_frame / np.linalg.norm(before.usual_frame))
        trust = min(1.0, (t_s - before.first_s) / NOVELTY_TRUSTED_AFTER_S)
        novelty = trust * _log_ratio(distance, USUAL_NOVELTY, -1, 1)
        # But whoever walks into an empty room changes it, so that speaks for no violence.
        evidence = plain + NOVELTY_WEIGHT * np.where(self._violent, min(novelty, 0), novelty).astype(np.float32)
        if before.looks > 1:  # The first knew of no movement, so it is not carried on.
            lasting = math.exp(-(t_s - before.t_s) / EVIDENCE_LASTS_S)
            rise = evidence - before.evidence
            evidence -= np.where(rise > 0, max(lasting, UNCONFIRMED) * rise.clip(max=NOISE), lasting * rise)

        fresh = max(1 / (before.looks + 2), 1 - math.exp(-(t_s - before.t_s) / SCENE_MEMORY_S))
        usual_frame = before.usual_frame + fresh * (look.whole - before.usual_frame)
        return Seen(t_s, before.first_s, before.looks + 1, frame, evidence, whole, usual_frame, novelty)

    def _evidence(self, frame: Floats) -> Floats:
        level = normal_level(self._model.vocabulary, frame)
        return np.array([self._model.graphs[name].evidence(frame, level) for name in self._names], np.float32)

    def _support(self, moment: Moment) -> Floats:
        """What the movement adds to, or takes from, each mission."""
        memory, motion = self._memory, moment.motion
        struggle, impact = _weighed(motion, STRUGGLE, STRUGGLE_BOUNDS), _weighed(motion, IMPACT, IMPACT_BOUNDS)
        # A crash is over in an instant and its wreck lies still, so its motion is remembered for a while.
        memory.impact = max(impact, memory.impact - IMPACT_FADES_PER_S * (moment.t_s - memory.t_s))
        memory.t_s = moment.t_s
        return np.asarray(self._violent * struggle + self._sudden * memory.impact, np.float32)


def _named(own: Floats, naming: Floats) -> Floats:
    """The moving part and its motion tell best that something is wrong, and the whole frame tells best what it is."""
    alarm = own.max()
    naming = naming - (alarm - NAMED_WITHIN - own).clip(min=0) * 3  # An orange floor names no scuffle a fire.
    behind = naming.max() - naming
    return np.asarray(np.where(behind == 0, alarm, np.minimum(own, alarm - behind)))


def _weighed(motion: Motion, cues: Mapping[str, tuple[float, float]], bounds: tuple[float, float]) -> float:
    if not motion.known:
        return UNKNOWN_MOTION
    return sum(weight * _log_ratio(getattr(motion, cue), usual, *bounds) for cue, (weight, usual) in cues.items())


def _log_ratio(value: float, usual: float, least: float, most: float) -> float:
    return min(max(math.log(max(value, 1e-6) / usual), least), most)
