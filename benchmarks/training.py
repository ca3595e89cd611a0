"""Trained models, on three seeds: `python -m benchmarks.training FOOTAGE [clips] [rtfm] [speed]`."""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.bench import bench_of
from models import metrics
from models.datasets import labels
from models.heads.steps import Step
from models.missions import trained
from workers.lab import evaluate
from workers.lab.train import Order, train

SEEDS = (0, 1, 2)


def measure(bench, models, rows, figure):
    """Each seed's figure, and their mean's interval. Against the untrained detector, where that can score the rows."""
    scored = [evaluate.score(bench, rows, model, "causal", scenes=False).videos for model in models]
    each, resamples = (
        [metrics.figures(videos)[figure] for videos in scored],
        np.mean([metrics.resampled(videos)[figure] for videos in scored], axis=0),
    )
    text = "{} {}: mean {:.1f} ({:.1f} to {:.1f})".format(
        figure, np.round(each, 1), np.mean(each), *metrics.interval(resamples)
    )
    if rows[0].has_pixels:
        untrained = evaluate.score(bench, rows, None, "causal", scenes=False).videos
        gain, gains = (
            np.mean(each) - metrics.figures(untrained)[figure],
            resamples - metrics.resampled(untrained)[figure],
        )
        text += ", gain {:+.1f} ({:+.1f} to {:+.1f})".format(gain, *metrics.interval(gains))
    return text


def speed(bench, clips):
    head = bench.load().mission.bind(train(bench, clips, Order("missiongnn")))
    [found] = bench.features(clips[:1], bench.missions_for([]))
    logits, recent = dict(zip(found.steps.missions, map(tuple, found.steps.logits[0].tolist()), strict=True)), []
    began = time.perf_counter()
    for index in range(3000):
        trained.follow(head, recent, Step(index / 10, None if index % 10 else found.steps.looks[0], logits, (0.0,) * 5))
    print(f"head: {(time.perf_counter() - began) / 3:.2f} ms per moment, with a look every tenth")
    began = time.perf_counter()
    model = train(bench, clips, Order("missiongnn", paper=True))
    print(
        f"--paper, its 3,000 steps twice: {time.perf_counter() - began:.0f} s;",
        measure(bench, [model], clips, "video_auc"),
    )


def main(footage, parts):
    bench = bench_of()
    clips, incidents, shanghai = (
        labels.read(footage / name, bench.missions) for name in ("clips", "incidents", "shanghaitech-i3d")
    )
    for kind in ("missiongnn", "mlp", "pca_rf") * ("clips" in parts):
        models = [train(bench, clips, Order(kind, seed=seed)) for seed in SEEDS]
        print(kind, "strength", [each.manifest.strength for each in models], flush=True)
        print("  clips", measure(bench, models, clips, "video_auc"))
        print("  incidents", measure(bench, models, incidents, "calm_auc"), flush=True)
    if "rtfm" in parts:
        print(
            "rtfm",
            measure(bench, [train(bench, shanghai, Order("rtfm", seed=seed)) for seed in SEEDS], shanghai, "frame_auc"),
        )
    if "speed" in parts:
        speed(bench, clips)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["clips", "rtfm", "speed"])
