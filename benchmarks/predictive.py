"""Each detector alone: `python -m benchmarks.predictive FOOTAGE [sa2d] [forward_backward] [ACT...]`."""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import hopping
from benchmarks.bench import bench_of
from models import metrics
from models.datasets import labels
from models.predictive import sa2d
from models.predictive.file import PredictorFile
from models.training import meta, predictive
from tests.support import videos
from workers.lab import evaluate, takes, tracing
from workers.lab.train import Order, train
from workers.pipeline import Options, Pipeline


def timed(title, work):
    began, result = time.perf_counter(), work()
    print(f"{title}: {time.perf_counter() - began:.0f} s", flush=True)
    return result


def show(title, bench, rows, model, ahead=True):
    scored = evaluate.score(bench, rows, model, "causal", scenes=False).videos
    causal, papers = (metrics.figures(each) for each in (scored, list(map(metrics.as_in_the_papers, scored))))
    print(
        f"{title}: frame_auc {causal['frame_auc']:.1f}, by the papers' protocol {papers['frame_auc']:.1f}; "
        f"false_positive_rate {causal['false_positive_rate']:.1f}; "
        f"videos that reach 0.5 in a span: {sum((each.score[each.truth] >= 0.5).any() for each in scored)}",
        flush=True,
    )
    for horizon, figures in metrics.anticipation(scored).items() if ahead else ():
        print(f"  {horizon} s:", {name: round(value, 1) for name, value in figures.items()})


def speed(bench, row, model):
    pipeline, began = Pipeline(bench.load().trained(model), Options([], alone=True)), time.process_time()
    frames = sum(len(each.series.rows) for each in tracing.run(row.path, pipeline, lambda: None))
    print(f"frames a second on one core, decoding included: {frames / (time.process_time() - began):.0f}")


def next_frame(bench, read):
    ped2 = read("ped2")
    model = timed("sa2d, training", lambda: train(bench, read("crowds") + read("clips"), Order("sa2d")))
    tests = [row for row in ped2 if row.split == "test"]
    show("sa2d on ped2", bench, ped2, model)
    show("unadapted", bench, tests, model)
    silent = {name: each * ("out" not in name) for name, each in model.weights.items()}
    show("copying the last frame", bench, tests, PredictorFile(model.manifest, silent))
    frames = takes.read(bench, [row for row in ped2 if row.split == "train"][:1])[0].frames
    samples = [frames[5 * shot :: round(10 * sa2d.STRIDE_S)][: sa2d.SEEN + 1] for shot in range(sa2d.SHOTS)]
    timed("adapting", lambda: meta.adapt(model.weights, samples, paper=False))
    speed(bench, tests[0], model)


def both_ways(bench, read):
    ped2 = read("ped2")
    model = timed("forward_backward, training", lambda: train(bench, ped2, Order("forward_backward")))
    show("forward_backward on ped2", bench, ped2, model)
    speed(bench, ped2[0], model)


def scenes(act, bench, _read):
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for scene in hopping.SCENES:
            for seed, split in enumerate(["train"] * 3 + ["test"] * 3):
                odd_one = (scene, split) == ("street", "test")
                pictures, spans = hopping.frames(scene, act, 30 if split == "train" else 18, seed, odd_one)
                row = labels.Row(
                    videos.write(Path(folder, f"{scene}-{seed}.mp4"), pictures), split, "normal", (), scene
                )
                rows.append(replace(row, label="anomaly", spans=spans) if odd_one else row)
        found = takes.read(bench, [row for row in rows if row.split == "train"])
        for gamma in (1.0, 0.0):
            fit = partial(predictive.fit, "forward_backward", found, paper=False, report=lambda _: None)
            model = fit(steps=None if act == "signal" else 1200, seed=0, gamma=gamma)
            show(f"{act}, gamma {gamma}", bench, [row for row in rows if row.split == "test"], model, ahead=False)
            show("  with each camera's own levels", bench, rows, model, ahead=False)


def main(footage, parts):
    bench = bench_of()
    acts = {act: partial(scenes, act) for act in hopping.ACTS}
    for name, part in {"sa2d": next_frame, "forward_backward": both_ways, **acts}.items():
        if name in parts or not parts:
            part(bench, lambda name: labels.read(footage / name, bench.missions))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
