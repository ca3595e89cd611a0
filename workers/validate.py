"""The job that checks whether a stored model could be activated."""

from typing import Any

import numpy as np

from app.store import blobs, jobs, records
from app.store.services import Services
from app.store.tables import Model
from models import model_files
from models.container import ModelError
from models.encoder.cache import EncoderCache
from models.errors import OddsightError
from models.heads.steps import Steps
from models.missions import mission
from models.missions.detector import MissionModel
from models.predictive import predictors
from models.predictive.file import PredictorFile
from workers.leases import Held


def validate(held: Held) -> None:
    try:
        found = check(held.services, held.services.blobs.read(blobs.original(held.lease.subject_id)))
    except FileNotFoundError:
        found = {"problem": "Its file is no longer in storage."}
    with held.transaction() as db:
        row = records.get(db, Model, held.lease.subject_id, lock=True)
        for name, value in found.items():
            setattr(row, name, value)
        jobs.remove(db, "validate", row.id)


def check(services: Services, content: bytes) -> dict[str, Any]:
    """The registry's columns for this file."""
    found: dict[str, Any] = {"problem": None}
    try:
        file = model_files.load(content)
        found |= {"version": file.version, "manifest": file.manifest.model_dump()}
        if isinstance(file, PredictorFile):
            predictors.load(file)
            return found
        encoder = EncoderCache(services.settings.encoder, services.settings.cache_dir)
        head = MissionModel(mission.bundled(), encoder).bind(file)
        trial = head.logits_of(Steps.of_features(np.eye(2, file.manifest.width, dtype=np.float32)))
        if not all(np.isfinite(each).all() for each in trial.values()):
            raise ModelError("This model is corrupt: its scores are not numbers.")
    except OddsightError as error:
        found["problem"] = str(error)
    except ValueError, IndexError:
        found["problem"] = "This model is corrupt: it cannot score a frame."
    return found
