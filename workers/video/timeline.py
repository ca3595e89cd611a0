"""Turns whatever a stream calls time into seconds that always rise: from zero, or on the Unix clock."""

from dataclasses import dataclass

RESET_BACK_S = 0.5  # A clock that steps back further has been reset, and is not merely untidy.
RESET_AHEAD_S = 12 * 3600.0  # A recorder pauses for hours; beyond this its clock was set.
MOST_BEHIND_S = 1.5
LEAST_STEP_S, MOST_STUCK = 0.001, 3
SLEW, MOST_OFF_S, LATE_FOR_S = 0.02, 1.5, 3.0


@dataclass(slots=True)
class Timeline:
    t_s: float | None = None
    stamp_s: float | None = None
    offset_s: float = 0.0
    stuck: int = 0  # Frames in a row whose stamps have not advanced.

    def place(self, stamp_s: float | None, step_s: float) -> float:
        """The time of the next frame. `step_s` is the usual time between frames."""
        expected_s = 0.0 if self.t_s is None else self.t_s + step_s
        if stamp_s is None:
            t_s = expected_s
        elif self.t_s is None or self.stamp_s is None or self._was_reset(stamp_s, self.stamp_s, self.t_s):
            t_s, self.offset_s = expected_s, expected_s - stamp_s
        elif stamp_s + self.offset_s >= self.t_s + LEAST_STEP_S:
            t_s, self.stuck = stamp_s + self.offset_s, 0
        else:  # Time stays as near to the stamps as it can while it rises, unless they have stopped for good.
            self.stuck += 1
            stopped = self.stuck > MOST_STUCK and stamp_s == self.stamp_s
            t_s = expected_s if stopped else self.t_s + LEAST_STEP_S
        self.t_s = t_s
        if stamp_s is not None:
            self.stamp_s = stamp_s
        return t_s

    def _was_reset(self, stamp_s: float, last_stamp_s: float, last_t_s: float) -> bool:
        jumped = not -RESET_BACK_S <= stamp_s - last_stamp_s <= RESET_AHEAD_S
        return jumped or last_t_s - (stamp_s + self.offset_s) > MOST_BEHIND_S


@dataclass(slots=True)
class WallClock:
    """Puts a live stream's frames on the Unix clock.

    They keep the camera's own spacing, which network jitter would spoil, and drift gently towards when they arrive.
    """

    t_s: float | None = None
    stream_s: float | None = None
    late_since_s: float | None = None

    def place(self, stream_s: float | None, step_s: float, arrived_s: float) -> float:
        """`stream_s` is None for a stream with no clock."""
        t_s = arrived_s
        if stream_s is not None and self.stream_s is not None and self.t_s is not None:
            passed_s = stream_s - self.stream_s
            late_s = arrived_s - (self.t_s + passed_s)
            self.late_since_s = (self.late_since_s or arrived_s) if late_s > MOST_OFF_S else None
            if late_s < -MOST_OFF_S:  # Its clock leapt ahead, or it sends what it had stored.
                t_s = max(arrived_s, self.t_s + min(passed_s, step_s) * (1 - SLEW))
            elif arrived_s - (self.late_since_s or arrived_s) < LATE_FOR_S:  # A stall is soon made up.
                t_s = self.t_s + passed_s + min(max(late_s, -SLEW * passed_s), SLEW / 2 * passed_s)
        self.t_s, self.stream_s = max(t_s, (self.t_s or 0) + LEAST_STEP_S), stream_s
        return self.t_s
