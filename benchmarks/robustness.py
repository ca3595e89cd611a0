"""The labelled sets, as a worse camera would film them: `python -m benchmarks.robustness FOOTAGE [SET | CHANGE...]`.

A scene's baseline is changed as its test videos are. `unchanged` is encoded again like the others.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.bench import bench_of
from models import metrics
from models.datasets import labels
from tests.support import videos
from workers.lab import evaluate

FIGURES = {"incidents": "calm_auc", "clips": "video_auc", "ped2": "frame_auc", "crowds": "frame_auc"}
SWAY, SWAYS_PER_S = 0.01, np.array([[0.7, 1.9, 3.1], [0.9, 1.6, 2.7]])  # Of the picture's width, as on a pole in wind.


def shaken(picture, t_s):
    shift = SWAY * picture.shape[1] * np.sin(2 * np.pi * SWAYS_PER_S * t_s).mean(axis=1)
    moved = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(picture, moved, picture.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


CHANGES = {
    "unchanged": lambda picture, _: picture,
    "darkened": lambda picture, _: cv2.convertScaleAbs(picture, alpha=0.4),
    "greyed": lambda picture, _: cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "compressed": lambda picture, _: picture,
    "letterboxed": lambda picture, _: cv2.copyMakeBorder(
        picture, *[len(picture) // 12 * 2] * 2, 0, 0, cv2.BORDER_CONSTANT
    ),
    "mirrored": lambda picture, _: picture[:, ::-1],
    "shaken": shaken,
    "halved": lambda picture, _: picture,
}


def changed(change, folder, row):
    every = 2 if change == "halved" else 1
    with av.open(str(row.path)) as container:
        frames = list(container.decode(video=0))[::every]
        fps = round(container.streams.video[0].average_rate / every)
    times = [frame.time - frames[0].time for frame in frames]
    pictures = (
        CHANGES[change](frame.to_ndarray(format="rgb24"), t_s) for frame, t_s in zip(frames, times, strict=True)
    )
    options = {"crf": "35" if change == "compressed" else "18", "threads": "1"}
    return replace(row, path=videos.write(folder / f"{row.line}.mkv", pictures, fps, times=times, options=options))


def main(footage, asked):
    for name in [each for each in FIGURES if each in asked] or FIGURES:
        for change in [each for each in CHANGES if each in asked] or CHANGES:
            with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
                bench = bench_of(features_dir=folder)
                rows = [row for row in labels.read(footage / name, bench.missions) if row.split == "test" or row.scene]
                rows = list(pool.map(partial(changed, change, Path(folder)), rows))
                scored = evaluate.score(bench, rows, None, "causal", scenes=True).videos
            found = metrics.figures(scored)
            others = [metrics.figures([*scored[:n], *scored[n + 1 :]])[FIGURES[name]] for n in range(len(scored))]
            print(
                f"{name}, {change}: {found[FIGURES[name]]:.1f}, and {min(others):.1f} to {max(others):.1f} with each "
                f"video left out; {found['false_positive_rate']:.1f}% of normal frames",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
