"""An admin's way from a mission's name to an active model and back, over HTTP alone."""

import io
import pickle
import zipfile
from dataclasses import replace

import pytest

from models import model_files
from tests.support import street
from tests.support.service import command, eventually
from tests.support.tasks import done, ended, post_file, zipped


@pytest.fixture(scope="module")
def dataset(service, film):
    files, lines = {}, ["file,split,label"]
    for index in range(12):
        change = street.night_mode if index % 2 else street.clock
        files[f"site/{index}.mp4"] = film(street.changed(street.frames(0.5, seed=index), change, 0)).read_bytes()
        lines.append(f"{index}.mp4,{'train' if index < 8 else 'test'},{'vandalism' if index % 2 else 'normal'}")
    files["site/captions.csv"] = "file,caption\n1.mp4,Maria Lopez sprays a wall in Denver."
    return post_file(service, "datasets", zipped(files | {"site/labels.csv": "\n".join(lines)})).json()


@pytest.fixture(scope="module")
def model(service, dataset):
    training = service.send("POST", "/admin/trainings", kind="mlp", dataset_ids=[dataset["id"]], steps=40, name="night")
    return service.get(f"/admin/models/{done(service, 'trainings', training)['model_id']}")


@pytest.fixture(autouse=True)
def _untrained_afterwards(service):
    yield
    service.send("DELETE", "/admin/models/active")


def model_behind(service, video_id):
    [event] = service.events(service.ended(video_id)["id"])
    return event["model"]


def test_mission_from_a_name_is_used_by_the_next_upload_and_shifts_no_other(service, short_video):
    def classes():
        return service.get(f"/videos/{service.analyse(short_video, missions='graffiti,fire')['id']}/scores")["classes"]

    fire = service.get(f"/videos/{service.analyse(short_video)['id']}/scores")["classes"]["fire"]
    built = service.http.post("/v1/missions", json={"name": "Graffiti", "default": False}, timeout=300).json()
    assert (built["status"], built["validated"], built["warnings"]) == ("ready", False, [])
    assert len(built["concepts"]) > 1
    assert "spray paint" in {each for linked in built["concepts"].values() for each in linked}
    first = classes()
    assert service.get(f"/videos/{service.analyse(short_video)['id']}/scores")["classes"]["fire"] == fire

    concepts = {"a test pattern": ["a black screen", "a blurry view"]}
    assert service.send("PATCH", "/missions/graffiti", concepts=concepts) == built | {"concepts": concepts}
    assert classes()["graffiti"] != first["graffiti"]
    assert service.http.post("/v1/missions", json={"name": "graffiti"}).status_code == 409
    service.send("DELETE", "/missions/graffiti")
    assert service.http.get("/v1/missions/graffiti").status_code == 404


def test_edit_of_a_bundled_mission_outlives_a_migration_until_it_is_deleted(service):
    bundled = service.get("/missions/fire")
    assert service.send("PATCH", "/missions/fire", default=False) == bundled | {"default": False, "edited": True}
    assert command("migrate", data_dir=service.data_dir).returncode == 0
    assert not service.get("/missions/fire")["default"]
    service.send("DELETE", "/missions/fire")
    assert service.get("/missions/fire") == bundled


def test_model_is_compared_activated_and_rolled_back_and_events_name_it(
    service, dataset, model, short_video, long_video
):
    path = f"/admin/models/{model['id']}"
    evaluation = done(service, "evaluations", service.send("POST", f"{path}/compare", dataset_id=dataset["id"]))
    report = evaluation["report"]
    assert (report["model"], report["video_auc"], report["against"]["model"]) == (model["version"], 100, "untrained")
    assert service.http.get(f"/v1/admin/evaluations/{evaluation['id']}/plots/roc").content[1:4] == b"PNG"

    assert service.send("POST", f"{path}/activate")["active"]
    assert service.http.delete(f"/v1{path}").status_code == 409
    ahead = [service.upload(long_video) for _ in range(3)]
    pinned = service.upload(short_video, threshold="0")
    assert service.send("POST", "/admin/models/rollback") == {"model": None, "predictors": []}
    for video_id in ahead:
        service.send("DELETE", f"/videos/{video_id}")
    assert model_behind(service, pinned).startswith(f"{model['version']}+mission-")
    assert model_behind(service, service.upload(short_video, threshold="0")).startswith("mission-")


def test_live_camera_takes_up_an_activated_model_on_the_same_connection(service, model, relay, walking):
    with relay.play(walking) as player:
        camera_id = service.add_camera(url=player.url)
        service.camera_once(camera_id, "learning", "watching")
        service.send("POST", f"/admin/models/{model['id']}/activate")
        eventually(lambda: model["version"] in service.get(f"/cameras/{camera_id}/scores")["model"])
        service.send("DELETE", f"/cameras/{camera_id}")
    assert relay.connections(player.url) == 1


def test_predictive_models_train_as_jobs_and_run_side_by_side_on_a_live_camera(service, relay, walking, short_video):
    content = zipped({"a.mp4": walking.read_bytes(), "labels.csv": "file,split,label\na.mp4,train,normal"})
    ids = [post_file(service, "datasets", content).json()["id"]]
    kinds = ("sa2d", "forward_backward")
    for training in [service.send("POST", "/admin/trainings", kind=kind, dataset_ids=ids, steps=3) for kind in kinds]:
        service.send("POST", f"/admin/models/{done(service, 'trainings', training)['model_id']}/activate")
    try:
        with relay.play(walking) as player:
            camera_id = service.add_camera(url=player.url, missions=[])

            def latest():
                scores = service.get(f"/cameras/{camera_id}/scores")
                return all(scores["detectors"].get(kind, [None])[-1] is not None for kind in kinds) and scores

            scores = eventually(latest, 150)
            service.send("DELETE", f"/cameras/{camera_id}")
        assert scores["detectors"]["sa2d"][0] is None
        assert list(scores["anticipation"]) == ["0.5", "1.0", "1.5", "2.0", "2.5", "3.0"]
        elsewhere = service.analyse(short_video, masks="[[0, 0, 1, 0.9]]")
        assert "not trained on this view" in elsewhere["warnings"][0]
    finally:
        for each in service.get("/admin/models/active")["predictors"]:
            service.send("DELETE", f"/admin/models/active?detector={each['detector']}")
            service.send("DELETE", f"/admin/models/{each['id']}")


def test_bad_model_is_refused_with_the_cause_and_the_active_one_stays(service, model):
    good = service.http.get(f"/v1/admin/models/{model['id']}/content").content
    file = model_files.load(good)
    foreign = replace(file, manifest=file.manifest.model_copy(update={"encoder": "0123456789abcdef"})).dump()
    copy = post_file(service, "models", good).json()
    service.send("POST", f"/admin/models/{model['id']}/activate")
    for content, cause in ((pickle.dumps({}), "pickle"), (good[:-5], "corrupt"), (foreign, "another encoder")):
        reply = post_file(service, "models", content)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    (service.data_dir / "blobs" / copy["id"] / "original").write_bytes(good[:-1] + b"\x01")
    reply = service.http.post(f"/v1/admin/models/{copy['id']}/activate")
    assert (reply.status_code, "checksum" in reply.json()["detail"]) == (422, True)
    assert [each["active"] for each in service.get("/admin/models")["items"]] == [False, True]


def test_training_shows_progress_and_can_be_cancelled(service, dataset, model):
    training = service.send("POST", "/admin/trainings", kind="mlp", dataset_ids=[dataset["id"]], steps=100_000)
    eventually(
        lambda: (now := service.get(f"/admin/trainings/{training['id']}"))["stage"] == "Training" and now["progress"]
    )
    assert service.send("POST", f"/admin/trainings/{training['id']}/cancel")["status"] == "cancelled"
    after = done(service, "evaluations", service.send("POST", "/admin/evaluations", dataset_id=dataset["id"]))
    assert (after["report"]["model"], service.get(f"/admin/trainings/{training['id']}")["model_id"]) == (
        "untrained",
        None,
    )


def test_export_has_no_pixels_and_evaluates_the_same(service, dataset, model):
    export = done(service, "datasets", service.send("POST", f"/admin/datasets/{dataset['id']}/features"))
    with zipfile.ZipFile(io.BytesIO(service.http.get(f"/v1/admin/datasets/{export['id']}/content").content)) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"npz", "csv"}
        assert archive.read("captions.csv").split(b"\r\n")[1] == b"00002.npz,,,a person sprays a wall in a place."
    asked = [
        service.send("POST", "/admin/evaluations", dataset_id=each["id"], model_id=model["id"])
        for each in (dataset, export)
    ]
    first, second = (done(service, "evaluations", each)["report"] for each in asked)
    assert first == second


def test_verdicts_become_a_dataset(service, short_video):
    for verdict in ({"verdict": "false_alarm"}, {"verdict": "incident", "label": "shooting"}):
        [event] = service.events(service.analyse(short_video, threshold="0")["id"])
        service.send("PUT", f"/events/{event['id']}/verdict", **verdict)
        eventually(lambda path=f"/events/{event['id']}": service.get(path)["clip_url"])
    rows = done(service, "datasets", service.send("POST", "/admin/datasets/verdicts"))["rows"]
    assert {"normal", "shooting"} <= {*rows["train"], *rows["test"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"no archive", "ZIP"),
        (zipped({"a.mp4": ""}), "one labels.csv"),
        (zipped({"labels.csv": "file,split,label\n../../a.mp4,train,normal"}), "line 2: ../../a.mp4 lies outside"),
    ],
    ids=["not-zip", "no-labels", "outside"],
)
def test_bad_dataset_fails_with_its_cause(service, content, cause):
    failed = ended(service, "datasets", post_file(service, "datasets", content).json())
    assert (failed["status"], cause in failed["error"]) == ("failed", True)
    assert service.http.post("/v1/admin/trainings", json={"dataset_ids": [failed["id"]]}).status_code == 409
