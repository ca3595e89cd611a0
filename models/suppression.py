"""Quietens what is like an event that an operator called a false alarm, and nothing else.

A reading is like an event only if it is of the same kind, in the same place, in a picture that looks the same, and
not much stronger.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import TypeAdapter

from models.arrays import Box, Floats
from models.detector import Reading, to_logit, to_score

ALIKE, NEW_LOOK, MOST_LOOKS = 0.94, 0.98, 12
HEADROOM, QUIETENED = 1.0, 0.1
PLACE_STEP, MOST_BOXES = 0.05, 200


@dataclass(slots=True)
class Likeness:
    """What an event was like, while it was at its threshold."""

    scores: dict[str, float] = field(default_factory=dict)  # The highest, for each mission or cue.
    boxes: dict[str, list[Box]] = field(default_factory=dict)
    looks: list[Floats] = field(default_factory=list)

    def add(self, readings: Sequence[Reading], look: Floats | None, threshold: float) -> None:
        raised = [
            (kind, score, each.box_xyxy)
            for each in readings
            for kind, score in each.kinds.items()
            if score >= threshold
        ]
        for kind, score, box_xyxy in raised:
            self.scores[kind] = max(score, self.scores.get(kind, 0))
            if box_xyxy and not self._has_place(kind, box_xyxy, margin=-PLACE_STEP):
                self.boxes[kind] = [*self.boxes.get(kind, []), box_xyxy][:MOST_BOXES]
        if raised and look is not None and len(self.looks) < MOST_LOOKS and self._similarity(look) < NEW_LOOK:
            self.looks.append(look)

    def covers(self, kind: str, score: float, box_xyxy: Box | None, look: Floats) -> bool:
        return (
            kind in self.scores
            and score <= to_score(to_logit(self.scores[kind]) + HEADROOM)
            and (box_xyxy is None or self._has_place(kind, box_xyxy, margin=PLACE_STEP))
            and self._similarity(look) >= ALIKE
        )

    def dump(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def load(packed: bytes) -> Likeness:
        return _JSON.validate_json(packed)

    def _similarity(self, look: Floats) -> float:
        return float(np.max(np.array(self.looks) @ look)) if self.looks else 0.0

    def _has_place(self, kind: str, box_xyxy: Box, margin: float) -> bool:
        x, y = (box_xyxy[0] + box_xyxy[2]) / 2, (box_xyxy[1] + box_xyxy[3]) / 2
        return any(
            x0 - margin <= x <= x1 + margin and y0 - margin <= y <= y1 + margin
            for x0, y0, x1, y1 in self.boxes.get(kind, [])
        )


_JSON = TypeAdapter(Likeness)


def quieten(reading: Reading, look: Floats | None, false_alarms: Sequence[Likeness]) -> Reading:
    if look is None or not false_alarms:
        return reading
    scores = {
        kind: QUIETENED
        if score > QUIETENED and any(each.covers(kind, score, reading.box_xyxy, look) for each in false_alarms)
        else score
        for kind, score in reading.kinds.items()
    }
    top = max(scores, key=scores.__getitem__)
    if reading.classes:
        return replace(reading, score=scores[top], label=top, classes=scores)
    return replace(reading, score=scores[top])
