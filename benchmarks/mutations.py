"""Spoilt videos, label files and model files, sent to a service: `python -m benchmarks.mutations [COUNT]`.

Each worker process may use 6 GB, and each job is waited for at most 200 s. A sound video goes with every batch.
"""

import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from models import model_files
from tests.support import street, tasks, videos
from tests.support.service import Service

MOST_BYTES, BATCH = 6 * 10**9, 25
FORMS = {"mp4": "libx264", "mkv": "libx265", "webm": "libvpx-vp9", "avi": "mjpeg", "ts": "libx264", "flv": "libx264"}
UNCLEAR = ("worker's log", "crashed", "went wrong inside")
ODD_VALUES = [None, -1, 0, 1e308, 10**30, "", "x" * 500, [], {}, [[]], True, ["a"] * 300]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 8, 40))):
        at = int(len(content) * rng.random() ** rng.choice((1, 3)))  # Often in the header.
        length = rng.choice((1, 1, 2, 4, 8, 64))
        same = content[at : at + length]
        content[at : at + length] = rng.choice((rng.randbytes(length), b"\xff" * length, bytes(length), b"", same * 2))
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


def mutated_model(content, rng):
    """Two in three get a right checksum, so that they reach the deeper checks."""
    file = model_files.load(content)
    name, how = rng.choice(sorted(file.weights)), rng.randrange(3)
    if how == 0:
        return mutated(content, rng)
    if how == 1:
        fields = json.loads(file.manifest.model_dump_json())
        odd = type(file.manifest).model_construct(**fields | {rng.choice(sorted(fields)): rng.choice(ODD_VALUES)})
        return replace(file, manifest=odd).dump()
    own = file.weights[name]
    odd = rng.choice((own[:0], own[..., :1], own.T, own[None], own * np.nan, own * 1e30, own.astype(int), -own))
    return replace(file, weights={**file.weights, name: odd}).dump()


def verdict(error):
    return "result" if error is None else f"UNCLEAR: {error}" if any(each in error for each in UNCLEAR) else "refused"


def main(count):
    rng, found = random.Random(0), Counter()
    warnings.simplefilter("ignore")  # Of the odd manifests.
    with tempfile.TemporaryDirectory() as name, Service(folder := Path(name)) as service:
        for process in service.processes("oddsight part"):
            process.rlimit(psutil.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        sound = [
            videos.write(
                folder / f"sound.{form}",
                videos.scene(0.8, size=(160, 120)),
                codec=codec,
                pix_fmt="yuvj420p" if codec == "mjpeg" else "yuv420p",
            )
            for form, codec in FORMS.items()
        ]
        clips = {f"{n}.mp4": videos.write(folder / "clip.mp4", street.frames(2, seed=n)).read_bytes() for n in range(4)}
        rows = ("0.mp4,train,normal,,a", "1.mp4,train,normal,,a", "2.mp4,train,fire,0.5-1,b", "3.mp4,train,fire,,b")
        table = "\n".join(["file,split,label,spans,scene", *rows])
        dataset = tasks.post_file(service, "datasets", tasks.zipped(clips | {"labels.csv": table})).json()
        models = []
        for kind in ("missiongnn", "pca_rf", "sa2d", "forward_backward"):
            training = service.send("POST", "/admin/trainings", kind=kind, dataset_ids=[dataset["id"]], steps=2)
            models.append(
                service.http.get(
                    f"/v1/admin/models/{tasks.done(service, 'trainings', training)['model_id']}/content"
                ).content
            )
        calm = service.get(f"/videos/{service.analyse(sound[0])['id']}/scores")

        for _ in range(count // BATCH):
            uploads, datasets = [], []
            for _ in range(BATCH * 2 // 5):
                (path := folder / "spoilt").write_bytes(mutated(rng.choice(sound).read_bytes(), rng))
                uploads.append(service.upload(path))
                spoilt = dict.fromkeys(clips, b"") | {"labels.csv": mutated(table.encode(), rng)}
                datasets.append(tasks.post_file(service, "datasets", tasks.zipped(spoilt)).json())
            innocent = service.upload(sound[0])
            for _ in range(BATCH // 5):
                reply = tasks.post_file(service, "models", mutated_model(rng.choice(models), rng))
                error = None if reply.is_success else reply.json()["detail"]
                found["model", verdict(error) if reply.status_code < 500 else f"UNCLEAR: {error}"] += 1
            found.update(("video", verdict(service.ended(each)["error"])) for each in uploads)
            found.update(("labels", verdict(tasks.ended(service, "datasets", each)["error"])) for each in datasets)
            unharmed = service.ended(innocent)["status"] == "done" and service.get(f"/videos/{innocent}/scores") == calm
            found["sound video", "unharmed" if unharmed else "UNCLEAR: harmed"] += 1
        log = service.log
    print(*(f"{kind}: {times} {what}" for (kind, what), times in sorted(found.items())), sep="\n")
    if failed := any("UNCLEAR" in what for _, what in found):
        print(log[-6000:])
    sys.exit(failed)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
