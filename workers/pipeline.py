"""The one pipeline: frames in, scores and events out. It is causal, and its memory is constant."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pydantic import with_config

from models import suppression
from models.arrays import Box, Floats, Pixels
from models.detector import TAMPERING, THRESHOLD, Detector, Moment, Reading
from models.encoder.runtime import Look
from models.encoder.sight import Sight
from models.events import MERGE_S, Event, EventTracker, Peak
from models.gate import Gate
from models.heads.steps import Step
from models.missions.detector import MissionDetector, MissionMemory
from models.missions.graph import PathWeights
from models.motion import Motion, MotionMeter
from models.predictive.detector import PredictiveDetector, PredictiveMemory
from models.predictive.predictors import Predictor
from models.scene import detector as scene
from models.scene.baseline import Baseline
from models.scene.normal import Observation
from models.steadying import Steadier, Steady
from workers.loaded import Models
from workers.stopwatch import timed
from workers.turns import Turns
from workers.video.frame import Frame
from workers.view import Bars, Polygon, View, part_of

MOMENTS_PER_S = 10
DECIMALS = 4
SAME_LOOK, INDEX_EVERY_S = 0.98, 300.0


@dataclass(frozen=True, slots=True)
class Options:
    missions: Sequence[str]
    threshold: float | None = None
    masks: Sequence[Polygon] = ()
    path_weights: PathWeights = "signed"
    zones: Sequence[Polygon] = ()
    # These three are a camera's. With no baseline at all, not even an empty one, the scene detector does not run.
    baseline: Baseline | None = None
    false_alarms_per_day: float = 1.0
    false_alarms: Sequence[suppression.Likeness] = ()
    predictors: Sequence[str] | None = None  # None: all that are loaded. With "anticipation", that raises events.
    alone: bool = False  # Whether only they run, as in an evaluation.
    live: bool = False  # Whether frames cannot wait.
    pixels: bool = True  # Whether key frames are made, and backgrounds learnt.
    observe: bool = False  # Whether batches hold what a baseline learns from.
    trace: bool = False  # Whether they hold what a head is trained on.


@with_config(ser_json_bytes="base64", val_json_bytes="base64")
@dataclass(slots=True)
class Memory:
    """All that the pipeline carries from one frame to the next. With it, another process gives the same scores."""

    bars: Bars = field(default_factory=Bars)
    steadier: Steadier = field(default_factory=Steadier)
    motion: MotionMeter = field(default_factory=MotionMeter)
    gate: Gate = field(default_factory=Gate)
    sight: Sight = field(default_factory=Sight)
    mission: MissionMemory = field(default_factory=MissionMemory)
    scenery: scene.SceneMemory = field(default_factory=scene.SceneMemory)
    predictive: dict[str, PredictiveMemory] = field(default_factory=dict)
    incident: EventTracker = field(default_factory=EventTracker)
    tampering: EventTracker = field(default_factory=EventTracker)  # Apart, so that it can swallow no incident.
    look: Floats | None = None
    indexed: tuple[float, Floats] | None = None  # The last look that was kept for search.
    frame_s: float | None = None
    moment: int = -1
    alarm: float = 0.0
    values: tuple[float, ...] = ()  # The last moment's score, classes, detectors and horizons.

    @property
    def open_events(self) -> list[Event]:
        return [each.event for each in (self.incident, self.tampering) if each.event and each.confirmed]


@dataclass(frozen=True, slots=True)
class Batch:
    """What the frames since the last batch gave."""

    rows: NDArray[np.float64]  # (frames, columns): time, score, each class, each detector, each horizon
    gaps: list[tuple[float, float, str]]
    events: list[Event]
    observations: list[Observation]
    steps: list[Step]
    looks: list[tuple[float, Floats]]


def moment_of(t_s: float) -> int:
    return int(t_s * MOMENTS_PER_S + 0.03)  # The margin absorbs containers that round to milliseconds.


class Pipeline:
    def __init__(
        self, models: Models, options: Options, memory: Memory | None = None, turns: Turns | None = None
    ) -> None:
        """Pipelines that run side by side share `turns`."""
        self.options, self.memory, self.view = options, memory or Memory(), View(options.zones, options.masks)
        versions, self.classes, threshold = [models.mission.version], list(options.missions), THRESHOLD
        self.detectors: list[Detector] = []
        self._scene: scene.SceneDetector | None = None
        if options.missions:
            remembered = self.memory.mission
            self.detectors += [
                MissionDetector(models.mission, self.classes, remembered, options.path_weights, models.head)
            ]
            versions[:0] = [models.head.file.version] if models.head else []
        if options.baseline and not options.alone:
            self._scene = scene.SceneDetector(options.baseline, self.memory.scenery, self.view.name, self.view.hidden)
            self.detectors.append(self._scene)
            versions.append(f"scene-{scene.FORMULA}")
            threshold = options.baseline.threshold(options.false_alarms_per_day)
        wanted = options.predictors
        chosen = [each for kind, each in models.predictors.items() if wanted is None or kind in wanted]
        self._predictive = [self._predicting(each) for each in chosen]
        self.detectors += self._predictive
        self.horizons = [horizon for each in self._predictive for horizon in each.horizons]
        self.model = "+".join([*versions, *(each.file.version for each in chosen)])
        self.threshold = threshold if options.threshold is None else options.threshold
        self._encoder, self._turns = models.encoder, turns or Turns()
        self._rows: list[tuple[float, ...]] = []
        self._gaps: list[tuple[float, float, str]] = []
        self._events: dict[UUID, Event] = {}
        self._observations: list[Observation] = []
        self._steps: list[Step] = []
        self._looks: list[tuple[float, Floats]] = []

    @property
    def problems(self) -> list[str]:
        """Why a detector gives no score just now."""
        return [each.problem for each in self._predictive if each.problem]

    def _predicting(self, predictor: Predictor) -> PredictiveDetector:
        kind, version, options = predictor.file.manifest.kind, predictor.file.version, self.options
        if kind not in self.memory.predictive or self.memory.predictive[kind].version != version:
            self.memory.predictive[kind] = PredictiveMemory(version)
        baseline, forewarns = options.baseline or Baseline(""), "anticipation" in (options.predictors or ())
        habit = baseline.habit(kind, version)
        if options.live and not baseline.ready:
            habit = replace(habit, errors={})
        memory = self.memory.predictive[kind]
        return PredictiveDetector(predictor, memory, habit, learning=options.observe, forewarns=forewarns)

    def feed(self, frame: Frame, *, skip_moments: int = 0, least_urgency: float = 1, arrived_s: float = 0) -> None:
        """To save time, looks may wait until they are overdue, and moments be skipped. Those carry the last score."""
        memory = self.memory
        self._mind_gaps(frame)
        moment = moment_of(frame.t_s)
        if moment > memory.moment + skip_moments and not frame.damaged:
            memory.moment = moment
            with self._turns.desk(arrived_s):
                self._analyse(frame, least_urgency)
        memory.frame_s = frame.t_s
        self._rows.append((frame.t_s, *(memory.values or [0.0] * (self._columns - 1))))

    def _analyse(self, frame: Frame, least_urgency: float) -> None:
        memory = self.memory
        with timed("motion"):
            steady = memory.steadier.steady(frame.t_s, self.view.grey(frame))
            motion = memory.motion.measure(steady)
        urgency = 0 if self.options.alone else memory.gate.urgency(frame.t_s, motion, memory.alarm)
        with self._turns.take(urgency) if urgency >= least_urgency else nullcontext(False) as may_look:
            moment = self._moment(frame, steady, motion, self._look(frame, steady, motion) if may_look else None)
            raw = [timed(detector.name)(detector.read)(moment) for detector in self.detectors]
        readings = [suppression.quieten(each, memory.look, self.options.false_alarms) for each in raw]
        memory.alarm = max(each.alarm for each in readings)
        memory.values = (
            max(each.score for each in readings),
            *(score for each in readings for score in each.classes.values()),
            *(each.score if each.known else math.nan for each in readings),
            *(score for each in readings for score in each.anticipation),
        )
        self._track(frame, readings, moment)
        self._steps += [each.step for each in raw if each.step and self.options.trace]
        if self._scene and self.options.observe:
            self._observe(self._scene, moment, raw, readings)

    def _observe(self, scenery: scene.SceneDetector, moment: Moment, raw: list[Reading], kept: list[Reading]) -> None:
        """What was quietened is not learnt, so that undoing a suppression undoes all of it."""
        if any(before.score != after.score for before, after in zip(raw, kept, strict=True) if before.cue):
            return
        evidence = raw[0].evidence if kept[0].classes == raw[0].classes else {}
        calm = not (self.options.live and self.memory.open_events)
        for observation in scenery.observe(moment, dict(evidence), raw[0].correction):
            found = (each.observe(moment.t_s, calm=calm, wait=not self.options.live) for each in self._predictive)
            surprises, background = [one for each in found for one in each], observation.background
            self._observations.append(
                replace(observation, surprises=surprises, background=background if self.options.pixels else None)
            )

    def _moment(self, frame: Frame, steady: Steady, motion: Motion, look: Look | None) -> Moment:
        def focus() -> Box | None:
            picture = self._picture(steady.grey)
            part = self.memory.motion.focus(picture)
            return part and part_of(picture, part)

        lowering = self._scene.lowering() if self._scene else {}
        return Moment(frame.t_s, steady, motion, look, focus, lambda: self.view.tint(frame), lowering)

    @timed("encoder")
    def _look(self, frame: Frame, steady: Steady, motion: Motion) -> Look:
        memory, picture = self.memory, self._picture(steady.grey)
        memory.gate.looked(frame.t_s, motion, memory.alarm)
        rgb = self.view.rgb(frame, picture, self._encoder.side, steady.gain)
        look = self._encoder.look(rgb, memory.motion.heat_within(picture), memory.sight)
        memory.look, last = look.blend, memory.indexed
        if last is None or frame.t_s - last[0] >= INDEX_EVERY_S or last[1] @ look.whole < SAME_LOOK:
            memory.indexed = frame.t_s, look.whole
            self._looks.append(memory.indexed)
        return look

    def _picture(self, grey: Pixels) -> Box:
        return self.view.zoomed(self.memory.bars.inside(grey))

    def _track(self, frame: Frame, readings: list[Reading], moment: Moment) -> None:
        def peak(best: Reading) -> Peak:
            # A mission says what it is, and the scene where and how, if it too finds something.
            shown = next((each for each in readings if each.cue and each.score >= self.threshold), best)
            paths = self.detectors[readings.index(best)].explain(best)
            box_xyxy = shown.box_xyxy or (moment.focus() if best.moves else None)
            jpeg = frame.jpeg() if self.options.pixels else b""
            return Peak(frame.t_s, best.score, best.label, box_xyxy, shown.reason, paths, jpeg)

        for tracker, tampered in ((self.memory.incident, False), (self.memory.tampering, True)):
            own = [each for each in readings if (each.label == TAMPERING) == tampered]
            if own or tracker.event:
                # A threshold of zero asks for one event over the whole video, not for tampering that never ends.
                threshold = self.threshold or THRESHOLD * tampered
                self._note(tracker.update(frame.t_s, own or [Reading(0.0, "", 0.0)], threshold, peak))
            if tracker.event and self._scene:
                tracker.event.likeness.add(own, self.memory.look, self.threshold)

    def _mind_gaps(self, frame: Frame) -> None:
        last_s = self.memory.frame_s
        if last_s is not None and frame.t_s - last_s > max(MERGE_S, 3 * frame.step_s):
            self._gaps.append((last_s, frame.t_s, "no frames"))
            if self.threshold > 0:
                self.finish(frame.step_s)
        elif frame.damaged:
            goes_on = self._gaps and self._gaps[-1][1:] == (last_s, "damaged")
            self._gaps.append(
                (self._gaps.pop()[0] if goes_on else frame.t_s if last_s is None else last_s, frame.t_s, "damaged")
            )

    def finish(self, step_s: float) -> None:
        """There are no more frames for now, so an open event ends with the last one."""
        for tracker in (self.memory.incident, self.memory.tampering):
            self._note(tracker.close((self.memory.frame_s or 0.0) + step_s))

    def take(self) -> Batch:
        rows = np.array(self._rows, np.float64).reshape(-1, self._columns).round(DECIMALS)
        gaps = [(round(start, DECIMALS), round(end, DECIMALS), reason) for start, end, reason in self._gaps]
        batch = Batch(rows, gaps, list(self._events.values()), self._observations, self._steps, self._looks)
        self._rows, self._gaps, self._events, self._observations, self._steps, self._looks = [], [], {}, [], [], []
        return batch

    def _note(self, event: Event | None) -> None:
        if event is not None:
            self._events[event.id] = event

    @property
    def _columns(self) -> int:
        return 2 + len(self.classes) + len(self.detectors) + len(self.horizons)
