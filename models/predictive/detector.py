"""The `sa2d` and `forward_backward` detectors: what could not be predicted is unusual."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from models.arrays import Box, Floats, Pixels
from models.detector import UNUSUAL, Moment, Reading, ReasoningPath, Surprise, to_score
from models.predictive import sa2d
from models.predictive.habit import Habit
from models.predictive.predictors import BothWays, NextFrame, Predictor
from models.scene.light import Light, LightMeter

SLOPE, WARMING_LOGIT, QUIET_ALARM = 4.0, -1.5, -10.0
CALM_LOGIT, CALM_SLOPE = -2.0, 0.125  # Below this scores fall slowly, or four decimals would make them all zero.
SMOOTH_S, WARMING_STRIDES = 0.3, 2
STEP_SLACK_S, HELD_S = 0.05, 1.0  # Frames further apart than its stride are not those that it was trained on.
SAMPLE_EVERY_S, RECOGNISE_EVERY_S, RECOGNISED_FOR_S = 0.5, 1.0, 30.0
REASON, FORECAST = "changing in a way that could not be predicted", "something unusual seems about to happen"
UNKNOWN_VIEW = "forward_backward gives no score: its model was not trained on this view. Train it with this camera."
TOO_FEW_FRAMES = "{} gives no score: it needs {} frames a second."


@dataclass(slots=True)
class PredictiveMemory:
    version: str
    frames: list[tuple[float, Pixels]] = field(default_factory=list)
    began_s: float = 0.0
    light: LightMeter = field(default_factory=LightMeter)
    errors: Floats | None = None  # Smoothed.
    box_xyxy: Box | None = None
    scored_s: float | None = None
    scene: int | None = None
    asked_s: float | None = None
    recognised_s: float = 0.0
    samples: list[Pixels] = field(default_factory=list)
    sampled_s: float = 0.0
    own: dict[str, Floats] = field(default_factory=dict)
    adapting: Annotated[Any, Field(exclude=True)] = None  # A future, on a live camera only.


class PredictiveDetector:
    def __init__(
        self, predictor: Predictor, memory: PredictiveMemory, habit: Habit, *, learning: bool, forewarns: bool
    ) -> None:
        """While it is `learning`, a camera whose habit is not known yet gets no score."""
        self.name: str = predictor.file.manifest.kind
        self.horizons, self._manifest, self._memory = predictor.horizons, predictor.file.manifest, memory
        self.problem: str | None = None
        self._learning, self._forewarns = learning, forewarns
        self._levels = cache(habit.levels)
        memory.own = habit.weights or memory.own
        self._predictor = NextFrame(predictor.file, memory.own) if memory.own else predictor
        self._fresh: tuple[Pixels, float] | None = None  # The frames just scored, and the logit.

    def read(self, moment: Moment) -> Reading:
        memory, t_s, self._fresh = self._memory, moment.t_s, None
        step_s = t_s - memory.frames[-1][0] if memory.frames else 0.0
        light = memory.light.measure(t_s, step_s, moment.steady.grey, moment.tint)
        if not memory.frames or step_s > HELD_S or t_s < memory.light.settled_s:
            memory.frames, memory.began_s, memory.errors = [], t_s, None
        longest_s = self._manifest.stride_s + STEP_SLACK_S
        reach_s = self._predictor.ages_s.max() + longest_s
        memory.frames = [*(each for each in memory.frames if t_s - each[0] < reach_s), (t_s, moment.steady.grey.copy())]
        scene = self._scene(t_s, moment.steady.grey)
        self.problem = UNKNOWN_VIEW if scene is None else None
        if scene is not None and step_s > longest_s and t_s - (memory.scored_s or -math.inf) > HELD_S:
            self.problem = TOO_FEW_FRAMES.format(self.name, math.ceil(1 / longest_s))
        if scene is None or self.problem or len(memory.frames) == 1:
            return self._unknown()
        block = self._predict(t_s, step_s, scene) if step_s <= longest_s else None
        warming = t_s - memory.began_s < WARMING_STRIDES * self._manifest.stride_s - 0.02
        reading = self._judge(light, block, warming=warming)
        memory.errors = None if warming else memory.errors  # What could not be known yet must not linger.
        return reading

    def explain(self, reading: Reading) -> list[ReasoningPath]:
        return []

    def observe(self, t_s: float, *, calm: bool, wait: bool) -> list[Surprise]:
        """What a baseline could learn from the moment just read. Without `wait`, SA²D adapts in the background."""
        memory = self._memory
        if self._fresh is None or memory.errors is None:
            return []
        if self.name == "sa2d" and not memory.own:
            if calm and len(memory.samples) < sa2d.SHOTS and t_s - memory.sampled_s >= SAMPLE_EVERY_S - 0.01:
                memory.samples, memory.sampled_s = [*memory.samples, self._fresh[0]], t_s
            if len(memory.samples) == sa2d.SHOTS:
                self._adapt(wait)
            return []
        return [Surprise(self.name, memory.version, memory.errors, self._fresh[1], memory.own)]

    def _predict(self, t_s: float, step_s: float, scene: int) -> Pixels:
        """Until there are enough frames, the oldest repeats, as it does in training."""
        memory = self._memory
        times_s = np.array([each for each, _ in memory.frames[:-1]])
        wanted_s = t_s - self._predictor.ages_s
        block = np.array([memory.frames[at][1] for at in (*np.abs(wanted_s[:, None] - times_s).argmin(axis=1), -1)])
        miss = self._predictor.miss(block, scene)
        before = miss.errors if memory.errors is None else memory.errors
        fresh = 1 - math.exp(-step_s / SMOOTH_S)
        memory.errors = (before + fresh * (miss.errors - before)).astype(np.float32)
        memory.box_xyxy, memory.scored_s = miss.box_xyxy, t_s
        return block

    def _judge(self, light: Light, block: Pixels | None, *, warming: bool) -> Reading:
        errors, levels = self._memory.errors, self._levels(light)
        if levels is None and not self._learning:
            levels = np.array(self._manifest.levels, np.float32)
        logits = None if errors is None or levels is None else SLOPE * (errors - levels)
        if block is not None and not warming:
            self._fresh = block, -math.inf if logits is None else float(logits[: None if self._forewarns else 1].max())
        if logits is None:
            return self._unknown()
        logits = logits.clip(min=CALM_LOGIT + CALM_SLOPE * (logits - CALM_LOGIT))
        now, *later = map(to_score, (np.minimum(logits, WARMING_LOGIT) if warming else logits).tolist())
        score = max([now, *later]) if self._forewarns else now
        return Reading(
            score,
            UNUSUAL,
            QUIET_ALARM * (score < 0.5),  # Once something is unusual the encoder looks more often, to name it.
            box_xyxy=self._memory.box_xyxy,
            reason=REASON if score == now else FORECAST,
            cue=self.name,
            anticipation=later,
        )

    def _unknown(self) -> Reading:
        return Reading(0.0, UNUSUAL, QUIET_ALARM, anticipation=[math.nan] * len(self.horizons), known=False)

    def _scene(self, t_s: float, grey: Pixels) -> int | None:
        """A view stays recognised while something passes close to the lens."""
        memory = self._memory
        if not isinstance(self._predictor, BothWays):
            return 0
        if memory.asked_s is None or t_s - memory.asked_s >= RECOGNISE_EVERY_S:
            memory.asked_s = t_s
            if (scene := self._predictor.scene_of(grey)) is not None:
                memory.scene, memory.recognised_s = scene, t_s
        return memory.scene if t_s - memory.recognised_s < RECOGNISED_FOR_S else None

    def _adapt(self, wait: bool) -> None:
        memory, file = self._memory, self._predictor.file
        samples = memory.samples

        def work() -> dict[str, Floats]:
            from models.training import meta  # PyTorch loads only where a camera adapts.

            return meta.adapt(file.weights, samples, file.manifest.paper)

        adapting: Future[dict[str, Floats]] = memory.adapting or _tutor().submit(work)
        memory.adapting = adapting
        if wait or adapting.done():
            memory.own, memory.samples, memory.adapting, memory.errors = adapting.result(), [], None, None
            self._predictor = NextFrame(file, memory.own)


@cache
def _tutor() -> ThreadPoolExecutor:
    """Cameras adapt one at a time."""
    return ThreadPoolExecutor(1)
