"""Writes a dataset again as features, with no pixels and no names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from models.datasets import captions, labels
from models.datasets.captions import Caption
from workers.lab.tracing import Bench


def as_features(bench: Bench, source: Path, rows: Sequence[labels.Row], folder: Path, anonymiser: str) -> None:
    """Files are numbered, since a name can say who or where."""
    paths, said = (
        {row.path: folder / f"{number:05}.npz" for number, row in enumerate(rows, 1)},
        captions.read(source, rows),
    )
    write_captions(folder, [replace(each, path=paths[each.path]) for each in said], anonymiser)
    for row, found in zip(rows, bench.features(rows, bench.missions_for(rows)), strict=True):
        paths[row.path].write_bytes(found.dump())
    labels.write(folder, [replace(row, path=paths[row.path]) for row in rows])


def write_captions(folder: Path, said: Sequence[Caption], anonymiser: str) -> None:
    if said:
        from models.privacy.names import Anonymiser

        anonymise = Anonymiser(anonymiser).anonymise
        captions.write(folder, [replace(each, text=anonymise(each.text)) for each in said])
