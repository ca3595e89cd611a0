"""The tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, date, datetime
from typing import Any, ClassVar, Literal, cast, get_args
from uuid import UUID, uuid4

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    UniqueConstraint,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import BIT, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column, relationship

Role = Literal["viewer", "operator", "admin"]
VideoStatus = Literal["queued", "running", "done", "failed", "cancelled"]
Verdict = Literal["incident", "false_alarm"]
Readiness = Literal["pending", "ready", "failed", "skipped"]
JobKind = Literal[
    "analyse",
    "watch",
    "describe",
    "clip",
    "deliver",
    "probe",
    "embed",
    "replay",
    "blur",
    "unlearn",
    "purge",
    "generate",
    "validate",
    "dataset",
    "train",
    "evaluate",
]
Trainable = Literal["mission", "sa2d", "forward_backward"]  # Each of these detectors has one active model.
Purpose = Literal["analyse", "baseline"]
CameraStatus = Literal["idle", "connecting", "learning", "watching", "offline"]
Transport = Literal["tcp", "udp"]
NoticeType = Literal["event.started", "event.updated", "event.ended", "camera.offline", "camera.online", "ping"]
DeliveryStatus = Literal["pending", "delivered", "failed"]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_index",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        float: Double,
        datetime: DateTime(timezone=True),
        list[Any]: JSONB(none_as_null=True),
        dict[str, Any]: JSONB(none_as_null=True),
        **dict.fromkeys((Role, VideoStatus, Verdict, Readiness, JobKind, Purpose, Trainable), Text),
        **dict.fromkeys((CameraStatus, Transport, NoticeType, DeliveryStatus), Text),
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(server_default=func.clock_timestamp(), sort_order=-1)


class Key(Record):
    __tablename__ = "keys"

    name: Mapped[str]
    role: Mapped[Role]
    sha256: Mapped[str] = mapped_column(unique=True)


class Mission(Record):
    __tablename__ = "missions"

    name: Mapped[str] = mapped_column(unique=True)
    bundled: Mapped[dict[str, Any] | None]
    own: Mapped[dict[str, Any] | None]
    wishes: Mapped[dict[str, Any] | None]  # What its next graph is to be built from.
    error: Mapped[str | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)

    @property
    def definition(self) -> dict[str, Any] | None:
        return self.own or self.bundled


class Model(Record):
    __tablename__ = "models"

    name: Mapped[str]
    version: Mapped[str | None]
    manifest: Mapped[dict[str, Any] | None]
    problem: Mapped[str | None]

    @property
    def detector(self) -> Trainable:
        kind = (self.manifest or {}).get("kind")
        return cast(Trainable, kind) if kind in get_args(Trainable) else "mission"


class Activation(Base):
    __tablename__ = "activations"

    id: Mapped[int] = mapped_column(primary_key=True)
    detector: Mapped[Trainable]
    model_id: Mapped[UUID | None] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"))


class Task(Record):
    __abstract__ = True
    job_kind: ClassVar[JobKind]

    status: Mapped[VideoStatus] = mapped_column(default="queued")
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]


class Dataset(Task):
    __tablename__ = "datasets"
    job_kind = "dataset"

    name: Mapped[str]
    source: Mapped[str]
    parent_id: Mapped[UUID | None]
    rows: Mapped[dict[str, Any] | None]


class DatasetEvent(Base):
    __tablename__ = "dataset_events"

    dataset_id: Mapped[UUID] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    event_id: Mapped[UUID] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), primary_key=True, index=True)


class Training(Task):
    __tablename__ = "trainings"
    job_kind = "train"

    kind: Mapped[str]
    dataset_ids: Mapped[list[Any]]
    name: Mapped[str | None]
    paper: Mapped[bool]
    steps: Mapped[int | None]
    seed: Mapped[int]
    model_id: Mapped[UUID | None]


class Evaluation(Task):
    __tablename__ = "evaluations"
    job_kind = "evaluate"

    dataset_id: Mapped[UUID]
    model_id: Mapped[UUID | None]
    compare: Mapped[bool] = mapped_column(default=False)
    against_id: Mapped[UUID | None]
    protocol: Mapped[str]
    report: Mapped[dict[str, Any] | None]


class Job(Record):
    """Work that is still to do. A job that ends is deleted; its subject keeps the outcome."""

    __tablename__ = "jobs"
    __table_args__ = (UniqueConstraint("subject_id", "kind"),)

    kind: Mapped[JobKind]
    subject_id: Mapped[UUID]
    token: Mapped[int] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)
    free_at: Mapped[datetime]  # The end of its lease, or of the wait before its next attempt.
    send_at: Mapped[datetime] = mapped_column(index=True)
    sends: Mapped[int] = mapped_column(default=0)
    last_error: Mapped[str | None]
    checkpoint: Mapped[bytes | None] = mapped_column(deferred=True)  # Or what it needs, if its subject is gone.


class Worker(Base):
    """A process that has its models loaded and is taking jobs."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str]
    runtime: Mapped[str]
    alive_until: Mapped[datetime]


class Connection:
    """How to reach a stream. Only `url` may be shown."""

    url: Mapped[str | None]
    sealed_url: Mapped[str | None]
    username: Mapped[str | None]
    sealed_password: Mapped[str | None]
    transport: Mapped[Transport] = mapped_column(default="tcp")
    verify_tls: Mapped[bool | None]


class Probe(Connection, Record):
    """A connection test, for as long as a request waits for it."""

    __tablename__ = "probes"

    result: Mapped[dict[str, Any] | None]


class Baseline(Record):
    __tablename__ = "baselines"
    __table_args__ = (Index(None, "camera_id", "current"),)

    camera_id: Mapped[UUID] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"))
    current: Mapped[bool] = mapped_column(default=True)
    ready: Mapped[bool]
    provisional: Mapped[bool]
    seconds_by_light: Mapped[dict[str, Any]]
    thresholds: Mapped[list[Any]]  # False alarms a day, the threshold, and the prior threshold.
    model: Mapped[str]  # The versions of the trained models that the thresholds are for.
    packed: Mapped[bytes] = mapped_column(deferred=True)


class Camera(Connection, Record):
    __tablename__ = "cameras"

    name: Mapped[str] = mapped_column(unique=True)
    enabled: Mapped[bool]
    scenario: Mapped[str | None]
    describe: Mapped[bool]
    features_only: Mapped[bool] = mapped_column(default=False)
    missions: Mapped[list[Any] | None]
    predictors: Mapped[list[Any] | None]
    threshold: Mapped[float | None]
    false_alarms_per_day: Mapped[float]
    zones: Mapped[list[Any]]
    masks: Mapped[list[Any]]
    snoozed_until: Mapped[datetime | None]
    revision: Mapped[int] = mapped_column(default=0)  # Rises with each change of settings, and each reset.
    resets: Mapped[int] = mapped_column(default=0)

    status: Mapped[CameraStatus]
    status_detail: Mapped[str | None]
    last_frame_at: Mapped[datetime | None]
    analysed_fps: Mapped[float | None]
    scored_until_s: Mapped[float | None]

    baseline: Mapped[Baseline | None] = relationship(
        primaryjoin="and_(Baseline.camera_id == Camera.id, Baseline.current)", viewonly=True
    )

    @property
    def snoozed(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > datetime.now(UTC)


class Video(Record):
    __tablename__ = "videos"
    __table_args__ = (Index(None, "created_at", "id"),)

    filename: Mapped[str]
    sha256: Mapped[str]
    size_bytes: Mapped[int]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str | None]
    recorded_at: Mapped[datetime | None]
    describe: Mapped[bool]
    features_only: Mapped[bool] = mapped_column(default=False)
    missions: Mapped[list[Any]]
    threshold: Mapped[float | None]
    masks: Mapped[list[Any]]
    purpose: Mapped[Purpose]
    own_missions: Mapped[dict[str, Any]]
    model_ids: Mapped[list[Any]]
    # Its camera, and that camera's settings and baseline as they were when it was accepted.
    camera_id: Mapped[UUID | None] = mapped_column(ForeignKey("cameras.id", ondelete="SET NULL"), index=True)
    baseline_id: Mapped[UUID | None] = mapped_column(ForeignKey("baselines.id", ondelete="SET NULL"), index=True)
    zones: Mapped[list[Any]] = mapped_column(default=list)
    predictors: Mapped[list[Any] | None]
    false_alarms_per_day: Mapped[float | None]

    status: Mapped[VideoStatus] = mapped_column(default="queued")
    progress: Mapped[float] = mapped_column(default=0.0)
    eta_s: Mapped[float | None]
    error: Mapped[str | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    frames: Mapped[int] = mapped_column(default=0)
    duration_s: Mapped[float | None]
    width: Mapped[int | None]
    height: Mapped[int | None]
    detectors: Mapped[list[Any]] = mapped_column(default=list)
    model: Mapped[str | None]
    runtime: Mapped[str | None]
    taught: Mapped[list[Any]] = mapped_column(default=list)  # Digests of the vectors that it added to a baseline.


Source = Video | Camera


def _source_name(video_id: Any, camera_id: Any) -> Any:
    names = select(Video.filename).where(Video.id == video_id), select(Camera.name).where(Camera.id == camera_id)
    return column_property(func.coalesce(*(each.correlate_except(Video, Camera).scalar_subquery() for each in names)))


class ScoreChunk(Base):
    __tablename__ = "score_chunks"
    __table_args__ = (Index(None, "video_id", "grain_s", "last_s"), Index(None, "camera_id", "grain_s", "last_s"))

    id: Mapped[int] = mapped_column(primary_key=True)
    video_id: Mapped[UUID | None] = mapped_column(ForeignKey("videos.id", ondelete="CASCADE"))
    camera_id: Mapped[UUID | None] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"))
    grain_s: Mapped[int]  # 0: every frame. Else only the peak of so many seconds.
    first_s: Mapped[float]
    last_s: Mapped[float]
    frames: Mapped[int]
    model: Mapped[str]
    threshold: Mapped[float]
    classes: Mapped[list[Any]]
    detectors: Mapped[list[Any]]
    horizons: Mapped[list[Any]]
    gaps: Mapped[list[Any]]
    packed: Mapped[bytes]
    bookmark: Mapped[bytes | None]  # Lets a decoder carry on just after this chunk.


class Event(Record):
    __tablename__ = "events"
    __table_args__ = (
        Index(None, "started_at", "id"),
        Index(None, "peak_score", "id"),
        Index(None, "camera_id", "started_at"),
        Index(None, "label", "started_at"),
        Index(None, "verdict", "started_at"),
        Index("events_open_index", "camera_id", postgresql_where=text("end_s IS NULL")),
    )

    video_id: Mapped[UUID | None] = mapped_column(ForeignKey("videos.id", ondelete="CASCADE"), index=True)
    camera_id: Mapped[UUID | None] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"))
    revision: Mapped[int] = mapped_column(default=1)
    label: Mapped[str]
    start_s: Mapped[float]
    peak_s: Mapped[float]
    end_s: Mapped[float | None]
    started_at: Mapped[datetime]
    peak_score: Mapped[float]
    threshold: Mapped[float]
    model: Mapped[str]
    box: Mapped[list[Any] | None]
    reasoning_paths: Mapped[list[Any]]
    description: Mapped[dict[str, Any]]
    verdict: Mapped[Verdict | None]
    verdict_label: Mapped[str | None]
    reason: Mapped[str | None]
    clip: Mapped[dict[str, Any]]
    blurred: Mapped[dict[str, Any]] = mapped_column(default=lambda: {"status": "skipped"})
    clip_bytes: Mapped[int] = mapped_column(default=0)
    has_frame: Mapped[bool] = mapped_column(default=True)
    snoozed: Mapped[bool] = mapped_column(default=False)
    described_s: Mapped[float | None]  # The peak that was last sent to the describer.
    encoder: Mapped[str | None]  # The fingerprint of the encoder behind `likeness`.
    likeness: Mapped[bytes | None] = mapped_column(deferred=True)
    source_name: Mapped[str | None] = _source_name(video_id, camera_id)

    @property
    def source_id(self) -> UUID:
        return cast(UUID, self.video_id or self.camera_id)


class Moment(Base):
    """A look, for search. Rows are narrow, so that a search can read them all."""

    __tablename__ = "moments"
    __table_args__ = (Index(None, "video_id", "t_s"), Index(None, "camera_id", "at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    t_s: Mapped[float]
    at: Mapped[datetime] = mapped_column(index=True)
    video_id: Mapped[UUID | None] = mapped_column(ForeignKey("videos.id", ondelete="CASCADE"))
    camera_id: Mapped[UUID | None] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"))
    encoder: Mapped[str]
    signs: Mapped[str] = mapped_column(BIT(varying=True))
    source_name: Mapped[str | None] = _source_name(video_id, camera_id)


class MomentVector(Base):
    __tablename__ = "moment_vectors"

    id: Mapped[int] = mapped_column(ForeignKey("moments.id", ondelete="CASCADE"), primary_key=True)
    vector: Mapped[Any] = mapped_column(HALFVEC())


class Errand(Record):
    """A question that only a worker can answer, for as long as a request waits for it."""

    __tablename__ = "errands"

    asked: Mapped[dict[str, Any]]
    answer: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]


class StageTime(Base):
    __tablename__ = "stage_times"

    stage: Mapped[str] = mapped_column(primary_key=True)
    runs: Mapped[int]
    seconds: Mapped[float]


class AuditEntry(Record):
    __tablename__ = "audit"
    __table_args__ = (Index(None, "created_at", "id"),)

    actor: Mapped[str]
    actor_name: Mapped[str]
    action: Mapped[str]
    status: Mapped[int | None]
    request_id: Mapped[str | None]
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)


class Usage(Base):
    __tablename__ = "usage"

    day: Mapped[date] = mapped_column(primary_key=True)
    attempts: Mapped[int]
    prompt_tokens: Mapped[int]
    completion_tokens: Mapped[int]


class Suppression(Record):
    __tablename__ = "suppressions"

    camera_id: Mapped[UUID] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"), index=True)
    event_id: Mapped[UUID] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), unique=True)
    label: Mapped[str]
    expires_at: Mapped[datetime]


class Notice(Base):
    __tablename__ = "notices"

    id: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(server_default=func.clock_timestamp(), index=True)
    type: Mapped[NoticeType]
    live: Mapped[bool]
    camera_id: Mapped[UUID | None] = mapped_column(ForeignKey("cameras.id", ondelete="CASCADE"), index=True)
    event_id: Mapped[UUID | None] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), index=True)
    body: Mapped[dict[str, Any]]


class Webhook(Record):
    __tablename__ = "webhooks"

    url: Mapped[str]  # As it may be shown.
    sealed_url: Mapped[str]
    sealed_secret: Mapped[str]
    types: Mapped[list[Any] | None]
    uploads: Mapped[bool]


class Delivery(Record):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "created_at"),)

    webhook_id: Mapped[UUID] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    notice_id: Mapped[int] = mapped_column(ForeignKey("notices.id", ondelete="CASCADE"), index=True)
    status: Mapped[DeliveryStatus] = mapped_column(default="pending")
    attempts: Mapped[list[Any]] = mapped_column(default=list)

    notice: Mapped[Notice] = relationship(lazy="selectin")
