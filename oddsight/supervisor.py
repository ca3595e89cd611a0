"""Runs the parts of the service as child processes, restarts those that die, and leaves none behind."""

import ctypes
import logging
import os
import pwd
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from models.errors import OddsightError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_WITHIN_S = 6
MAX_RESTART_WAIT_S = 30
PR_SET_PDEATHSIG = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    command: Sequence[str | Path]
    folder: Path | None = None
    user: pwd.struct_passwd | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    stops_last: bool = False
    quiet: bool = False  # Drops its banners. Logs go to standard error, and are kept.


def own_part(name: str, *arguments: str, quiet: bool = False) -> Part:
    # -P keeps the working folder off the path, where a user's app.py or models.py would shadow ours.
    return Part(name, [sys.executable, "-P", "-m", "oddsight", *arguments], quiet=quiet)


@dataclass(slots=True)
class _Child:
    part: Part
    process: subprocess.Popen[bytes]
    started_at: float
    wait_s: float = 0.0
    restart_at: float | None = None


class _StopError(BaseException):
    pass


class Supervisor:
    """Inside its `with` block, Ctrl-C or SIGTERM ends the block quietly."""

    def __init__(self) -> None:
        self.environment = dict(os.environ)
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        def stop(*_: object) -> None:
            raise _StopError

        for each in STOP_SIGNALS:
            if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN:  # nohup means what it says.
                signal.signal(each, stop)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> bool:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        for last in (False, True):
            _stop([child for child in self._children if child.part.stops_last == last])
        return kind is _StopError

    def start(self, part: Part) -> None:
        self._children.append(_Child(part, self._spawn(part), time.monotonic()))

    def run(self, part: Part) -> None:
        """Runs a part that is meant to end."""
        self.start(part)
        status = self._children[-1].process.wait()
        self._children.pop()
        if status:
            raise OddsightError(f"Stopped, because {part.name} failed. Its reason is above.")

    def watch(self, until: Callable[[], bool] = lambda: False, give_up_after: int | None = None) -> None:
        deaths = 0
        while not until():
            for child in self._children:
                deaths += self._revive(child)
                if deaths == give_up_after:
                    raise OddsightError(f"Stopped, because {child.part.name} keeps failing. Its reason is above.")
            time.sleep(0.1)

    def _revive(self, child: _Child) -> bool:
        now = time.monotonic()
        if child.restart_at is None and (status := child.process.poll()) is not None:
            _signal_group(child, signal.SIGKILL)
            died_young = now - child.started_at < MAX_RESTART_WAIT_S
            child.wait_s = min(max(0.5, child.wait_s * 2), MAX_RESTART_WAIT_S) if died_young else 0.5
            child.restart_at = now + child.wait_s
            log.warning("%s ended with status %d, and restarts in %.1f s", child.part.name, status, child.wait_s)
            return True
        if child.restart_at is not None and now >= child.restart_at:
            child.process, child.started_at, child.restart_at = self._spawn(child.part), now, None
        return False

    def _spawn(self, part: Part) -> subprocess.Popen[bytes]:
        user: dict[str, Any] = (
            {"user": part.user.pw_uid, "group": part.user.pw_gid, "extra_groups": []} if part.user else {}
        )
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        return subprocess.Popen(
            part.command,
            cwd=part.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if part.quiet else None,
            # Ctrl-C reaches only us, and we stop the parts in order. In a session of its own, a part's nice value
            # would count for nothing where Linux shares the processor out by session.
            process_group=0,
            # Even if we are killed outright, the kernel tells the part to stop.
            preexec_fn=(lambda: prctl(PR_SET_PDEATHSIG, int(part.stop_signal))) if prctl else None,
            **user,
        )


def _stop(children: list[_Child]) -> None:
    living = [child for child in children if child.restart_at is None]
    for child in living:
        child.process.send_signal(child.part.stop_signal)
    deadline = time.monotonic() + STOP_WITHIN_S
    for child in living:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        _signal_group(child, signal.SIGKILL)
        child.process.wait()


def _signal_group(child: _Child, which: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.process.pid, which)
