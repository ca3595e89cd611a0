"""Runs heavy work on processor time that nothing else wants.

Only a thread does so, and not its whole process: a transaction that was starved would hold up alerts with its locks.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from workers.spare import OVER_S, Spare

MOST_THREADS = 8


def run[Result](work: Callable[[], Result]) -> Result:
    """PyTorch's threads wait for one another, so one that found no free core would stop them all."""
    spare = Spare()
    time.sleep(OVER_S)
    threads = min(max(spare.cores(), 1), MOST_THREADS)

    def on_spare_cores() -> Result:
        from models import device

        device.use_threads(threads)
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
