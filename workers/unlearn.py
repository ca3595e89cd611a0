"""The job that takes a deleted video's looks and backgrounds out of its camera's baseline."""

import json
from uuid import UUID

from app.store import jobs, records
from app.store.tables import Camera
from models.scene.baseline import Baseline
from workers import keeping
from workers.leases import Held


def unlearn(held: Held) -> None:
    with held.transaction() as db:
        camera_id, digests = json.loads(jobs.read_checkpoint(db, held.lease) or b"")
        camera = records.get(db, Camera, UUID(camera_id), lock=True)
        if camera.baseline:
            keeping.store_baseline(db, camera, Baseline.load(camera.baseline.packed).without(set(digests)))
        jobs.remove(db, "unlearn", held.lease.subject_id)
