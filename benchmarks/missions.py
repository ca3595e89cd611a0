"""Missions generated from a name, against the bundled ones: `python -m benchmarks.missions SHARED`.

Each figure is one class's video AUC on all of `clips`, by that mission's own score, against normal videos alone and
against all other videos.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from app.settings import Settings
from benchmarks.bench import bench_of
from models import metrics
from models.datasets import labels
from models.describer.local import LocalModel
from models.encoder.cache import EncoderCache
from models.missions import conceptnet, generation, mission

NAMES = ("fighting", "people_falling")


def main(shared):
    settings, bundled = Settings(), mission.bundled()
    related = partial(
        conceptnet.related, source=str(next(shared.glob("conceptnet/*.gz"))), cache_dir=settings.cache_dir
    )
    sources = generation.Sources(
        LocalModel(settings.describer).complete, related, EncoderCache(settings.encoder, settings.cache_dir).vectors
    )
    generated = {name: generation.generate(name, generation.Wishes(), sources) for name in NAMES}
    print(*(f"{name}: {each.model_dump_json()}" for name, each in generated.items()), sep="\n")
    rows = labels.read(shared / "footage/clips", bundled)
    given = np.array([row.label for row in rows])
    for title, known in (("bundled", bundled), ("generated", bundled | generated)):
        bench = bench_of(known)
        peaks = np.array(
            [each.steps.logits_of(NAMES)[..., 0].max(axis=0) for each in bench.features(rows, bench.missions_for([]))]
        )
        for name, score in zip(NAMES, peaks.T, strict=True):
            among = np.isin(given, (name, "normal"))
            print(
                f"{title} {name}: {metrics.auc(given[among] == name, score[among]):.1f}, "
                f"{metrics.auc(given == name, score):.1f}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
