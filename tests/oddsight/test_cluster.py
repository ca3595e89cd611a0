"""Several machines' worth of parts, on external servers."""

import gzip
import json
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from app.store import database
from tests.support import contract, street, videos
from tests.support.cluster import Cluster, compose, composed
from tests.support.service import eventually
from tests.support.tasks import done, post_file, zipped


@pytest.fixture(scope="module")
def cluster():
    with Cluster(queues="cameras,videos,clips,train", lease_s=4) as running:
        yield running


def test_compose_file_has_no_default_secret_and_checks_all_that_keeps_running():
    assert "Put a" in compose().stderr
    services = composed()
    assert all("healthcheck" in each for each in services.values() if each["restart"] != "no")
    assert services["gpu-worker"]["profiles"] == ["gpu"]
    assert all(each["image"] == "oddsight" or each["user"] != "root" for each in services.values())


def test_what_one_api_accepts_either_worker_analyses_and_the_other_api_serves(cluster, short_video):
    first, second = cluster.apis
    eventually(lambda: len(first.http.get("/readyz").json()["runtimes"]) == 2)
    for video_id in [first.upload(short_video, threshold="0") for _ in range(6)]:
        assert second.ended(video_id)["status"] == "done"
    url = eventually(lambda: first.events(video_id)[0]["clip_url"])
    reply = second.http.get(url.replace(first.url, second.url), headers={"Authorization": "", "Range": "bytes=4-7"})
    assert (reply.status_code, reply.content) == (206, b"ftyp")
    assert all("at the analyse job" in cluster.parts[name].log for name in ("worker0", "worker1"))
    assert not list(cluster.folder.glob("*/data/blobs"))
    assert cluster.run("health", "--queues", "videos,interactive").returncode == 0
    assert "describe" in cluster.run("health").stderr


def test_logs_lead_from_a_request_to_its_job_and_metrics_count_it(cluster, short_video):
    api = cluster.apis[0]
    reply = api.post_video(short_video, headers={"X-Request-ID": "traced-1"})
    api.ended(reply.json()["id"])

    def lines(*names):
        return [json.loads(each) for name in names for each in cluster.parts[name].log.splitlines() if each[:1] == "{"]

    [sent] = [each for each in lines("api0") if each.get("request_id") == "traced-1" and "sent_job_id" in each]
    assert reply.headers["X-Request-ID"] == "traced-1"
    assert sent["sent_job_id"] in {each.get("job_id") for each in lines("worker0", "worker1")}
    api.send("POST", "/cameras", name='odd "name"\\')

    def samples():
        families = text_string_to_metric_families(cluster.apis[1].http.get("/metrics").text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    eventually(lambda: samples().get(("oddsight_stage_runs_total", "encoder")))
    found = samples()
    assert (found["oddsight_queue_depth", "videos"], found["oddsight_workers", "describe"]) == (0, 0)
    assert [value for key, value in found.items() if {'odd "name"\\', "idle"} <= set(key)] == [1]
    assert api.http.get("/metrics", headers={"Authorization": ""}).status_code == 401


def test_readyz_names_all_that_is_missing_and_alerts_outlive_storage(cluster, relay, walking, short_video):
    api, s3, redis = cluster.apis[0], cluster.parts["s3"], cluster.parts["redis"]
    with relay.play(walking) as player:
        camera_id = api.add_camera(url=player.url, missions=[])
        api.camera_once(camera_id, "learning")
        s3.signal(signal.SIGSTOP)
        try:
            api.send("PATCH", f"/cameras/{camera_id}", threshold=0)
            [event] = eventually(lambda: api.events(camera_id=camera_id), 12)
        finally:
            s3.signal(signal.SIGCONT)
        eventually(lambda: api.http.get(f"/v1/events/{event['id']}/frame").is_success)
        api.send("PATCH", f"/cameras/{camera_id}", enabled=False)
    redis.kill()
    assert api.http.get("/readyz").json()["detail"] == "The broker cannot be reached."
    video_id = api.upload(short_video)
    redis.start()
    assert api.ended(video_id)["status"] == "done"


def test_restore_gives_back_every_row_and_blob(cluster, film, tmp_path):
    api, url = cluster.apis[0], cluster.settings["database_url"]
    api.add_camera(film(street.frames(6)), password="sealed", enabled=False)
    clips = {f"{index}.mp4": film(videos.scene(0.3, seed=index)).read_bytes() for index in range(4)}
    table = "file,split,label\n" + "\n".join(f"{name},train,{'normal' if name < '2' else 'fire'}" for name in clips)
    dataset = post_file(api, "datasets", zipped(clips | {"labels.csv": table})).json()
    training = api.send("POST", "/admin/trainings", kind="pca_rf", dataset_ids=[dataset["id"]])
    api.send("POST", f"/admin/models/{done(api, 'trainings', training)['model_id']}/activate")
    eventually(lambda: all(each["clip"]["status"] != "pending" for each in api.events()))
    with database.connect(url).connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(text("CREATE DATABASE restored"))
    elsewhere = {"database_url": url.removesuffix("postgres") + "restored", "storage_url": tmp_path / "blobs"}

    first = tmp_path / "first"
    assert "Backed up" in cluster.run("backup", first).stdout
    assert "not empty" in cluster.run("restore", first).stderr
    assert "secret key" in cluster.run("restore", first, **elsewhere, secret_key="another key, long enough").stderr
    restored = cluster.run("restore", first, **elsewhere)
    assert "Restored" in restored.stdout, restored.stderr
    cluster.run("backup", second := tmp_path / "second", **elsewhere)

    def content(folder):
        return {
            str(path.relative_to(folder)): sorted(gzip.decompress(path.read_bytes()).splitlines())
            if path.suffix == ".gz"
            else path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file() and path.name != "backup.json"
        }

    before = content(first)
    assert all(
        before[f"{name}.copy.gz"] for name in ("events", "baselines", "models", "moment_vectors", "score_chunks")
    )
    assert sum(name.endswith("clip.mp4") for name in before) > 0
    assert before == content(second)
    with database.sessions(elsewhere["database_url"]).begin() as db:
        db.execute(text("INSERT INTO activations (detector) VALUES ('mission')"))  # Its numbering goes on.
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert all("newer Oddsight" in cluster.run(part, **elsewhere).stderr for part in ("migrate", "worker"))
    next(first.glob("blobs/*/original")).write_bytes(b"rot")
    assert "damaged" in cluster.run("restore", first, **elsewhere).stderr


def test_no_reply_is_a_server_error_or_off_its_schema(cluster, short_video):
    found, sent = contract.faults(cluster.apis[0], 3, contract.some_rows(cluster.apis[0], short_video))
    assert (found, sent > 100) == ({}, True)
