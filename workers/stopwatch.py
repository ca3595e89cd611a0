"""Adds up the time that this process spends in each stage."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Stopwatch:
    def __init__(self) -> None:
        self._lock, self._taken_at = threading.Lock(), 0.0
        self._spent: dict[str, tuple[int, float]] = {}

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                runs, seconds = self._spent.get(stage, (0, 0.0))
                self._spent[stage] = runs + 1, seconds + time.perf_counter() - began

    def take(self, every_s: float = 0) -> dict[str, tuple[int, float]]:
        """Each stage's runs and seconds since they were last taken, or nothing if that was just now."""
        with self._lock:
            if time.monotonic() - self._taken_at < every_s:
                return {}
            spent, self._spent, self._taken_at = self._spent, {}, time.monotonic()
            return spent


_own = _Stopwatch()
timed, take = _own.timed, _own.take
