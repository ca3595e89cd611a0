"""One unbroken connection to a camera: its pipeline, and what that leaves in the database."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from app.store import blobs, cameras, events, registry, scores, suppressions
from app.store.series import Gap
from app.store.tables import Camera
from models.gate import FIRST_URGENCY, NEAR, Gate
from models.missions.detector import MissionMemory
from workers import keeping, recording
from workers.leases import Held
from workers.live.lessons import Lessons
from workers.live.shelf import Shelf
from workers.loading import Loader
from workers.pipeline import Memory, Options, Pipeline
from workers.turns import Turns
from workers.video import clip
from workers.video.frame import Frame
from workers.video.stream import Stream

STORE_EVERY_S, RATE_OVER_S, SNAPSHOT_SIDE = 5.0, 5.0, 640
CALM_LAG_S, NEAR_EVENT_LAG_S, FAR_BEHIND_S = 0.05, 0.35, 1.1
URGENCY_PER_LAG_S = 4.0


@dataclass(frozen=True, slots=True)
class _Setup:
    """All that an operator, or another job, can change while the camera is watched."""

    in_use: registry.InUse
    detectors: tuple[list[str] | None, list[str] | None]  # missions, predictors
    view: tuple[list[Any], list[Any], int]  # zones, masks, resets
    sensitivity: tuple[float | None, float]
    features_only: bool
    baseline_id: UUID | None
    false_alarm_ids: list[UUID]

    @classmethod
    def of(cls, db: Session, camera: Camera) -> _Setup:
        return cls(
            registry.in_use(db),
            (camera.missions, camera.predictors),
            (camera.zones, camera.masks, camera.resets),
            (camera.threshold, camera.false_alarms_per_day),
            camera.features_only,
            camera.baseline.id if camera.baseline else None,
            list(suppressions.applied(db, camera.id)),
        )


class Shift:
    def __init__(
        self,
        held: Held,
        loader: Loader,
        turns: Turns,
        db: Session,
        camera: Camera,
        stream: Stream,
        in_use: registry.InUse,
    ) -> None:
        self._services, self._loader, self._turns, self._stream = held.services, loader, turns, stream
        self._setup, self._models = replace(_Setup.of(db, camera), in_use=in_use), loader.models(in_use)
        self._baseline = keeping.baseline(db, self._setup.baseline_id, self._models)
        self._pipeline, self._lessons = self._build(db, camera, Memory()), Lessons(self._services.settings.learning_s)
        self._gap_from_s, self._step_s = camera.scored_until_s, 0.0
        self._told: list[tuple[UUID, str]] | None = None
        self._clips: dict[UUID, tuple[float, float]] = {}  # Spans that are still being recorded.
        self._analysed_s = stream.arrived_s
        self._stored_at = self._counted_at = time.monotonic()
        self._analysed, self._shelf = 0, Shelf(held.services, camera.id)
        self._latest: Frame | None = None

    def feed(self, frame: Frame) -> None:
        """Behind its stream, it looks less often and analyses fewer frames, the more so when far from an event."""
        memory, lag_s, self._step_s = self._pipeline.memory, self._stream.lag_s, frame.step_s
        bearable_s = NEAR_EVENT_LAG_S if memory.alarm > NEAR[0] else CALM_LAG_S
        skipped = 3 if lag_s > FAR_BEHIND_S else int(lag_s > bearable_s)
        before = memory.moment
        least_urgency = min(1 + max(lag_s - CALM_LAG_S, 0) * URGENCY_PER_LAG_S, FIRST_URGENCY)
        self._pipeline.feed(frame, skip_moments=skipped, least_urgency=least_urgency, arrived_s=self._stream.arrived_s)
        if memory.moment != before:
            self._analysed, self._analysed_s, self._latest = self._analysed + 1, self._stream.arrived_s, frame

    def pulse(self) -> dict[str, Any]:
        """The camera's columns that say how it is keeping up."""
        now, columns = time.monotonic(), {"last_frame_at": datetime.fromtimestamp(self._analysed_s, UTC)}
        if now - self._counted_at < RATE_OVER_S:
            return columns
        rate, self._analysed, self._counted_at = self._analysed / (now - self._counted_at), 0, now
        return columns | {"analysed_fps": round(rate, 1)}

    @property
    def has_news(self) -> bool:
        """Scores wait for a few seconds. An event that starts, ends or changes its name does not, nor does a clip."""
        recorded = any(to_s <= (self._pipeline.memory.frame_s or 0) for _, to_s in self._clips.values())
        return recorded or self._open_events() != self._told or time.monotonic() - self._stored_at >= STORE_EVERY_S

    def sync(self, db: Session, camera: Camera) -> None:
        self._store(db, camera)
        self._adopt(db, camera, _Setup.of(db, camera))
        self._learn(db, camera)
        self._hand_over_clips(camera, self._pipeline.memory.frame_s or 0)
        if self._told and not camera.snoozed:
            events.wake(db, camera)
        for name, value in self.pulse().items():
            setattr(camera, name, value)
        cameras.report(db, camera, "watching" if self._baseline.ready else "learning", self._detail())

    def end(self, db: Session, camera: Camera) -> None:
        self._pipeline.finish(self._step_s)
        self._store(db, camera)
        self._adopt(db, camera, _Setup.of(db, camera))
        self._learn(db, camera, last=True)
        self._hand_over_clips(camera, float("inf"))

    def _store(self, db: Session, camera: Camera) -> None:
        pipeline, batch = self._pipeline, self._pipeline.take()
        if series := recording.series_of(pipeline, batch):
            if self._gap_from_s is not None:
                series = replace(series, gaps=[Gap(self._gap_from_s, float(series.t[0]), "offline"), *series.gaps])
            scores.append(db, camera, series)
            camera.scored_until_s, self._gap_from_s = float(series.t[-1]), None
        # An open event is stored each time, since what it looks like grows while it lasts.
        changed = list({each.id: each for each in (*pipeline.memory.open_events, *batch.events)}.values())
        for event in changed:
            if event.id in self._clips or event.id not in dict(self._told or []):
                self._clips[event.id] = clip.span(event.start_s, event.end_s, live=True)
        for event in (each for each in batch.events if each.peak.jpeg and not camera.features_only):
            self._shelf.put(name := blobs.key_frame(camera.id, event.id), event.peak.jpeg)
            self._shelf.wait(name)
        keeping.events(db, camera, pipeline, changed)
        keeping.looks(db, camera, self._models, batch.looks)
        if camera.features_only:
            self._clips.clear()
        elif self._latest:
            self._shelf.put(blobs.snapshot(camera.id), self._latest.jpeg(SNAPSHOT_SIDE))
        self._lessons.add(batch.observations, changed, pipeline.memory.frame_s or 0, self._baseline)
        self._told, self._stored_at = self._open_events(), time.monotonic()

    def _learn(self, db: Session, camera: Camera, *, last: bool = False) -> None:
        if learnt := self._lessons.teach(self._baseline, self._pipeline.view.name, last=last):
            self._baseline = learnt
            self._setup = replace(self._setup, baseline_id=keeping.store_baseline(db, camera, self._baseline))
            self._pipeline = self._build(db, camera, self._pipeline.memory)

    def _adopt(self, db: Session, camera: Camera, setup: _Setup) -> None:
        before, memory = self._setup, self._pipeline.memory
        if models := self._loader.if_ready(setup.in_use):
            self._models = models
        else:
            setup = replace(setup, in_use=before.in_use)
        self._setup = setup
        if setup == before:
            return
        if (setup.baseline_id, setup.in_use) != (before.baseline_id, before.in_use):
            self._baseline = keeping.baseline(db, setup.baseline_id, self._models)
        if setup.view != before.view:
            memory = Memory(incident=memory.incident, tampering=memory.tampering, frame_s=memory.frame_s)
            self._lessons = Lessons(self._services.settings.learning_s)
        elif (setup.detectors, setup.in_use) != (before.detectors, before.in_use):
            memory = replace(memory, mission=MissionMemory(), gate=Gate(), moment=-1, values=())
        self._pipeline = self._build(db, camera, memory)

    def _build(self, db: Session, camera: Camera, memory: Memory) -> Pipeline:
        known = self._models.mission  # A mission that has just been made may not be loaded yet.
        options = Options(
            known.defaults if camera.missions is None else [each for each in camera.missions if each in known.missions],
            camera.threshold,
            camera.masks,
            self._services.settings.path_weights,
            camera.zones,
            self._baseline,
            camera.false_alarms_per_day,
            keeping.false_alarms(db, self._setup.false_alarm_ids, self._models),
            predictors=camera.predictors,
            live=True,
            pixels=not camera.features_only,
            observe=True,
        )
        return Pipeline(self._models, options, memory, self._turns)

    def _hand_over_clips(self, camera: Camera, now_s: float) -> None:
        ring, decoder = self._stream.ring, self._stream.decoder
        for event_id, (from_s, to_s) in list(self._clips.items()):
            if decoder and to_s <= now_s:
                packed = ring.pack(from_s, decoder.codec, decoder.lens)
                self._shelf.put(blobs.excerpt(camera.id, event_id), packed, clip_of=event_id)
                del self._clips[event_id]
        # An event is known a moment after it starts.
        ring.forget_before(min([now_s - clip.BEFORE_S - 1, *(from_s for from_s, _ in self._clips.values())]))

    def _open_events(self) -> list[tuple[UUID, str]]:
        return [(each.id, each.peak.label) for each in self._pipeline.memory.open_events]

    def _detail(self) -> str | None:
        if self._baseline.ready:
            return " ".join(self._pipeline.problems) or None
        waits = " Nothing is learnt while an event is open." * bool(self._told)
        return f"It has learnt {self._baseline.seconds:.0f} s of {self._services.settings.learning_s:g}.{waits}"
