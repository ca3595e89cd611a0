"""Which processes serve which queues."""

from collections.abc import Sequence

from oddsight.supervisor import Part, own_part

QUEUES = ("cameras", "videos", "clips", "describe", "train", "interactive")


def worker_parts(queues: Sequence[str]) -> list[Part]:
    """Each queue needs its own kind of pool, so each is a process."""
    names = [*queues, *["beat"] * ("interactive" in queues)]  # Beat feeds that queue.
    return [own_part(name if name == "beat" else f"the {name} worker", "part", name, quiet=True) for name in names]
