"""How much of the processor the other processes leave."""

import time

import psutil

from app.settings import cores, processors

OVER_S = 0.15  # The system counts in hundredths of a second.


class Spare:
    def __init__(self) -> None:
        self._at, self._unused_s, self._cores = time.monotonic(), _unused_by_others_s(), 0

    def cores(self) -> int:
        """Those that lately were idle or worked for this process."""
        if (passed_s := time.monotonic() - self._at) >= OVER_S:
            unused_s = _unused_by_others_s()
            self._cores = min(round((unused_s - self._unused_s) / passed_s), cores())
            self._at, self._unused_s = self._at + passed_s, unused_s
        return self._cores


def _unused_by_others_s() -> float:
    times = psutil.cpu_times(percpu=True)
    return sum(times[each].idle for each in processors() if each < len(times)) + time.process_time()
