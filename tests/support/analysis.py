"""Runs the pipeline on a file, in this process."""

from dataclasses import dataclass

import numpy as np

from app.store.series import joined_gaps
from models.missions import mission
from models.scene.baseline import Baseline
from workers import recording
from workers.pipeline import Options, Pipeline
from workers.video.file import open_video

DEFAULTS = [name for name, each in mission.bundled().items() if each.default]


@dataclass
class Analysis:
    rows: np.ndarray
    gaps: list
    events: list
    warnings: list
    size_wh: tuple

    @property
    def t(self):
        return self.rows[:, 0]

    @property
    def score(self):
        return self.rows[:, 1]


def learn(models, *paths, known=None, missions=DEFAULTS, **options):
    """A baseline from these videos."""
    blank = Baseline(models.encoder.fingerprint)
    learnt = known or blank
    for path in paths:
        with path.open("rb") as file, open_video(file) as video:
            pipeline = Pipeline(models, Options(missions, baseline=known or blank, observe=True, **options))
            seen = [each for stretch in recording.stretches(video, pipeline, 60) for each in stretch.observations]
        learnt = learnt.learn(seen, pipeline.view.name)
    return learnt


def analyse(models, path, missions=DEFAULTS, **options):
    with path.open("rb") as file, open_video(file) as video:
        pipeline = Pipeline(models, Options(missions, **options))
        stretches = list(recording.stretches(video, pipeline, every_s=0.1))
        warnings = video.warnings() + pipeline.problems
    parts = [each.series for each in stretches if each.series]
    events = {event.id: event for each in stretches for event in each.events}
    rows = np.concatenate([part.rows for part in parts])
    return Analysis(rows, joined_gaps(parts), list(events.values()), warnings, stretches[0].size_wh)
