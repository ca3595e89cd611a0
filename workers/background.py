"""Runs heavy work on processor time that nothing else wants.

Only a thread does so, and not its whole process: a transaction that was starved would hold up alerts with its locks.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import psutil

from app.settings import processors

LOOK_S, MOST_THREADS = 0.15, 8


def run[Result](work: Callable[[], Result]) -> Result:
    """PyTorch's threads wait for one another, so one that found no free core would stop them all."""
    busy = psutil.cpu_percent(LOOK_S, percpu=True)
    spare = max(1, round(sum(100 - busy[each] for each in processors() if each < len(busy)) / 100))

    def on_spare_cores() -> Result:
        from models import device

        device.use_threads(min(spare, MOST_THREADS))
        return work()

    return _thread().submit(on_spare_cores).result()


@cache
def _thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, initializer=_give_way)


def _give_way() -> None:
    """On Linux this applies to the thread, and to those that it starts."""
    os.nice(19)
    with suppress(AttributeError, PermissionError):  # A nice value alone would still delay others' wake-ups.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
