"""Which processes serve which queues."""

from collections.abc import Sequence

from oddsight.supervisor import Part, own_part

QUEUES = ("cameras", "videos", "describe", "train", "interactive")
# Beat feeds the interactive queue. Clips are low-priority work too, but must not queue behind descriptions.
COMPANIONS = {"interactive": "beat", "describe": "clips"}


def worker_parts(queues: Sequence[str]) -> list[Part]:
    """Each queue needs its own kind of pool, so each is a process."""
    names = [*queues, *(COMPANIONS[each] for each in queues if each in COMPANIONS)]
    return [own_part(name if name == "beat" else f"the {name} worker", "part", name, quiet=True) for name in names]
