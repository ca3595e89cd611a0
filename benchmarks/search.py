"""Search on real footage, and over a million moments: `python -m benchmarks.search FOOTAGE [MOMENTS]`.

The million are made from the real looks of `incidents` and `clips`: each is a blend of two, with noise.
"""

import csv
import re
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from pgvector import HalfVector
from pgvector.psycopg import register_vector
from sqlalchemy import select, text

from app.settings import Settings
from app.store import moments
from app.store.tables import MomentVector
from tests.support.service import Service
from workers.embed import Reader

RIGHT = {"a vehicle on fire": "fire", "people fighting": "fighting", "a car crash": "traffic_accident"}
OTHERS = ["a man at a door", "a white bus", "a person lying on the floor", "a shop", "smoke", "a motorcycle", "a crowd"]
TOP, AT_ONCE, BLEND, NOISE = 10, 50_000, 0.4, 0.2


def on_real_footage(service, folder):
    with (folder / "labels.csv").open() as file:
        rows = {service.upload(folder / row["file"]): row for row in csv.DictReader(file)}
    for video_id in rows:
        service.ended(video_id)
    for sentence, label in RIGHT.items():
        hits = [(rows[hit["video_id"]], hit["peak_s"]) for hit in service.get("/search", q=sentence, limit=3)["items"]]
        spans = [
            [tuple(map(float, each)) for each in re.findall(r"([\d.]+)-([\d.]+)", row["spans"])] for row, _ in hits
        ]
        shown = (
            f"{row['file']} at {t_s:.0f} s ({'right' if row['label'] == label and inside else 'wrong'})"
            for (row, t_s), own in zip(hits, spans, strict=True)
            for inside in [any(start <= t_s <= end for start, end in own)]
        )
        print(f"{sentence}: {', '.join(shown)}", flush=True)


def fill(service, encoder, count):
    rng, camera_id = np.random.default_rng(0), service.add_camera()
    with service.sessions().begin() as db:
        real = np.array(list(db.scalars(select(MomentVector.vector))), np.float32)
        db.execute(text("TRUNCATE moments CASCADE"))
        register_vector(connection := db.connection().connection.driver_connection)
        vectors = np.empty((count, real.shape[1]), np.float16)
        for first in range(0, count, AT_ONCE):
            (one, other), share = real[rng.integers(len(real), size=(2, AT_ONCE))], BLEND * rng.random((AT_ONCE, 1))
            noise = rng.standard_normal(one.shape, np.float32) * NOISE / one.shape[1] ** 0.5
            vectors[first : first + AT_ONCE] = batch = one + share * (other - one) + noise
            with connection.cursor().copy("COPY moments (id, t_s, at, camera_id, encoder, signs) FROM STDIN") as copy:
                for at, each in enumerate(batch, first):
                    t_s = 1.7e9 + 10 * at
                    copy.write_row((at, t_s, datetime.fromtimestamp(t_s, UTC), camera_id, encoder, moments.signs(each)))
            with connection.cursor().copy("COPY moment_vectors FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["int8", "halfvec"])
                for at, each in enumerate(batch, first):
                    copy.write_row((at, HalfVector(each)))
    with service.sessions()() as db:
        db.connection(execution_options={"isolation_level": "AUTOCOMMIT"}).execute(text("VACUUM ANALYZE"))
        db.execute(text("CHECKPOINT"))
    return vectors


def main(footage, count):
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), keep_live_days=36500) as service:
        on_real_footage(service, footage / "incidents")
        for video_id in [service.upload(path) for path in sorted((footage / "clips").rglob("*.mp4"))[::3]]:
            service.ended(video_id)
        reader = Reader()
        asked = {sentence: reader.read(Settings(), sentence) for sentence in (*RIGHT, *OTHERS)}
        vectors, times_s, recalls = fill(service, asked[OTHERS[0]][0], count), [], []
        queries = np.array([vector for _, vector in asked.values()]).T
        exact = np.concatenate([part.astype(np.float32) @ queries for part in np.array_split(vectors, 50)])
        for sentence, scores in zip(asked, exact.T, strict=True):
            began, hits = time.perf_counter(), service.get("/search", q=sentence, limit=TOP)["items"]
            times_s.append(time.perf_counter() - began)
            best = {1.7e9 + 10 * at for at in np.argsort(-scores)[:TOP].tolist()}
            recalls.append(len(best & {hit["peak_s"] for hit in hits}) / TOP)
        print(f"{count:,} moments: median {1000 * np.median(times_s):.0f} ms, most {1000 * max(times_s):.0f} ms")
        print(f"recall of the exact top {TOP}: mean {np.mean(recalls):.2f}, each {recalls}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
