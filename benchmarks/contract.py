"""Schemathesis on every route: `python -m benchmarks.contract [EXAMPLES]`."""

import sys
import tempfile
from pathlib import Path

from tests.support import contract, videos
from tests.support.service import Service


def main(examples):
    with tempfile.TemporaryDirectory() as name, Service(folder := Path(name)) as service:
        ids = contract.some_rows(service, videos.write(folder / "video.mp4", videos.scene(4)))
        found, sent = contract.faults(service, examples, ids)
    print(
        *(f"{route}: {fault}" for route, fault in found.items()),
        f"{sent} requests, {len(found)} routes at fault",
        sep="\n",
    )
    sys.exit(bool(found))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 25)
