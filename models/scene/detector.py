"""The `scene` detector: is this unusual for this camera, and where? docs/scene.md explains each cue."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from num2words import num2words

from models.arrays import Box, Floats, Pixels
from models.detector import TAMPERING, UNUSUAL, Moment, Reading, ReasoningPath, to_score
from models.scene import tampering, tracks
from models.scene.baseline import Baseline
from models.scene.light import Light, LightMeter
from models.scene.normal import CUES, Normal, Observation
from models.scene.traffic import CALM, Smoother, departures
from models.steadying import LONGEST_STEP_S

FORMULA = 2  # Rises with any change to how scores are computed, or to `SceneMemory`.
TAMPERED_LOGIT, QUIET_LOGIT = 4.0, -10.0
SCENERY_AFTER_S, SCENERY_EVERY_S, MOST_SCENERY = 60.0, 10.0, 30
BACKGROUND_EVERY_S, LONGEST_LESSON_STEP_S = 5.0, 2.0
BOX_SHARE = 0.6
REASONS = {
    "direction": "moving in a direction that is rare here",
    "place": "moving where nothing usually does",
    "appearance": "looking unlike anything that this camera usually sees",
}


@dataclass(slots=True)
class SceneMemory:
    tracker: tracks.Tracker = field(default_factory=tracks.Tracker)
    light: LightMeter = field(default_factory=LightMeter)
    outlook: tampering.Outlook = field(default_factory=tampering.Outlook)
    smoother: Smoother = field(default_factory=Smoother)
    # Recent looks, each with the time from which it counts as scenery: a parked van is news for a minute.
    scenery: list[tuple[float, Floats]] = field(default_factory=list)
    relit: bool = False
    strangeness: float = 0.0
    boxes: dict[str, Box] = field(default_factory=dict)
    background_s: float | None = None


class SceneDetector:
    name = "scene"

    def __init__(self, baseline: Baseline, memory: SceneMemory, view: str, hidden: Pixels | None) -> None:
        """`hidden` is nonzero where zones and masks hide the picture, and `view` names them."""
        self.baseline, self._memory, self._view, self._hidden = baseline, memory, view, hidden
        self._latest: tuple[float, Light, tracks.Movement] | None = None

    def lowering(self) -> dict[str, float]:
        normal = self.baseline.normal(self._memory.light.light or "colour")
        return normal.lowering if normal else {}

    def read(self, moment: Moment) -> Reading:
        memory, t_s, step_s = self._memory, moment.t_s, moment.steady.step_s
        light = memory.light.measure(t_s, step_s, moment.steady.grey, moment.tint)
        learnt = [each for normal in self.baseline.normals.values() for each in normal.backgrounds]
        picture = tampering.shrink(moment.steady.grey, self._hidden)
        memory.outlook.watch(t_s, step_s, picture, light, learnt, self.baseline.normals)

        upset = memory.outlook.lost_since_s is not None or t_s < memory.light.settled_s
        if upset:
            memory.tracker, memory.strangeness, memory.relit = tracks.Tracker(), 0.0, True
        movement = tracks.still() if upset else memory.tracker.follow(t_s, moment.steady)
        self._latest = None if upset else (min(step_s, LONGEST_LESSON_STEP_S), light, movement)
        if memory.outlook.tampered(t_s):
            memory.smoother = Smoother()
            reason = "the camera has lost its usual view: it is covered, blinded or turned away"
            return Reading(to_score(TAMPERED_LOGIT), TAMPERING, QUIET_LOGIT, reason=reason)
        if (normal := self.baseline.normal(light)) is None:
            return Reading(0.0, UNUSUAL, QUIET_LOGIT)
        if moment.look is not None and not upset:
            comparable = (
                normal is self.baseline.normals.get(light) and normal.looks and self.baseline.view == self._view
            )
            memory.strangeness = self._strangeness(t_s, moment.look.blend, normal) if comparable else 0.0
        return self._judge(normal, movement, min(step_s, LONGEST_STEP_S), moment)

    def explain(self, reading: Reading) -> list[ReasoningPath]:
        return []

    def observe(self, moment: Moment, evidence: dict[str, float], correction: float) -> list[Observation]:
        """What could be learnt from the moment just read. Nothing, while the view is lost or the light changes."""
        if self._latest is None:
            return []
        memory, background = self._memory, None
        if memory.background_s is None or moment.t_s - memory.background_s >= BACKGROUND_EVERY_S:
            memory.background_s, background = moment.t_s, memory.outlook.background
        look = None if moment.look is None else moment.look.blend
        return [Observation(moment.t_s, *self._latest, evidence, look, background, correction)]

    def _judge(self, normal: Normal, movement: tracks.Movement, step_s: float, moment: Moment) -> Reading:
        memory, by_cell = self._memory, normal.traffic.by_cell(movement)
        found, calm_share = departures(by_cell), float(normal.traffic.calm_share(by_cell, movement))
        smooth = memory.smoother.step(found.tolist(), calm_share, step_s)
        for index in np.flatnonzero((found > CALM) & (found >= np.array(smooth) - 1e-6)):
            memory.boxes[CUES[index]] = _box_around_worst(by_cell[index] - CALM[index])
        logits = normal.logits(np.array([*smooth, memory.strangeness]))
        cue, logit = CUES[logits.argmax()], float(logits.max())
        logit -= normal.reassurance(logit, memory.strangeness)
        box = moment.focus() if cue == "appearance" else memory.boxes.get(cue)
        # Once something is unusual the encoder looks more often, so that a mission may name it.
        alarm = 0.0 if logit > 0 else QUIET_LOGIT
        return Reading(to_score(logit), UNUSUAL, alarm, box_xyxy=box, reason=_reason(cue, smooth[0]), cue=cue)

    def _strangeness(self, t_s: float, look: Floats, normal: Normal) -> float:
        memory = self._memory
        if memory.relit or not memory.scenery or t_s + SCENERY_AFTER_S - memory.scenery[-1][0] >= SCENERY_EVERY_S:
            memory.scenery = [*memory.scenery, (t_s + SCENERY_AFTER_S * (not memory.relit), look)][-MOST_SCENERY:]
        memory.relit = False
        scenery = [float(each @ look) for from_s, each in memory.scenery if from_s <= t_s]
        return 1 - max([float((normal.look_vectors @ look).max()), *scenery])


def _box_around_worst(excess: Floats) -> Box:
    grid = excess.reshape(tracks.ROWS, tracks.COLUMNS)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((grid >= BOX_SHARE * grid.max()).astype(np.uint8))
    left, top, width, height = boxes[int(parts.flat[grid.argmax()]), :4]
    corners = np.array([left - 0.5, top - 0.5, left + width + 0.5, top + height + 0.5])
    x0, y0, x1, y1 = np.clip(corners / np.tile([tracks.COLUMNS, tracks.ROWS], 2), 0, 1).tolist()
    return x0, y0, x1, y1


def _reason(cue: str, log_speed_ratio: float) -> str:
    if cue != "speed":
        return REASONS[cue]
    ratio = math.exp(log_speed_ratio)
    if ratio < 1.05:
        return "moving no faster than usual here"
    if ratio < 1.85:
        return f"moving {max(round(ratio - 1, 1), 0.1):.0%} faster than usual here"
    return f"moving {'twice' if ratio < 2.5 else f'{num2words(round(ratio))} times'} as fast as usual here"
