"""Live cameras under load: `python -m benchmarks.cameras FOOTAGE [--cameras 16] [--minutes 10]`.

A quarter of the places replay the `incidents` set, each file on a new camera, and the others loop normal footage.
The relay, the players and this script run on the same cores as the service.
"""

import argparse
import csv
import itertools
import json
import re
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import av
import cv2
import httpx
import numpy as np
import psutil

from tests.support import videos
from tests.support.service import Service
from tests.support.streams import Relay

NORMAL = ["quiet/one-by-one-person-detection.mp4", "incidents/Normal_Videos_641.mp4", "ped2/train_*.mp4"]
ONLINE = ("learning", "watching")


def as_camera(sources, path, frames=None):
    """At 640×360 and ten frames a second."""
    pictures = []
    for source in sources:
        with av.open(str(source)) as container:
            timed = itertools.islice(container.decode(video=0), frames)
            every = float(container.streams.video[0].guessed_rate) / 10
            pictures += [
                cv2.resize(frame.to_ndarray(format="rgb24"), (640, 360))
                for index, frame in enumerate(timed)
                if index % every < 1
            ]
    return videos.write(path, pictures * (10 if frames else 1), options={"bf": "0", "crf": "23"}), len(pictures) / 10


def catches(row, spans):
    labelled = [tuple(map(float, each)) for each in re.findall(r"([\d.]+)-([\d.]+)", row["spans"])]
    return [(start, a) for start, end in spans for a, b in labelled if start < b and end > a]


class Load:
    def __init__(self, service, relay, until):
        self.service, self.relay, self.until = service, relay, until
        self.told, self.plays = {}, []

    def listen(self):
        with suppress(httpx.HTTPError), self.service.http.stream("GET", "/v1/events/stream") as reply:
            for line in reply.iter_lines():
                if line.startswith("data:") and (notice := json.loads(line[5:]))["type"] == "event.started":
                    self.told[notice["event"]["id"]] = time.time()

    def replay(self, rows):
        while (row := next(rows)) and time.time() + row["seconds"] < self.until:
            with self.relay.play(row["path"], first=row["still"]) as player:
                camera_id = self.service.add_camera(url=player.url, describe=True)
                self.service.camera_once(camera_id, *ONLINE)
                began = player.show()
                time.sleep(began + row["seconds"] - time.time())
                self.service.send("PATCH", f"/cameras/{camera_id}", enabled=False)
            self.plays.append((row, camera_id, began))

    def report(self, rows):
        live, after_label_s, after_start_s = defaultdict(list), [], []
        for row, camera_id, began in self.plays:
            events = [each for each in self.service.events(camera_id=camera_id) if each["label"] != "tampering"]
            found = [
                (each, *hit)
                for each in events
                for hit in catches(row, [(each["start_s"] - began, each["end_s"] - began)])
            ]
            live[row["file"]].append(bool(found))
            after_label_s += [self.told[each["id"]] - began - labelled_s for each, _, labelled_s in found[:1]]
            after_start_s += [self.told[each["id"]] - each["start_s"] for each in events]
        for row in rows:
            print(
                f"  {row['file']:24} upload {row['caught']!s:5}  live {sum(live[row['file']])} of "
                f"{len(live[row['file']])}"
            )
        print(f"notice after the event's start: {spread(after_start_s)}")
        print(f"notice after the labelled start: {spread(after_label_s)}")


def spread(seconds):
    return "median {:.2f} s, p95 {:.2f} s, most {:.2f} s".format(*np.quantile(seconds, [0.5, 0.95, 1]))


def main(footage, cameras, minutes):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "relay").mkdir()
        service, relay = stack.enter_context(Service(folder)), stack.enter_context(Relay(folder / "relay"))
        normal = [
            as_camera(sorted(footage.glob(each)), folder / f"{index}.mp4")[0] for index, each in enumerate(NORMAL)
        ]
        with (footage / "incidents/labels.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["spans"]]
        for row in rows:
            source = [footage / "incidents" / row["file"]]
            row["path"], row["seconds"] = as_camera(source, folder / row["file"])
            row["still"] = as_camera(source, folder / f"still-{row['file']}", frames=1)[0]
            events = service.events(service.analyse(row["path"])["id"])
            row["caught"] = bool(catches(row, [(each["start_s"], each["end_s"]) for each in events]))

        [worker] = service.processes("part cameras")
        idle_bytes, steady = worker.memory_info().rss, []
        for path in itertools.islice(itertools.cycle(normal), cameras - cameras // 4):
            steady.append(service.add_camera(url=stack.enter_context(relay.play(path)).url, describe=True))
            time.sleep(1.3)  # So that cameras with the same footage are out of step.
        load, queue = Load(service, relay, (began := time.time()) + 60 * minutes), itertools.cycle(rows)
        threads = [threading.Thread(target=load.replay, args=(queue,)) for _ in range(cameras // 4)]
        for thread in (*threads, threading.Thread(target=load.listen, daemon=True)):
            thread.start()

        lags_s, rates, megabytes = [], defaultdict(list), {}
        worker.cpu_percent(), psutil.cpu_percent()
        while time.time() < load.until:
            time.sleep(0.93)
            for camera in service.get("/cameras", limit=1000)["items"]:
                if camera["status"] in ONLINE or camera["id"] in steady:
                    lags_s += [camera["lag_s"]] * (camera["lag_s"] is not None)
                    rates[camera["id"]] += [camera["analysed_fps"]] * (camera["analysed_fps"] is not None)
            megabytes[int((time.time() - began) // 60) + 1] = round(
                (worker.memory_info().rss - idle_bytes) / 1e6 / cameras, 1
            )
        print(
            f"processor: {worker.cpu_percent():.0f}% of a core in the worker, "
            f"{psutil.cpu_percent():.0f}% of the machine"
        )
        for thread in threads:
            thread.join()
        sampled = [each for each in rates.values() if each]
        print(
            f"analysed fps: slowest camera {min(map(np.mean, sampled)):.1f}, slowest 5 s {min(map(min, sampled)):.1f}"
        )
        print(f"lag: {spread(lags_s)}")
        print(f"MB per camera, by minute: {list(megabytes.values())}")
        false = [
            (footage_name, event["label"], event["peak_score"], event["reason"])
            for each, footage_name in zip(steady, itertools.cycle(NORMAL))
            for event in service.events(camera_id=each)
        ]
        print(f"events on {len(steady)} cameras with normal footage: {len(false)} {false}")
        load.report(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--minutes", type=float, default=10)
    main(**vars(parser.parse_args()))
