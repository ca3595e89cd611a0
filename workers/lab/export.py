"""Writes a dataset again as features, with no pixels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from models.datasets import labels
from models.datasets.labels import Row
from workers.lab.tracing import Bench


def as_features(bench: Bench, rows: Sequence[Row], folder: Path) -> None:
    """Files are numbered, since a name can say who or where."""
    written = []
    for number, (row, found) in enumerate(zip(rows, bench.features(rows, bench.missions_for(rows)), strict=True), 1):
        found.save(path := folder / f"{number:05}.npz")
        written.append(replace(row, path=path))
    labels.write(folder, written)
