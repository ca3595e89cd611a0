"""Datasets, trainings and evaluations."""

from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AwareDatetime, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api import incoming, media, multipart
from app.api.parameters import Body, Connected, Cursor, Database, Limit, Name, Page
from app.store import blobs, datasets, pages, records, tasks
from app.store.shapes import Shape
from app.store.tables import Dataset, Evaluation, Model, Task, Training, VideoStatus

router = APIRouter(tags=["training"])

Kind = Literal["missiongnn", "mlp", "pca_rf", "rtfm", "sa2d", "forward_backward"]
Protocol = Literal["causal", "paper"]
FORM = incoming.named_file("A ZIP of a folder with a `labels.csv`.")


class TaskOut(Shape):
    id: UUID
    created_at: AwareDatetime
    status: VideoStatus
    stage: str | None = Field(examples=["Training"])
    progress: float = Field(description="Of its stage.")
    error: str | None = Field(examples=[None])


class DatasetOut(TaskOut):
    name: str
    source: Literal["upload", "verdicts", "features"]
    rows: dict[str, dict[str, int]] | None = Field(examples=[{"train": {"normal": 102, "fighting": 62}}])


class TrainingIn(Body):
    kind: Kind = "missiongnn"
    dataset_ids: Annotated[list[UUID], Field(min_length=1, max_length=20)]
    name: Name | None = Field(None, examples=["first try"], description="The model's.")
    paper: bool = Field(False, description="Use the paper's own sizes and settings.")
    steps: int | None = Field(None, ge=1, le=1_000_000, examples=[None])
    seed: int = Field(0, ge=0, le=2**31)


class TrainingOut(TaskOut):
    kind: Kind
    dataset_ids: list[UUID]
    name: str | None
    paper: bool
    steps: int | None
    seed: int
    model_id: UUID | None = Field(description="Once it is done. The model is registered, and not active.")


class EvaluationIn(Body):
    dataset_id: UUID
    model_id: UUID | None = Field(None, examples=[None], description="Null: the untrained detectors.")
    protocol: Protocol = Field("causal", description="`paper`: per-video min-max, and smoothing with later frames.")


class EvaluationOut(TaskOut):
    dataset_id: UUID
    model_id: UUID | None
    protocol: Protocol
    report: dict[str, Any] | None = Field(description="As `oddsight eval --json` prints it.")


def _done(task: Task) -> UUID:
    if task.status != "done":
        raise HTTPException(409, f"It is {task.status}, not done.")
    return task.id


@router.post("/datasets", status_code=202, openapi_extra=incoming.documented(FORM))
async def upload_dataset(request: Request, services: Connected) -> DatasetOut:
    """Stores the dataset and checks its labels."""

    def accept(db: Session, dataset_id: UUID, received: multipart.Received) -> Dataset:
        return tasks.start(db, Dataset(id=dataset_id, name=incoming.name(received), source="upload"))

    return DatasetOut.model_validate(
        await incoming.store(request, services, services.settings.max_upload_bytes, accept)
    )


@router.post("/datasets/verdicts", status_code=202)
def export_verdicts(db: Database) -> DatasetOut:
    """Makes a dataset of the clips of all judged events. False alarms are its normal videos."""
    return DatasetOut.model_validate(datasets.of_verdicts(db))


@router.post("/datasets/{dataset_id}/features", status_code=202)
def export_features(dataset_id: UUID, db: Database) -> DatasetOut:
    """Makes another dataset, with this one's features and no pixels."""
    return DatasetOut.model_validate(datasets.as_features(db, tasks.usable(db, dataset_id)))


@router.get("/datasets/{dataset_id}/content", **media.documented("application/zip"))
def read_dataset_content(dataset_id: UUID, request: Request, services: Connected, db: Database) -> Response:
    blob = blobs.original(_done(records.get(db, Dataset, dataset_id)))
    return media.reply(request, services.blobs, blob, "application/zip", f"{dataset_id}.zip")


@router.post("/trainings", status_code=202)
def start_training(body: TrainingIn, db: Database) -> TrainingOut:
    dataset_ids = [str(tasks.usable(db, each).id) for each in dict.fromkeys(body.dataset_ids)]
    return TrainingOut.model_validate(tasks.start(db, Training(**body.model_dump() | {"dataset_ids": dataset_ids})))


@router.post("/evaluations", status_code=202)
def start_evaluation(body: EvaluationIn, db: Database) -> EvaluationOut:
    return evaluate(db, Evaluation(**body.model_dump()))


def evaluate(db: Session, evaluation: Evaluation) -> EvaluationOut:
    tasks.usable(db, evaluation.dataset_id)
    if evaluation.model_id:
        records.get(db, Model, evaluation.model_id)
    return EvaluationOut.model_validate(tasks.start(db, evaluation))


@router.get("/evaluations/{evaluation_id}/plots/{name}", **media.documented("image/png"))
def read_plot(
    evaluation_id: UUID, name: Literal["roc", "scores"], request: Request, services: Connected, db: Database
) -> Response:
    blob = blobs.plot(_done(records.get(db, Evaluation, evaluation_id)), name)
    return media.reply(request, services.blobs, blob, "image/png", f"{name}.png")


def _add_routes(table: type[Task], shape: Any) -> None:
    path, noun = f"/{table.__tablename__}", table.__name__.lower()

    @router.get(path, name=f"list_{noun}s", response_model=Page[shape])
    def list_tasks(db: Database, cursor: Cursor = None, limit: Limit = 100) -> Any:
        rows, next_cursor = pages.read(db, select(table), cursor, limit)
        return {"items": rows, "next_cursor": next_cursor}

    @router.get(f"{path}/{{task_id}}", name=f"read_{noun}", response_model=shape)
    def read_task(task_id: UUID, db: Database) -> Any:
        return records.get(db, table, task_id)

    @router.post(f"{path}/{{task_id}}/cancel", name=f"cancel_{noun}", response_model=shape)
    def cancel_task(task_id: UUID, db: Database) -> Any:
        return tasks.cancel(db, table, task_id)

    @router.delete(f"{path}/{{task_id}}", name=f"delete_{noun}", status_code=204)
    def delete_task(task_id: UUID, db: Database) -> None:
        tasks.delete(db, table, task_id)


for each in ((Dataset, DatasetOut), (Training, TrainingOut), (Evaluation, EvaluationOut)):
    _add_routes(*each)
