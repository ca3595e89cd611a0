"""What is kept, what can be found, and what is left after a deletion."""

import io
import zipfile

from sqlalchemy import func, select, text

from app.store.tables import Base, Moment, MomentVector
from models.scene.baseline import Baseline
from tests.support import street, videos
from tests.support.service import eventually
from tests.support.tasks import done


def traces(service, *ids):
    """Every row and stored file that names any of these, the audit log apart."""
    with service.sessions()() as db:
        tables = Base.metadata.tables.keys() - {"audit"}
        query = "SELECT count(*) FROM {} AS whole WHERE whole::text ~ :ids"
        found = [name for name in tables if db.scalar(text(query.format(name)), {"ids": "|".join(ids)})]
        counts = db.execute(select(*(select(func.count(each.id)).scalar_subquery() for each in (Moment, MomentVector))))
        found += ["moment_vectors"] * (len(set(counts.one())) > 1)
    return found + [path for path in (service.data_dir / "blobs").rglob("*") if any(each in str(path) for each in ids)]


def files_of(service, source_id):
    return [path for path in (service.data_dir / "blobs" / source_id).rglob("*") if path.is_file()]


def with_clip(service, path, **fields):
    [event] = service.events(service.analyse(path, threshold="0", **fields)["id"])
    return eventually(lambda: (now := service.get(f"/events/{event['id']}"))["clip_url"] and now)


def names_in(service, dataset):
    content = service.http.get(f"/v1/admin/datasets/{done(service, 'datasets', dataset)['id']}/content").content
    return zipfile.ZipFile(io.BytesIO(content)).namelist()


def test_deleted_video_and_event_leave_nothing_not_even_in_datasets(service, film):
    events = [with_clip(service, film(videos.scene(1, seed=seed))) for seed in range(3)]
    for event in events:
        service.send("PUT", f"/events/{event['id']}/verdict", verdict="false_alarm")
    dataset = service.send("POST", "/admin/datasets/verdicts")
    export = service.send("POST", f"/admin/datasets/{dataset['id']}/features")
    exported = len(names_in(service, export))
    cached = {path.name for path in files_of(service, dataset["id"]) if path.suffix == ".npz"}
    assert {"events", "moments", "score_chunks", "notices"} <= set(traces(service, events[0]["video_id"]))

    service.send("DELETE", f"/videos/{events[0]['video_id']}")
    service.send("DELETE", f"/events/{events[1]['id']}")
    eventually(lambda: not traces(service, events[0]["video_id"], events[0]["id"], events[1]["id"]))
    assert "moments" not in traces(service, events[1]["video_id"])
    assert [f"{event['id']}.mp4" in names_in(service, dataset) for event in events] == [False, False, True]
    assert len(names_in(service, export)) == exported - 2
    assert len(cached - {path.name for path in files_of(service, dataset["id"])}) >= 2
    for each in (export, dataset):
        service.send("DELETE", f"/admin/datasets/{each['id']}")
    eventually(lambda: not traces(service, dataset["id"], export["id"]))


def baseline_of(service, camera_id):
    with service.sessions()() as db:
        query = text("SELECT packed FROM baselines WHERE current AND camera_id = :id")
        return Baseline.load(db.scalar(query, {"id": camera_id}))


def test_deleted_baseline_video_takes_its_looks_along_and_leaves_the_others(service, film):
    camera_id = service.add_camera(film(street.frames(6)))
    first = baseline_of(service, camera_id).digests
    video = service.analyse(film(street.frames(6, seed=3)), camera_id=camera_id, purpose="baseline")
    assert baseline_of(service, camera_id).digests > first
    service.send("DELETE", f"/videos/{video['id']}")
    eventually(lambda: baseline_of(service, camera_id).digests == first)
    assert baseline_of(service, camera_id).ready


def test_features_only_upload_keeps_scores_paths_and_vectors_and_no_pixels(service, short_video):
    video = service.analyse(short_video, threshold="0", features_only="true", describe="true")
    [event] = service.events(video["id"])
    eventually(lambda: not files_of(service, video["id"]))
    assert (event["frame_url"], event["clip"]["status"], event["description"]["status"]) == (None, "skipped", "skipped")
    assert event["reasoning_paths"]
    assert service.get(f"/videos/{video['id']}/scores") == service.get(
        f"/videos/{service.analyse(short_video, threshold='0')['id']}/scores"
    )
    assert service.get("/search", q="a blue block", video_id=video["id"])["items"][0]["event"]["id"] == event["id"]
    assert service.http.get(f"/v1/videos/{video['id']}/content").status_code == 404
    assert service.http.post(f"/v1/events/{event['id']}/description").status_code == 409


def test_features_only_camera_stores_no_picture_and_a_deleted_one_leaves_nothing(service, relay, walking):
    with relay.play(walking) as player:
        private, usual = (service.add_camera(url=player.url, threshold=0, features_only=each) for each in (True, False))
        eventually(lambda: all(service.events(camera_id=each) for each in (private, usual)))
        eventually(lambda: all("moments" in traces(service, each) for each in (private, usual)))
        assert service.http.get(f"/v1/cameras/{usual}/frame").content[:2] == b"\xff\xd8"
        for each in (private, usual):
            service.send("PATCH", f"/cameras/{each}", enabled=False)
    assert not files_of(service, private)
    assert service.events(camera_id=private)[0]["clip"]["status"] == "skipped"
    ids = [private, usual, service.events(camera_id=usual)[0]["id"]]
    for each in ids[:2]:
        service.send("DELETE", f"/cameras/{each}")
    eventually(lambda: not traces(service, *ids))


def test_blurred_link_does_not_open_the_original(service, film):
    event = with_clip(service, film(videos.scene(0.5)))
    assert service.http.get(f"/v1/events/{event['id']}/blurred/clip").status_code == 409
    service.send("POST", f"/events/{event['id']}/blurred")
    url = eventually(lambda: service.get(f"/events/{event['id']}")["blurred_clip_url"], 250)
    assert service.http.get(url, headers={"Authorization": ""}).content[4:8] == b"ftyp"
    assert service.http.get(url.replace("/blurred", ""), headers={"Authorization": ""}).status_code == 401


def test_search_finds_a_fire_merges_its_moments_and_obeys_its_filters(service, footage, short_video):
    camera_id = service.add_camera()
    fire = service.analyse(footage / "incidents/Arson016.mp4", camera_id=camera_id, recorded_at="2020-01-01T00:00:00Z")
    service.analyse(short_video, camera_id=camera_id)

    def search(**filters):
        return service.get("/search", q="a vehicle on fire", camera_id=camera_id, **filters)["items"]

    best = search()[0]
    assert (best["video_id"], best["event"]["label"]) == (fire["id"], "fire")
    assert 33 < best["peak_s"] <= best["end_s"] > best["start_s"]
    assert len(search(limit=1)) == 1
    assert fire["id"] not in {hit["video_id"] for hit in search(since="2021-01-01T00:00:00Z")}
    assert max(hit["end_s"] for hit in search(until="2020-01-01T00:00:20Z")) < 20
