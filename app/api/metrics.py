"""`GET /metrics`, for Prometheus. All but the request times come from the database, so any one API tells of all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.api.access import needs
from app.api.parameters import Database
from app.store import cameras, jobs, workers
from app.store.tables import Camera, CameraStatus, Delivery, DeliveryStatus, StageTime, Usage

router = APIRouter(tags=["health"])


@router.get("/metrics", dependencies=[needs("viewer")], response_class=PlainTextResponse)
def read_metrics(request: Request, db: Database) -> Response:
    text = generate_latest(_Stored(db)) + generate_latest(request.app.state.request_times)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Stored:
    db: Session

    def collect(self) -> Iterator[Metric]:
        db, queues = self.db, {queue: jobs.backlog(self.db, queue) for queue in sorted(set(jobs.QUEUES.values()))}
        yield _gauge("queue_depth", "Jobs that nobody holds.", ["queue"], ((q, each[0]) for q, each in queues.items()))
        yield _gauge("queue_age_seconds", "The longest wait.", ["queue"], ((q, each[1]) for q, each in queues.items()))
        yield _gauge("workers", "Ready processes.", ["queue"], ((q, len(workers.runtimes(db, q))) for q in queues))

        seen = [(str(each.id), each.name, cameras.condition(each)) for each in db.scalars(select(Camera))]
        states = ((*who, state, state == now["status"]) for *who, now in seen for state in get_args(CameraStatus))
        yield _gauge("camera_state", "1 for the state that it is in.", ["camera_id", "camera", "state"], states)
        lags = ((*who, now["lag_s"]) for *who, now in seen if now["lag_s"] is not None)
        yield _gauge("camera_lag_seconds", "The age of its last analysed frame.", ["camera_id", "camera"], lags)

        stages = db.scalars(select(StageTime)).all()
        yield _counter("stage_seconds", "Time in each stage.", ["stage"], ((s.stage, s.seconds) for s in stages))
        yield _counter("stage_runs", "Runs of each stage.", ["stage"], ((s.stage, s.runs) for s in stages))
        tokens = db.execute(select(func.sum(Usage.prompt_tokens), func.sum(Usage.completion_tokens))).one()
        yield _counter("tokens", "The describer's.", ["kind"], zip(("prompt", "completion"), tokens, strict=True))
        counts = dict(db.execute(select(Delivery.status, func.count()).group_by(Delivery.status)).all())
        deliveries = ((status, counts.get(status)) for status in get_args(DeliveryStatus))
        yield _gauge("deliveries", "Webhook deliveries of the last seven days.", ["status"], deliveries)


def _family(kind: Any, name: str, about: str, labels: list[str], rows: Iterable[Sequence[Any]]) -> Any:
    """Each row is its labels' values, and then a number."""
    family = kind(f"oddsight_{name}", about, labels=labels)
    for *values, number in rows:
        family.add_metric(values, float(number or 0))
    return family


_gauge, _counter = partial(_family, GaugeMetricFamily), partial(_family, CounterMetricFamily)
