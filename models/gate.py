"""Decides which moments are worth the encoder, which costs as much as fifty others."""

from dataclasses import dataclass

import cv2

from models.arrays import Pixels
from models.motion import Motion

CHANGED_LEVELS, CHANGED_SHARE = 12, 0.004
STILL_S, CALM_S, ALERT_S, RISING_S = 5.0, 3.0, 1.0, 0.6
NEAR = (-2.0, 1.0)  # Alarms between which another look could change the answer.
JUMP, FIRST_URGENCY = 1.0, 4.0
STIR, STIRRED_URGENCY, USUAL_OVER_S = 0.5, 2.5, 30.0  # A camera nearer to an event than it usually is goes first.
SURGE, LEAST_SURGE = 1.5, 0.02


@dataclass(slots=True)
class Gate:
    look_s: float = 0.0
    looks: int = 0
    thumbnail: Pixels | None = None
    jolt: float = 0.0
    spread: float = 0.0
    alarm: float = 0.0  # Just before the last look.
    usual_alarm: float = -2.0

    def urgency(self, t_s: float, motion: Motion, alarm: float) -> float:
        """Zero while no look is due; otherwise from one up, as it becomes overdue. `alarm` is the last moment's."""
        waited_s = t_s - self.look_s + 0.02  # Timestamps are not exact.
        if self.thumbnail is None:
            return FIRST_URGENCY
        pause_s = self._pause_s(motion, alarm)
        if waited_s < pause_s:
            return 0.0
        changed = (cv2.absdiff(motion.thumbnail, self.thumbnail) > CHANGED_LEVELS).mean() > CHANGED_SHARE
        stirred = STIRRED_URGENCY if alarm > self.usual_alarm + STIR and pause_s < CALM_S else 1
        return stirred * waited_s / pause_s if changed else waited_s / STILL_S * (waited_s >= STILL_S)

    def looked(self, t_s: float, motion: Motion, alarm: float) -> None:
        self.usual_alarm += (alarm - self.usual_alarm) * min((t_s - self.look_s) / USUAL_OVER_S, 1) * (self.looks > 0)
        self.look_s, self.looks, self.thumbnail = t_s, self.looks + 1, motion.thumbnail
        self.jolt, self.spread, self.alarm = motion.jolt, motion.spread, alarm

    def _pause_s(self, motion: Motion, alarm: float) -> float:
        if self.looks == 1:  # The first look came before any motion was known.
            return ALERT_S
        if alarm >= NEAR[1]:
            return CALM_S
        if alarm > self.alarm + JUMP:
            return RISING_S
        surging = max(motion.jolt - SURGE * self.jolt, motion.spread - SURGE * self.spread) > LEAST_SURGE
        return ALERT_S if alarm > NEAR[0] or surging else CALM_S
