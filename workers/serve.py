"""The Celery side: one worker for each queue, and beat."""

import ctypes
import multiprocessing
import os
import socket
import warnings
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from celery import signals
from celery.exceptions import SecurityWarning

from app.settings import processors
from app.store import broker
from app.store.services import Services
from app.store.tables import JobKind
from workers import announcing, leases, retention, upkeep

if TYPE_CHECKING:
    from workers.loading import Loader

RUN_CHORE = "oddsight.run_chore"
CHORES = {"sweep": (upkeep.sweep, 2), "retain": (retention.retain, 20)}  # And how often, in seconds.


class _Staff(NamedTuple):
    kinds: dict[JobKind, leases.Work]
    pool: str
    size: int
    loader: Loader | None = None  # Of the models without which it is not ready.


def serve(services: Services, name: str) -> None:
    """`name` is a queue's, or `beat`."""
    celery = services.celery
    celery.set_default()
    celery.conf.update(
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        beat_scheduler="celery.beat:Scheduler",  # In memory: there is nothing to remember.
        beat_schedule={
            chore: {
                "task": RUN_CHORE,
                "args": [chore],
                "schedule": every_s,
                "options": {"queue": "interactive", "expires": 5 * every_s},
            }
            for chore, (_, every_s) in CHORES.items()
        },
    )
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps the command's own logging.
    warnings.simplefilter("ignore", SecurityWarning)  # It warns of pickle under root, and messages are JSON.
    if name == "beat":
        celery.Beat(quiet=True, redirect_stdouts=False, loglevel="WARNING").run()
        return

    stopping = multiprocessing.RawValue(ctypes.c_bool, False)  # Shared with the pool's processes.
    signals.worker_shutting_down.connect(lambda **_: setattr(stopping, "value", True), weak=False)
    staff = _staff(services, name)

    def announce(**_: object) -> None:
        announcing.start(services, name, lambda: staff.loader.models().encoder.runtime if staff.loader else "")

    (signals.worker_process_init if staff.pool == "prefork" else signals.worker_ready).connect(announce, weak=False)

    @celery.task(name=broker.RUN_JOB)  # type: ignore[untyped-decorator]
    def run_job(job_id: str) -> None:
        leases.run(services, UUID(job_id), staff.kinds, lambda: stopping.value)

    @celery.task(name=RUN_CHORE)  # type: ignore[untyped-decorator]
    def run_chore(chore: str) -> None:
        CHORES[chore][0](services)

    celery.Worker(
        hostname=f"{name}-{os.getpid()}@{socket.gethostname()}",
        queues=[name],
        pool_cls=staff.pool,
        concurrency=staff.size,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _staff(services: Services, queue: str) -> _Staff:
    """Models load only in the pool's processes, since CUDA does not survive a fork."""
    if queue == "videos":
        from workers import analyse
        from workers.loading import Loader
        from workers.spare import Spare

        os.nice(5)  # An upload can wait, and a live camera cannot.
        loader = Loader(services, services.settings.threads_per_video, Spare().cores)
        return _Staff({"analyse": analyse.work(loader)}, "prefork", services.settings.video_workers, loader)
    if queue == "cameras":
        from workers.live import watch
        from workers.loading import Loader
        from workers.turns import Turns

        loader, turns = Loader(services, threads=1), Turns(processors())
        return _Staff({"watch": watch.work(loader, turns)}, "threads", services.settings.cameras_per_worker, loader)
    if queue == "train":
        from workers.lab import jobs
        from workers.loading import Loader

        os.nice(15)
        return _Staff(jobs.work(Loader(services, threads=1)), "prefork", 1)
    if queue == "clips":
        from workers import clips

        os.nice(8)  # Somebody is waiting for it, so it gets a share even of a machine that is full.
        return _Staff({"clip": clips.work()}, "prefork", 1)
    if queue == "describe":
        from workers import blur, describe, generate

        os.nice(8)

        return _Staff({"describe": describe.work(), "generate": generate.work(), "blur": blur.work()}, "prefork", 1)
    from workers import deliver, embed, errands, replay, unlearn, validate
    from workers.live import probe

    return _Staff(
        {
            "deliver": deliver.work(),
            "probe": leases.Work(probe.probe),
            "validate": leases.Work(validate.validate),
            "embed": errands.work(embed.Reader().answer),
            "replay": errands.work(replay.answer),
            "unlearn": leases.Work(unlearn.unlearn),
            "purge": leases.Work(upkeep.purge),
        },
        "threads",
        24,
    )
