"""From datasets' `train` rows to a model file. The command and the job both do it this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from models.datasets.labels import Row
from models.datasets.tables import DatasetError
from models.heads.manifest import Kind
from models.model_files import ModelFile
from models.predictive.file import PredictorKind
from models.training import predictive
from models.training.fit import fit
from workers.lab import takes
from workers.lab.tracing import Bench


@dataclass(frozen=True, slots=True)
class Order:
    kind: Kind | PredictorKind
    paper: bool = False
    steps: int | None = None
    seed: int = 0


def train(bench: Bench, rows: Sequence[Row], order: Order) -> ModelFile:
    taught = [row for row in rows if row.split == "train"]
    if not taught:
        raise DatasetError("There are no train rows.")
    report = partial(bench.report, "Training")
    if order.kind in ("sa2d", "forward_backward"):
        found = takes.read(bench, taught)
        return predictive.fit(order.kind, found, paper=order.paper, steps=order.steps, seed=order.seed, report=report)
    videos = list(bench.features(taught, bench.missions_for(rows)))
    for row, video in zip(taught, videos, strict=True):
        if video.encoder != videos[0].encoder:
            raise row.fault(f"its features are another encoder's than those of {taught[0].path.name}.")
    graphs = {}
    if videos[0].steps.missions or order.kind == "missiongnn":
        known = bench.load().mission.graphs
        named = (
            videos[0].steps.missions or sorted(known.keys() & {row.label for row in taught}) or bench.missions_for([])
        )
        graphs = {name: known[name] for name in named if name in known}
    return fit(
        order.kind,
        videos,
        [row.label for row in taught],
        graphs,
        paper=order.paper,
        steps=order.steps,
        seed=order.seed,
        report=report,
    )
