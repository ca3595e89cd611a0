"""Cameras as named scenes for uploads: settings, baselines and false alarms."""

import uuid

import pytest
from sqlalchemy import func, select, update

from app.store.tables import Baseline, Suppression
from tests.support import street, videos
from tests.support.service import eventually
from tests.support.street import Mover


@pytest.fixture(scope="module")
def normal(film):
    return film(street.frames(20))


@pytest.fixture(scope="module")
def operator(service):
    return {"Authorization": f"Bearer {service.send('POST', '/admin/keys', role='operator')['key']}"}


def events_in(service, path, camera_id):
    return service.events(service.analyse(path, camera_id=camera_id)["id"])


def test_only_sent_fields_change_and_names_are_unique(service):
    camera = service.send("POST", "/cameras", name=f" {uuid.uuid4()} ", zones=[[0, 0, 0.5, 0.5]], missions=["Fire"])
    path = f"/cameras/{camera['id']}"
    assert (camera["status"], camera["missions"], camera["false_alarms_per_day"]) == ("idle", ["fire"], 1)
    assert service.send("PATCH", path, missions=None) == camera | {"missions": None} == service.get(path)
    assert service.http.post("/v1/cameras", json={"name": camera["name"]}).status_code == 409
    assert service.http.patch(f"/v1/cameras/{service.add_camera()}", json={"name": camera["name"]}).status_code == 409


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": None}, "name"),
        ({"enabled": None}, "enabled"),
        ({"missions": ["flood"]}, "flood"),
        ({"false_alarms_per_day": 0}, "false_alarms_per_day"),
        ({"snoozed_until": "2030-01-01T00:00:00"}, "timezone"),
        ({"url": "file:///video.mp4"}, "must start with"),
        ({"url": "rtsp://a:b@127.0.0.1:1/", "password": "c", "enabled": False}, "differs"),
    ],
)
def test_bad_setting_is_refused_with_its_cause(service, body, cause):
    reply = service.http.patch(f"/v1/cameras/{service.add_camera()}", json=body)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_only_an_admin_sets_or_sees_how_a_camera_is_reached(service, operator):
    path = f"/v1/cameras/{service.add_camera(enabled=False, url='rtsp://a:b@127.0.0.1:1/')}"
    for body in ({"url": "rtsp://127.0.0.1:2/"}, {"url": None}, {"password": "c"}, {"verify_tls": False}):
        assert service.http.patch(path, json=body, headers=operator).status_code == 403
        assert service.http.post("/v1/cameras", json={"name": "x", **body}, headers=operator).status_code == 403
    assert service.http.delete(path, headers=operator).status_code == 403
    shown = service.http.patch(path, json={"masks": [[0, 0, 1, 0.1]]}, headers=operator).json()
    assert (shown["url"], shown["username"], service.http.get(path).json()["username"]) == (None, None, "a")


def test_baseline_upload_teaches_its_camera_until_a_reset(service, normal, running):
    camera_id = service.add_camera()
    path, before = f"/cameras/{camera_id}", service.analyse(running, camera_id=camera_id)
    assert (service.events(before["id"]), "no baseline" in before["warnings"][0]) == ([], True)
    taught = service.analyse(normal, camera_id=camera_id, purpose="baseline", threshold="0")
    assert (service.events(taught["id"]), taught["warnings"]) == ([], [])

    [event] = events_in(service, running, camera_id)
    assert (event["label"], event["camera_id"], "fast" in event["reason"]) == ("unusual_activity", camera_id, True)
    learnt = service.get(path)["baseline"]
    assert (learnt["seconds"], learnt["threshold"]) == (pytest.approx(20, abs=0.2), event["threshold"])

    strict = service.send("PATCH", path, false_alarms_per_day=0.05)["baseline"]["threshold"]
    assert events_in(service, running, camera_id)[0]["threshold"] == pytest.approx(strict, abs=1e-3)
    assert strict > event["threshold"]
    service.send("DELETE", f"{path}/baseline")
    assert (service.get(path)["baseline"], events_in(service, running, camera_id)) == (None, [])


def test_upload_keeps_the_baseline_that_it_was_accepted_with(service, normal, running, long_video):
    camera_id = service.add_camera(normal)
    ahead = [service.upload(long_video) for _ in range(4)]
    waiting = service.upload(running, camera_id=camera_id)
    service.send("DELETE", f"/cameras/{camera_id}/baseline")
    for video_id in ahead:
        service.send("DELETE", f"/videos/{video_id}")
    assert len(service.events(service.ended(waiting)["id"])) == 1


def test_baselines_uploaded_together_all_count_and_leave_one_row(service, short_video):
    camera_id = service.add_camera()
    for video_id in [service.upload(short_video, camera_id=camera_id, purpose="Baseline") for _ in range(4)]:
        service.ended(video_id)
    assert service.get(f"/cameras/{camera_id}")["baseline"]["seconds"] == pytest.approx(4 * 3.9)
    with service.sessions()() as db:
        assert db.scalar(select(func.count()).where(Baseline.camera_id == camera_id)) <= 2


def test_baseline_of_another_view_is_not_learnt_and_says_so(service, normal, film):
    video = service.analyse(film(street.frames(6, ground=3)), camera_id=service.add_camera(normal), purpose="baseline")
    assert "reset its baseline" in video["warnings"][0]


@pytest.mark.parametrize("fields", [{"purpose": "baseline"}, {"camera_id": str(uuid.uuid4())}, {"camera_id": "gate"}])
def test_upload_must_name_a_real_camera(service, short_video, fields):
    reply = service.post_video(short_video, **fields)
    assert (reply.status_code, "camera_id" in reply.json()["detail"]) == (422, True)


def test_camera_with_no_missions_has_only_the_scene(service, short_video):
    scores = service.get(
        f"/videos/{service.analyse(short_video, camera_id=service.add_camera(missions=[]))['id']}/scores"
    )
    assert (scores["classes"], list(scores["detectors"])) == ({}, ["scene"])


def test_false_alarm_quietens_its_look_alikes_on_that_camera_and_nothing_else(service, normal, running, film):
    camera_id, other_id = service.add_camera(normal), service.add_camera(normal)
    [event] = events_in(service, running, camera_id)
    service.send("PUT", f"/events/{event['id']}/verdict", verdict="false_alarm")
    alike = film(street.frames(8, [Mover(140, 86, 2)], seed=2))
    assert events_in(service, alike, camera_id) == []
    assert len(events_in(service, alike, other_id)) == 1
    for different in (Mover(90, 60, 2), Mover(140, 170, 2)):  # Elsewhere; far faster.
        assert len(events_in(service, film(street.frames(7, [different], seed=2)), camera_id)) == 1

    [listed] = service.get(path := f"/cameras/{camera_id}/suppressions")["items"]
    assert (listed["event_id"], listed["expires_at"] > listed["created_at"]) == (event["id"], True)
    service.send("DELETE", f"{path}/{listed['id']}")
    assert len(events_in(service, alike, camera_id)) == 1
    assert service.get(f"/events/{event['id']}")["verdict"] == "false_alarm"


def test_suppression_spares_another_incident_and_ends_with_its_time_or_verdict(service, footage, film):
    camera_id, path = service.add_camera(), footage / "incidents"
    fire = film(videos.pictures(path / "Arson016.mp4", 42, 48, every=3))
    [event] = events_in(service, fire, camera_id)
    verdict, listed = f"/events/{event['id']}/verdict", f"/cameras/{camera_id}/suppressions"
    service.send("PUT", verdict, verdict="false_alarm")
    assert events_in(service, fire, camera_id) == []
    other_fire = film(videos.pictures(path / "Explosion016.mp4", 4, 14, every=3))
    assert {each["label"] for each in events_in(service, other_fire, camera_id)} & {"fire", "explosion"}
    service.send("DELETE", verdict)
    assert service.get(listed)["items"] == []

    service.send("PUT", verdict, verdict="false_alarm")
    with service.sessions().begin() as db:
        db.execute(update(Suppression).where(Suppression.camera_id == camera_id).values(expires_at=func.now()))
    assert (service.get(listed)["items"], len(events_in(service, fire, camera_id))) == ([], 1)


def test_deleting_a_camera_removes_what_it_saw_and_keeps_uploads(service, relay, walking, short_video):
    with relay.play(walking) as player:
        camera_id = service.add_camera(url=player.url, threshold=0)
        [live] = eventually(lambda: service.events(camera_id=camera_id))
        [uploaded] = events_in(service, short_video, camera_id)
        service.send("DELETE", f"/cameras/{camera_id}")
        eventually(lambda: relay.readers(player.url) == 0)
    assert service.http.get(f"/v1/events/{live['id']}").status_code == 404
    assert service.get(f"/events/{uploaded['id']}")["camera_id"] is None
    assert not (service.data_dir / "blobs" / camera_id).exists()
