import csv
import hashlib
import io
from uuid import uuid4

import pytest

from tests.support.analysis import DEFAULTS, analyse
from tests.support.service import eventually


@pytest.fixture(scope="module")
def video(service, short_video):
    return service.analyse(short_video)


def stored(service):
    return {path.name for path in (service.data_dir / "blobs").iterdir()}


def test_upload_reads_back_with_its_facts(video, short_video):
    expected = {"progress": 1, "error": None, "warnings": [], "filename": "short.mp4", "frames": 40, "duration_s": 4}
    expected |= {"width": 320, "height": 240, "missions": DEFAULTS, "detectors": ["mission"]}
    assert {name: video[name] for name in expected} == expected
    assert video["sha256"] == hashlib.sha256(short_video.read_bytes()).hexdigest()
    assert "ExecutionProvider" in video["runtime"]


def test_scores_are_those_of_the_pipeline(service, models, video, short_video):
    scores, expected = service.get(f"/videos/{video['id']}/scores"), analyse(models, short_video)
    assert (scores["t"], scores["score"]) == (expected.t.tolist(), pytest.approx(expected.score, abs=1e-3))
    assert (scores["threshold"], scores["next_from"], scores["gaps"], scores["anticipation"]) == (0.5, None, [], None)
    assert list(scores["classes"]) == DEFAULTS
    assert scores["detectors"] == {"mission": scores["score"]}


def test_scores_come_by_range_thinned_or_as_csv(service, video):
    path = f"/videos/{video['id']}/scores"
    whole = service.get(path)
    assert service.get(path, **{"from": 1, "to": 1.2})["t"] == [1, 1.1, 1.2]
    assert service.get(path, **{"from": 99})["t"] == []
    assert service.get(path, max_points=1)["score"] == [max(whole["score"])]
    rows = list(csv.DictReader(io.StringIO(service.http.get(f"/v1{path}?format=csv").text)))
    assert [float(row["fire"]) for row in rows] == whole["classes"]["fire"]


def test_more_than_twenty_thousand_scores_come_in_pages(service, tmp_path):
    from tests.support import videos

    part = videos.write(tmp_path / "part.mp4", videos.scene(1, fps=500, size=(32, 32), speed=0), fps=500)
    path = f"/videos/{service.analyse(videos.repeat(part, tmp_path / 'many.mp4', 41))['id']}/scores"
    first = service.get(path)
    rest = service.get(path, **{"from": first["next_from"]})
    assert (len(first["t"]), rest["next_from"]) == (20_000, None)
    assert first["t"] + rest["t"] == pytest.approx([index / 500 for index in range(20_500)])


@pytest.mark.parametrize(
    ("header", "part"), [("bytes=10-19", slice(10, 20)), ("bytes=-5", slice(-5, None)), ("bytes=7-", slice(7, None))]
)
def test_content_honours_range(service, video, short_video, header, part):
    reply = service.http.get(f"/v1/videos/{video['id']}/content", headers={"Range": header})
    assert (reply.status_code, reply.content) == (206, short_video.read_bytes()[part])


def test_file_name_stays_a_name(service, short_video):
    video = service.analyse(short_video, name="../../étage <b>.html")
    reply = service.http.get(f"/v1/videos/{video['id']}/content")
    assert video["filename"] == "étage <b>.html"
    assert (reply.headers["content-type"], reply.content) == ("application/octet-stream", short_video.read_bytes())


@pytest.mark.parametrize(
    "missions",
    ["fire,traffic_accident", "Traffic accident; FIRE", '["fire", "traffic-accident"]', ["fire", "traffic_accident"]],
)
def test_missions_may_be_typed_any_usual_way(service, short_video, missions):
    video = service.analyse(short_video, missions=missions, threshold="")
    assert list(service.get(f"/videos/{video['id']}/scores")["classes"]) == ["fire", "traffic_accident"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"missions": "fier"}, "no mission named 'fier'"),
        ({"missions": "[]"}, "missions"),
        ({"threshold": "1.5"}, "threshold"),
        ({"threshold": "nan"}, "threshold"),
        ({"treshold": "0.5"}, "treshold"),
        ({"recorded_at": "2026-05-01T12:00:00"}, "timezone"),
        ({"masks": "[[0, 0, 640, 480]]"}, "masks"),
        ({"masks": "top left"}, "send JSON"),
        ({"describe": "perhaps"}, "describe"),
    ],
)
def test_bad_option_is_named_and_nothing_is_kept(service, short_video, fields, cause):
    before = stored(service)
    reply = service.post_video(short_video, **fields)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert stored(service) <= before


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {}}, 415),
        ({"files": {"describe": (None, "true")}}, 422),
        ({"files": {"file": (None, "video.mp4")}}, 422),
        ({"files": [("file", ("a.mp4", b"a")), ("file", ("b.mp4", b"b"))]}, 422),
        ({"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 400),
        ({"content": b"nonsense", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 400),
    ],
)
def test_malformed_upload_is_refused(service, request_, status):
    assert service.http.post("/v1/videos", **request_).status_code == status


def test_byte_limit_holds_when_no_length_is_declared(service):
    before = stored(service)
    body = [b'--b\r\nContent-Disposition: form-data; name="file"; filename="v"\r\n\r\n', *[bytes(1_000_000)] * 21]
    reply = service.http.post(
        "/v1/videos", content=iter(body), headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert (reply.status_code, "20,000,000" in reply.json()["detail"]) == (413, True)
    assert stored(service) <= before


def test_retry_with_an_idempotency_key_gives_the_same_video(service, short_video):
    headers = {"Idempotency-Key": str(uuid4())}
    assert service.upload(short_video, headers=headers) == service.upload(short_video, headers=headers)
    assert service.post_video(short_video, headers=headers, threshold="0").status_code == 409


def test_file_that_is_no_video_fails_once_with_its_cause(service, tmp_path):
    (path := tmp_path / "empty.mp4").touch()
    video = service.ended(service.upload(path))
    assert (video["status"], video["error"]) == ("failed", "The file is empty.")
    assert service.log.count(video["id"]) == 1


def test_running_video_shows_progress_and_events_and_can_be_cancelled(service, long_video):
    video_id = service.upload(long_video, threshold="0")
    eventually(lambda: service.get(f"/videos/{video_id}")["progress"])
    [event] = service.events(video_id)
    running = service.get(f"/videos/{video_id}")
    assert (running["status"], event["end_s"]) == ("running", None)
    assert 0 < running["progress"] < 1
    assert running["eta_s"] > 0
    cancelled = service.http.post(f"/v1/videos/{video_id}/cancel").json()
    assert cancelled["status"] == "cancelled"
    assert service.events(video_id)[0]["end_s"] == cancelled["duration_s"]
    assert len(service.get(f"/videos/{video_id}/scores")["t"]) == cancelled["frames"] < 1200


def test_done_video_cannot_be_cancelled(service, video):
    assert service.http.post(f"/v1/videos/{video['id']}/cancel").status_code == 409


def test_deleting_a_running_video_removes_all_of_it(service, long_video):
    video_id = service.upload(long_video, threshold="0")
    eventually(lambda: service.events(video_id))
    assert service.http.delete(f"/v1/videos/{video_id}").status_code == 204
    assert service.http.get(f"/v1/videos/{video_id}").status_code == 404
    assert (service.events(video_id), video_id in stored(service)) == ([], False)


def test_missions_show_their_graphs(service):
    assert len(service.get("/missions")["items"]) == 16
    assert "flames" in service.get("/missions/fire")["concepts"]["a fire"]
