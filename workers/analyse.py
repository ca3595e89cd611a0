"""The job that analyses an upload, or learns from it. Each stretch is stored with a checkpoint, in one transaction."""

import time
from dataclasses import replace
from functools import partial
from uuid import UUID

from pydantic import BaseModel, TypeAdapter
from sqlalchemy.orm import Session

from app.store import blobs, events, jobs, records, scores, suppressions, videos
from app.store.registry import InUse
from app.store.services import Services
from app.store.tables import Camera, Video
from workers import keeping, recording
from workers.leases import Held, Work
from workers.loaded import Models
from workers.loading import Loader
from workers.pipeline import Memory, Options, Pipeline
from workers.video.decoding import Position, VideoError
from workers.video.file import open_video

STORE_EVERY_S = 1.5
MEMORY, POSITION = TypeAdapter(Memory), TypeAdapter(Position)
NO_BASELINE = "Its camera had no baseline when it was accepted, so only missions and tampering could raise events."


class Checkpoint(BaseModel):
    position: Position
    model: str
    memory: bytes
    learnt_s: float


def work(loader: Loader) -> Work:
    return Work(
        partial(_analyse, loader),
        give_up=_fail,
        when_it_dies=(
            "The decoder crashed, hung or ran out of memory on this file. Export it again, "
            "in another format if possible."
        ),
        final=(VideoError,),
        stalls_after_s=120,
    )


def _analyse(loader: Loader, held: Held) -> None:
    services = held.services
    with services.sessions() as db:
        video = records.get(db, Video, held.lease.subject_id)
    models = loader.models(InUse(video.own_missions, list(map(UUID, video.model_ids))))
    with held.transaction() as db:
        video = records.get(db, Video, video.id)
        stored = jobs.read_checkpoint(db, held.lease)
        checkpoint = Checkpoint.model_validate_json(stored) if stored else None
        pipeline = Pipeline(models, _options(db, services, models, video))
        if checkpoint and checkpoint.model == pipeline.model:
            pipeline = Pipeline(models, pipeline.options, MEMORY.validate_json(checkpoint.memory))
        else:  # After an upgrade the memory is another model's, and the new one starts afresh at the same frame.
            events.close_open(db, video, video.duration_s)
        video.status, video.model, video.runtime = "running", pipeline.model, models.encoder.runtime
        video.detectors = [detector.name for detector in pipeline.detectors]

    held.check()
    began, began_at, learnt_s = time.monotonic(), video.progress, checkpoint.learnt_s if checkpoint else 0.0
    with (
        services.blobs.open(blobs.original(video.id)) as file,
        open_video(file, checkpoint.position if checkpoint else None) as source,
    ):
        for stretch in recording.stretches(source, pipeline, STORE_EVERY_S, held.check):
            learnt_s += sum(each.step_s for each in stretch.observations)
            with held.transaction() as db:
                video = _store(db, services, models, records.get(db, Video, video.id), pipeline, stretch)
                if stretch.last:
                    video.warnings = source.warnings() + pipeline.problems + _warnings(video, pipeline, learnt_s)
                    videos.end(db, video, "done")
                    continue
                video.progress = round(min(source.progress, 0.999), 4)
                if (gained := video.progress - began_at) > 0:
                    video.eta_s = round((time.monotonic() - began) * (1 - video.progress) / gained, 1)
                memory = MEMORY.dump_json(pipeline.memory)
                reached = Checkpoint(position=stretch.reached, model=pipeline.model, memory=memory, learnt_s=learnt_s)
                jobs.save_checkpoint(db, held.lease, reached.model_dump_json().encode())


def _options(db: Session, services: Services, models: Models, video: Video) -> Options:
    options = Options(video.missions, video.threshold, video.masks, services.settings.path_weights, video.zones)
    options = replace(options, pixels=not video.features_only)
    if video.false_alarms_per_day is None:  # It never had a camera.
        return options
    judged = suppressions.applied(db, video.camera_id, at=video.created_at) if video.camera_id else []
    teaches = video.purpose == "baseline"
    return replace(
        options,
        baseline=keeping.baseline(db, video.baseline_id, models),
        false_alarms_per_day=video.false_alarms_per_day,
        false_alarms=[] if teaches else keeping.false_alarms(db, judged, models),
        predictors=video.predictors,
        observe=teaches,
    )


def _store(
    db: Session, services: Services, models: Models, video: Video, pipeline: Pipeline, stretch: recording.Stretch
) -> Video:
    if video.purpose == "analyse":
        for event in (each for each in stretch.events if each.peak.jpeg):
            services.blobs.write(blobs.key_frame(video.id, event.id), event.peak.jpeg)
        keeping.events(db, video, pipeline, stretch.events)
        keeping.looks(db, video, models, stretch.looks)
    elif video.camera_id is None:
        raise VideoError("Its camera was deleted, so there is no baseline to add it to.")
    elif stretch.observations:
        # It adds to the baseline as that is now, which other uploads and the live camera may have changed.
        camera = records.get(db, Camera, video.camera_id, lock=True)
        known = keeping.baseline(db, camera.baseline.id if camera.baseline else None, models)
        keeping.store_baseline(db, camera, learnt := known.learn(stretch.observations, pipeline.view.name))
        video.taught = sorted(learnt.digests & (learnt.digests - known.digests).union(video.taught))
    if stretch.series:
        scores.append(db, video, stretch.series, POSITION.dump_json(stretch.reached))
        video.frames += len(stretch.series.rows)
    if video.width is None and stretch.size_wh:
        video.width, video.height = stretch.size_wh
    video.duration_s = stretch.duration_s
    return video


def _warnings(video: Video, pipeline: Pipeline, learnt_s: float) -> list[str]:
    if video.purpose == "baseline":
        return recording.unlearnt(learnt_s, video.duration_s or 0)
    return [NO_BASELINE] if pipeline.options.baseline and not pipeline.options.baseline.ready else []


def _fail(db: Session, video_id: UUID, cause: str) -> None:
    videos.end(db, records.get(db, Video, video_id), "failed", cause)
