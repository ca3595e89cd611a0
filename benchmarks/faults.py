"""Uploads and cameras while parts are killed and paused: `python -m benchmarks.faults [--uploads 200] [--seed 0]`."""

import argparse
import itertools
import json
import random
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler

import httpx
import numpy as np
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from app.store.tables import Job, Notice, Video
from tests.support import street, videos
from tests.support.cluster import Cluster
from tests.support.service import eventually
from tests.support.streams import Relay, serving

KINDS, CAMERAS, CALM_S = 8, 4, (6, 12)
FAULTS = list(itertools.product(("kill", "pause"), ("worker0", "worker1", "api0", "beat", "redis", "postgres", "s3")))


def receiver(got):
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(int(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"]))
            self.send_response(204)
            self.end_headers()

    return Receiver


def outcome(api, video_id):
    events = [
        [each[name] for name in ("label", "start_s", "peak_s", "end_s", "peak_score")] for each in api.events(video_id)
    ]
    return api.get(f"/videos/{video_id}")["status"], api.get(f"/videos/{video_id}/scores"), events


def send(cluster, path, number):
    """As a careful client does: again and again under one key, to either API."""
    for api in itertools.cycle(cluster.apis[number % 2 :] + cluster.apis):
        with suppress(httpx.TransportError):
            reply = api.post_video(path, headers={"Idempotency-Key": str(number)}, threshold=str(number % 2 * 0.02))
            if reply.status_code == 202:
                return reply.json()["id"]
            assert reply.status_code == 503, reply.text
        time.sleep(0.5)
    return None


def do_harm(cluster, rng):
    """Every fault once, in a seeded order. Returns when each ended."""
    ended = []
    for how, name in rng.sample(FAULTS, len(FAULTS)):
        time.sleep(rng.uniform(*CALM_S))
        part, for_s = cluster.parts[name], rng.uniform(1, 4) if how == "kill" else rng.uniform(4, 13)
        print(f"{time.strftime('%X')} {how} {name} for {for_s:.0f} s", flush=True)
        part.kill() if how == "kill" else part.signal(signal.SIGSTOP)
        time.sleep(for_s)
        part.start() if how == "kill" else part.signal(signal.SIGCONT)
        ended.append(time.time())
    return ended


def outages(api, camera_id, ended):
    """For each hole in its scores: how long it outlasted the last fault before its end, and whether a gap shows it."""
    scores = api.get(f"/cameras/{camera_id}/scores")
    t = np.array([*scores["t"], time.time() - 5])
    for start_s, end_s in zip(t[:-1][holes := np.diff(t) > 5], t[1:][holes], strict=True):
        late_s = end_s - max([start_s, *(each for each in ended if each < end_s)])
        shown = any(gap["from"] <= start_s + 0.2 and gap["to"] >= end_s - 0.2 for gap in scores["gaps"])
        yield end_s - start_s, late_s, shown


def main(uploads, seed):
    got, ids, ended = [], [], []
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(queues="cameras,videos,clips"))
        api, folder = cluster.apis[1], cluster.folder
        relay, url = stack.enter_context(Relay(folder)), stack.enter_context(serving(receiver(got)))
        paths = [videos.write(folder / f"{kind}.mp4", street.frames(3 + kind, seed=kind)) for kind in range(KINDS)]
        calm = [
            outcome(api, api.ended(send(cluster, path, uploads * 2 + kind))["id"]) for kind, path in enumerate(paths)
        ]
        eventually(lambda: all(each["clip_url"] for each in api.events()))
        with cluster.sessions()() as db:
            before = db.scalar(select(func.max(Notice.id)))
        api.send("POST", "/admin/webhooks", url=url, uploads=True)
        live = videos.write(folder / "live.mp4", videos.scene(20), options={"bf": "0", "g": "10"})
        cameras = [api.add_camera(url=stack.enter_context(relay.play(live)).url) for _ in range(CAMERAS)]
        for camera_id in cameras:
            api.camera_once(camera_id, "learning")

        (harm := threading.Thread(target=lambda: ended.extend(do_harm(cluster, random.Random(seed))))).start()
        for number in range(uploads):
            ids.append(send(cluster, paths[number % KINDS], number))
            time.sleep(120 / uploads)
        harm.join()
        sessions = cluster.sessions()

        def settled():
            time.sleep(1)
            with suppress(OperationalError), sessions() as db:
                return not db.scalar(select(func.count()).where(Job.kind.in_(("analyse", "clip", "deliver"))))

        eventually(lambda: settled() and time.time() > ended[-1] + 35, 900)
        with sessions() as db:
            stored = db.scalar(select(func.count(Video.id))) - KINDS
            owed = set(db.scalars(select(Notice.id).where(Notice.id > before)))
        eventually(settled)
        same = sum(outcome(api, video_id) == calm[number % KINDS] for number, video_id in enumerate(ids))
        clips = [each["clip"]["status"] for video_id in ids for each in api.events(video_id)]
        lengths_s, late_s, shown = np.array([each for camera in cameras for each in outages(api, camera, ended)]).T
    print(f"{stored} uploads stored of {uploads} accepted; {same} ended with the scores and events of a calm run")
    print(f"{clips.count('ready')} of their {len(clips)} events have a clip")
    print(f"{len(owed & set(got))} of {len(owed)} notices delivered, {len(got) - len(set(got))} of them again")
    print(f"{len(shown)} camera outages, {shown.sum():.0f} shown as gaps; the longest lasted {lengths_s.max():.0f} s")
    print(f"watched again at most {late_s.max():.0f} s after a fault ended")
    sys.exit(not (stored == same == uploads and owed <= set(got) and shown.all() and late_s.max() <= 30))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uploads", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
