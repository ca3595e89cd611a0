"""The job behind a connection test: one snapshot, or the cause of failure."""

import base64
import time
from typing import Any

from app.store import jobs, records
from app.store.tables import Probe
from workers.leases import Held
from workers.live import dialling
from workers.video.stream import Endpoint, Stream, StreamError

PICTURE_WITHIN_S = 20


def probe(held: Held) -> None:
    with held.services.sessions() as db:
        asked = records.get(db, Probe, held.lease.subject_id)
    try:
        result = _snapshot(held, dialling.endpoint(asked, held.services.vault))
    except StreamError as error:
        result = {"ok": False, "error": str(error)}
    with held.transaction() as db:
        records.get(db, Probe, asked.id).result = result
        jobs.remove(db, "probe", asked.id)


def _snapshot(held: Held, endpoint: Endpoint) -> dict[str, Any]:
    deadline = time.monotonic() + PICTURE_WITHIN_S

    def idle() -> None:
        held.check()
        if time.monotonic() > deadline:
            raise StreamError(f"The camera is connected, but sent no whole picture within {PICTURE_WITHIN_S} s.")

    with Stream(endpoint) as stream:
        frame = next(each for each in stream.frames(idle) if not each.damaged)
        width, height = frame.size_wh
        snapshot = f"data:image/jpeg;base64,{base64.b64encode(frame.jpeg()).decode()}"
        return {"ok": True, "width": width, "height": height, "snapshot": snapshot}
