"""Each stage's time on one core, against decoding alone: `python -m benchmarks.stages FOLDER...`."""

import sys
import time
from pathlib import Path

from benchmarks.bench import bench_of
from tests.support.analysis import analyse
from workers import stopwatch
from workers.video import decoding


def main(folders):
    models = bench_of().load()
    decoding.THREADED_PIXELS = decoding.MAX_PIXELS  # A second thread would hide decoding's cost.
    for folder in folders:
        began = time.perf_counter()
        footage_s = sum(analyse(models, path).t[-1] for path in sorted(folder.glob("*.mp4")))
        spent = {"all": (1, time.perf_counter() - began), **stopwatch.take()}
        print(f"{folder.name}, {footage_s:.0f} s of footage")
        for stage, (runs, seconds) in spent.items():
            print(f"  {stage}: {seconds:.1f} s in {runs} runs, {seconds / spent['decoding'][1]:.1f} times decoding")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:]])
