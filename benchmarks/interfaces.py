"""Small and large uploads over HTTP, and `scan`, each from a cold start: `python -m benchmarks.interfaces FOOTAGE`."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from tests.support import videos
from tests.support.service import Service, command, eventually


def until_done_s(service, *paths):
    began = time.perf_counter()
    for video_id in [service.upload(path) for path in paths]:
        eventually(lambda path=f"/videos/{video_id}": service.get(path)["status"] == "done", 3600)
    return time.perf_counter() - began


def command_s(*arguments):
    began = time.perf_counter()
    assert not command(*arguments).returncode
    return time.perf_counter() - began


def main(footage):
    clips, street = sorted(footage.glob("clips/*/*.mp4"))[::3][:100], footage / "quiet/town-centre-1080p.mp4"
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.perf_counter()
        with Service(folder) as service:
            print(f"up, on a new data folder: {time.perf_counter() - began:.1f} s")
            short = [each for each in clips[::3] if service.analyse(each)["duration_s"] <= 2.2]
            times_s = np.quantile([until_done_s(service, each) for each in short], [0.5, 1])
            print("a two-second upload: median {:.2f} s, at most {:.2f} s".format(*times_s))
            print(f"{len(clips)} clips at once: {until_done_s(service, *clips):.0f} s", flush=True)
            for turn in ("the first", "another"):
                began = time.perf_counter()
                service.get("/search", q=f"{turn} fight")
                print(f"{turn} search: {time.perf_counter() - began:.2f} s")
            large = (cv2.resize(each, (3840, 2160)) for each in videos.pictures(street, 0, 2))
            minute = videos.repeat(videos.write(folder / "4k.mp4", large, 25), folder / "minute.mp4", 30)
            print(f"a minute of 4K: {until_done_s(service, minute):.0f} s", flush=True)
            print(f"an hour of 1080p: {until_done_s(service, videos.repeat(street, folder / 'hour.mp4', 720)):.0f} s")
        print(f"scan of a two-second clip: {command_s('scan', short[0], '--no-describe'):.1f} s")
        print(f"the same with a description: {command_s('scan', short[0], '--threshold', 0):.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
