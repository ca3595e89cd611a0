"""Shares a worker's processor among its cameras: half of the cores for the encoder, and half for all else."""

import heapq
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

WAIT_S = 0.25  # About two looks.
MOST_DESKS = 3


class Desks:
    """A semaphore that serves first the frame that arrived first, so that no camera falls behind the others."""

    def __init__(self, count: int) -> None:
        self._free, self._lock = count, threading.Lock()
        self._queue: list[tuple[float, int, threading.Lock]] = []

    def acquire(self, t_s: float = 0) -> None:
        with self._lock:
            self._free -= 1
            if self._free >= 0:
                return
            heapq.heappush(self._queue, (t_s, threading.get_ident(), called := threading.Lock()))
            called.acquire()
        called.acquire()

    def release(self) -> None:
        with self._lock:
            self._free += 1
            if self._queue:
                heapq.heappop(self._queue)[2].release()


class Turns:
    def __init__(self, cores: Sequence[int] = ()) -> None:
        """`cores` are the processors' numbers. With none, this is one pipeline's own, and changes nothing."""
        half = len(cores) // 2
        self._free, self._changed = max(1, half), threading.Condition()
        self._all, self._for_desks, self._for_looks = (cores, cores[half:], cores[:half]) if half else ((), (), ())
        self._next: tuple[float, int] | None = None  # The urgency and thread of the one camera that may wait.
        # A camera analyses a frame at a desk. With more threads at it than that, they would spend their time
        # passing the interpreter's lock around, and would crowd out the encoder.
        self._desk = Desks(min(self._free, MOST_DESKS))

    @contextmanager
    def desk(self, t_s: float) -> Iterator[None]:
        _run_on(self._for_desks)
        self._desk.acquire(t_s)
        try:
            yield
        finally:
            self._desk.release()
            _run_on(self._all)

    @contextmanager
    def take(self, urgency: float) -> Iterator[bool]:
        """Leaves the desk for the encoder, unless a look that is more overdue is waiting for it.

        A camera that gets no turn goes on without a look, and asks again at its next moment.
        """
        left_desk, granted = self._ask((urgency, threading.get_ident()))
        if left_desk and not granted:
            self._desk.acquire()
        try:
            _run_on(self._for_looks if granted else ())
            yield granted
        finally:
            if granted:
                with self._changed:
                    self._free += 1
                    self._changed.notify_all()
                _run_on(self._for_desks)
                self._desk.acquire()

    def _ask(self, claim: tuple[float, int]) -> tuple[bool, bool]:
        with self._changed:
            if self._next and self._next > claim:
                return False, False
            self._next = claim
            self._changed.notify_all()
            self._desk.release()
            self._changed.wait_for(lambda: self._free > 0 or self._next != claim, WAIT_S)
            if self._next != claim:
                return True, False
            self._next, granted = None, self._free > 0
            self._free -= granted
            return True, granted


def _run_on(cores: Sequence[int]) -> None:
    """Moves this thread. Left alone, Linux stacks a look and a desk on one core while a description fills the other."""
    if cores:
        with suppress(AttributeError, OSError):
            os.sched_setaffinity(0, cores)
