"""The jobs of the `train` queue: making a dataset, training, and evaluating."""

import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, cast
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from app.settings import cores
from app.store import blobs, records, registry, tasks
from app.store.errors import ConflictError, NotFoundError
from app.store.tables import Dataset, Evaluation, JobKind, Model, Task, Training
from models import model_files
from models.container import ModelError
from models.datasets import captions, labels
from models.datasets.tables import DatasetError
from models.model_files import ModelFile
from workers import validate
from workers.lab import archives, export, verdicts
from workers.lab.tracing import Bench
from workers.leases import Held, Work
from workers.loading import Loader

REPORT_EVERY_S = 0.5


class _NotYetError(Exception):
    """A dataset that it needs is still being made."""


def work(loader: Loader) -> dict[JobKind, Work]:
    def of(table: type[Task], run: Callable[[_Run, Any], None]) -> Work:
        def attempt(held: Held) -> None:
            with held.transaction() as db:
                task, in_use = records.get(db, table, held.lease.subject_id), registry.in_use(db)
            try:
                untrained = registry.InUse(in_use.own_missions, [])
                with _scratch(held) as folder, _Run(held, table, loader, untrained, folder) as running:
                    run(running, task)
            except _NotYetError:
                held.release(2, None)

        def fail(db: Session, task_id: UUID, cause: str) -> None:
            tasks.end(db, records.get(db, table, task_id), "failed", cause)

        return Work(attempt, fail, "The worker crashed or ran out of memory.", final=(DatasetError, ModelError))

    return {"dataset": of(Dataset, _make_dataset), "train": of(Training, _train), "evaluate": of(Evaluation, _evaluate)}


@contextmanager
def _scratch(held: Held) -> Iterator[Path]:
    folder = held.services.settings.cache_dir / "scratch" / str(held.lease.subject_id)
    shutil.rmtree(folder, ignore_errors=True)  # What a killed attempt left.
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Run:
    def __init__(self, held: Held, table: type[Task], loader: Loader, in_use: registry.InUse, folder: Path) -> None:
        self.held, self.services, self.folder, self._table = held, held.services, folder, table
        self._reporting, self._reported_at = threading.Lock(), 0.0
        self.sources: dict[UUID, Path] = {}  # The folder of each dataset that it has unpacked.
        load, missions = partial(loader.models, in_use), loader.missions(in_use)
        self.bench = Bench(load, missions, self.services.blobs, min(cores(), 8), self._report, self._shelf_of)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A dataset that was deleted meanwhile must not keep the features that were cached since."""
        with self.services.sessions() as db:
            for dataset_id in self.sources:
                if db.get(Dataset, dataset_id) is None:
                    self.services.blobs.purge(dataset_id)

    def _shelf_of(self, row: labels.Row) -> str:
        return f"{row.path.relative_to(self.folder.resolve()).parts[0]}/features"

    def rows(self, dataset_id: UUID) -> list[labels.Row]:
        try:
            with self.services.sessions() as db:
                if tasks.usable(db, dataset_id).status != "done":
                    raise _NotYetError
        except (NotFoundError, ConflictError) as error:
            raise DatasetError(str(error)) from None
        return self.unpack(dataset_id)

    def unpack(self, dataset_id: UUID) -> list[labels.Row]:
        self._report("Unpacking", 0)
        with self.services.blobs.open(blobs.original(dataset_id)) as file:
            folder = archives.unpack(file, self.folder / str(dataset_id), self.services.settings.max_upload_bytes)
        self.sources[dataset_id] = folder
        return labels.read(folder, self.bench.missions, confined=True)

    def model(self, model_id: UUID | None) -> ModelFile | None:
        try:
            return model_files.load(self.services.blobs.read(blobs.original(model_id))) if model_id else None
        except FileNotFoundError:
            raise ModelError("Its model was deleted.") from None

    @contextmanager
    def finishing(self, **results: Any) -> Iterator[Session]:
        """Blobs are written in here, so that none is left by a task that was deleted."""
        with self.held.transaction() as db:
            yield db
            task = records.get(db, self._table, self.held.lease.subject_id)
            for name, value in results.items():
                setattr(task, name, value)
            tasks.end(db, task, "done")

    def _report(self, stage: str, done: float) -> None:
        self.held.check()
        with self._reporting:
            if time.monotonic() - self._reported_at >= REPORT_EVERY_S:
                with self.held.transaction() as db:
                    task = records.get(db, self._table, self.held.lease.subject_id)
                    task.status, task.stage, task.progress = "running", stage, round(done, 3)
                self._reported_at = time.monotonic()


def _make_dataset(run: _Run, dataset: Dataset) -> None:
    if dataset.source == "upload":
        rows = run.unpack(dataset.id)
        captions.read(run.sources[dataset.id], rows)
    else:
        run.services.blobs.purge(dataset.id)  # It is made again whenever one of its events is deleted.
        (made := run.folder / "made").mkdir()
        run.sources[dataset.id] = made
        if dataset.parent_id:
            rows, anonymiser = run.rows(dataset.parent_id), run.services.settings.anonymiser
            export.as_features(run.bench, run.sources[dataset.parent_id], rows, made, anonymiser)
        else:
            verdicts.write(run.services, dataset.id, made, run.bench.report)
        rows = labels.read(made, run.bench.missions)
        with run.services.blobs.create(blobs.original(dataset.id)) as file:  # Too slow for a transaction.
            archives.pack(made, file)
    counts = {split: Counter(row.label for row in rows if row.split == split) for split in ("train", "test")}
    with run.finishing(rows=counts):
        pass


def _train(run: _Run, training: Training) -> None:
    from workers.lab.train import Order, train  # PyTorch loads only in the pool's process, and only when needed.

    rows = [row for each in training.dataset_ids for row in run.rows(UUID(each))]
    content = train(
        run.bench, rows, Order(cast(Any, training.kind), training.paper, training.steps, training.seed)
    ).dump()
    found = validate.check(run.services, content)
    with run.finishing(model_id=(model_id := uuid4())) as db:
        run.services.blobs.write(blobs.original(model_id), content)
        db.add(Model(id=model_id, name=training.name or found["version"], **found))


def _evaluate(run: _Run, evaluation: Evaluation) -> None:
    from workers.lab import evaluate, plots

    rows, model = run.rows(evaluation.dataset_id), run.model(evaluation.model_id)
    score = partial(evaluate.score, run.bench, rows, protocol=cast(Any, evaluation.protocol))
    outcome = score(model, scenes=not (model or evaluation.compare))
    reference = score(run.model(evaluation.against_id), scenes=False) if evaluation.compare else None
    pictures = plots.draw(outcome, reference)
    with run.finishing(report=evaluate.report(outcome, reference)):
        for name, png in pictures.items():
            run.services.blobs.write(blobs.plot(evaluation.id, name), png)
