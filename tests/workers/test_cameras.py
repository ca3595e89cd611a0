"""Connections to cameras, and what goes wrong with them in the field."""

import base64
import time
from contextlib import ExitStack
from urllib.parse import quote

import cv2
import numpy as np
import pytest
import redis
from sqlalchemy import text

from app.store.tables import Base
from tests.support import streams, street
from tests.support.service import eventually, free_port
from tests.support.streams import PASSWORD, USERNAME, Relay
from workers.video.stream import Endpoint, Stream

pytestmark = pytest.mark.realtime
ONLINE = ("learning", "watching")


@pytest.fixture(autouse=True)
def _no_camera_is_left_on(service):
    yield
    for camera in service.get("/cameras", limit=1000)["items"]:
        if camera["url"]:
            service.send("DELETE", f"/cameras/{camera['id']}")


@pytest.fixture(scope="module")
def locked(relay, walking):
    with relay.play(walking, relay.url("locked")) as player:
        yield player.url


@pytest.fixture(scope="module")
def mjpeg():
    with streams.serving(streams.mjpeg(street.frames(10))) as url:
        yield url


def probe(service, **connection):
    return service.send("POST", "/cameras/test", **connection)


def offline_gaps(scores):
    """A stream that is cut in the middle of a frame also leaves a damaged one."""
    return [gap for gap in scores["gaps"] if gap["reason"] == "offline"]


def with_login(url, password):
    return url.replace("://", f"://{USERNAME}:{password}@")


def test_camera_learns_unaided_and_has_a_score_for_each_frame(service, relay, walking):
    with relay.play(walking) as player:
        camera_id = service.add_camera(url=player.url)
        service.camera_once(camera_id, "learning")
        early = eventually(lambda: (scores := service.get(f"/cameras/{camera_id}/scores"))["t"] and scores, 10)
        camera = service.camera_once(camera_id, "watching")
        scores = service.get(f"/cameras/{camera_id}/scores")
    assert set(early["detectors"]) == {"mission", "scene"}
    assert scores["t"][-1] == pytest.approx(time.time(), abs=10)
    assert np.median(np.diff(scores["t"])) == pytest.approx(0.1, abs=0.005)
    assert scores["gaps"] == []
    assert (camera["baseline"]["ready"], camera["baseline"]["provisional"]) == (True, True)
    assert camera["lag_s"] < 10


def test_offline_camera_leaves_a_gap_and_a_notice_closes_its_event_and_resumes_unaided(service, relay, walking):
    camera_id = service.add_camera(url=(url := relay.url()), threshold=0)
    assert "no stream at this path" in service.camera_once(camera_id, "offline")["status_detail"]
    with relay.play(walking, url):
        [event] = eventually(lambda: service.events(camera_id=camera_id))
        assert event["end_s"] is None
    service.camera_once(camera_id, "offline")
    scores = service.get(f"/cameras/{camera_id}/scores")
    assert service.get(f"/events/{event['id']}")["end_s"] == pytest.approx(scores["t"][-1], abs=0.2)
    assert [gap["from"] for gap in offline_gaps(scores)] == [scores["t"][-1]]
    with relay.play(walking, url):
        service.camera_once(camera_id, *ONLINE)
        [gap] = offline_gaps(service.get(f"/cameras/{camera_id}/scores", max_points=2))
        notices = [each["type"] for each in service.notices(camera_id=camera_id) if each["event"] is None]
    assert gap["from"] == scores["t"][-1] < gap["to"]
    assert notices == ["camera.offline", "camera.online"] * 2


def test_silent_cameras_go_offline_and_harm_no_other(service, relay, walking):
    with relay.play(walking) as sound, relay.play(walking) as stalling, streams.silent_url() as mute:
        ids = [service.add_camera(url=url) for url in (sound.url, stalling.url, mute)]
        service.camera_once(ids[1], *ONLINE)
        stalling.paused = True
        assert "sent nothing" in service.camera_once(ids[1], "offline")["status_detail"]
        stalling.paused = False
        assert "sent no video" in service.camera_once(ids[2], "offline")["status_detail"]
        service.camera_once(ids[1], *ONLINE)
        scores = service.get(f"/cameras/{ids[0]}/scores")
    assert scores["gaps"] == []
    assert len(scores["t"]) > 40


@pytest.mark.parametrize("way", ["fields", "encoded", "pasted", "tls", "mjpeg"])
def test_awkward_password_works_and_the_test_gives_a_snapshot(service, relay, locked, mjpeg, way):
    login = {"username": USERNAME, "password": PASSWORD}
    connection = {
        "fields": {"url": locked, **login},
        "encoded": {"url": with_login(locked, quote(PASSWORD, safe=""))},
        "pasted": {"url": with_login(locked, PASSWORD)},
        "tls": {"url": locked.replace("rtsp", "rtsps").replace(str(relay.port), str(relay.tls_port), 1), **login},
        "mjpeg": {"url": f"{mjpeg}/video", **login},
    }[way]
    found = probe(service, **connection)
    assert found["ok"], found["error"]
    jpeg = base64.b64decode(found["snapshot"].removeprefix("data:image/jpeg;base64,"))
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)


def test_each_failure_has_its_own_cause(service, relay, locked, mjpeg):
    login = {"username": USERNAME, "password": PASSWORD}
    tls = f"rtsps://127.0.0.1:{relay.tls_port}/{locked.rpartition('/')[2]}"
    causes = [
        ({"url": with_login(locked, "wrong")}, "refused the username or password"),
        ({"url": with_login(f"{mjpeg}/video", "wrong")}, "refused the username or password"),
        ({"url": f"rtsp://127.0.0.1:{free_port()}/stream"}, "unreachable"),
        ({"url": relay.url()}, "no stream at this path"),
        ({"url": tls, "verify_tls": True, **login}, "certificate"),
        ({"url": f"{mjpeg}/moved", **login}, "could not be opened"),
        ({"url": f"{service.url}/healthz"}, "RTSP or MJPEG"),
    ]
    for connection, cause in causes:
        found = probe(service, **connection)
        assert not found["ok"]
        assert cause in found["error"]


def test_password_is_in_no_reply_log_message_or_table(service, locked, mjpeg):
    dead = f"127.0.0.1:{free_port()}"
    secret = quote(PASSWORD, safe="")
    urls = [
        with_login(locked, secret),
        with_login(f"{mjpeg}/video", PASSWORD),
        with_login(f"rtsp://{dead}/stream", PASSWORD),
        f"http://{dead}/video.cgi?user=admin&pwd={secret}",
        f"rtsp://{dead}/user=admin_password={secret}_channel=1",
    ]
    with redis.Redis(unix_socket_path=service.addresses["broker_url"].removeprefix("redis+socket://")) as broker:
        with broker.monitor() as monitor:
            ids = [service.add_camera(url=url) for url in urls]
            seen = [service.camera_once(each, *ONLINE) for each in ids[:2]]
            seen += [service.camera_once(each, "offline") for each in ids[2:]]
            seen += [service.send("POST", f"/cameras/{ids[2]}/test"), service.notices()]
            broker.echo("the end")
            while "the end" not in (command := monitor.next_command()["command"]):
                seen.append(command)
        assert any("run_job" in each for each in seen)
    for body in ({"url": with_login("ftp://host/", PASSWORD)}, {"url": urls[0], "transport": urls[0]}):
        seen.append(service.http.post("/v1/cameras", json={"name": "refused", **body}).text)
    with service.sessions()() as db:
        seen += [
            db.execute(text(f"SELECT * FROM {name}")).all() for name in Base.metadata.tables if name != "baselines"
        ]
    assert PASSWORD[:3] + "@" not in (everything := f"{seen} {service.log}")
    assert secret[:6] not in everything


def test_camera_that_refuses_tcp_is_watched_once_its_transport_is_changed(service, walking, tmp_path):
    with ExitStack() as stack:
        player = stack.enter_context(stack.enter_context(Relay(tmp_path, ("udp",))).play(walking))
        camera_id = service.add_camera(url=player.url)
        assert "transport tcp" in service.camera_once(camera_id, "offline")["status_detail"]
        service.send("PATCH", f"/cameras/{camera_id}", transport="udp")
        service.camera_once(camera_id, *ONLINE)


def test_settings_take_effect_on_the_same_connection(service, relay, walking):
    with relay.play(walking) as player:
        camera_id = service.add_camera(url=player.url)
        service.camera_once(camera_id, *ONLINE)
        service.send("PATCH", f"/cameras/{camera_id}", missions=["Fire"], threshold=0.9, masks=[street.TREE])

        def latest():
            return service.get(f"/cameras/{camera_id}/scores", **{"from": time.time() - 4})

        eventually(lambda: (scores := latest())["threshold"] == 0.9 and list(scores["classes"]) == ["fire"])
        assert relay.connections(player.url) == 1
        assert service.send("PATCH", f"/cameras/{camera_id}", enabled=False)["status"] == "idle"
        eventually(lambda: relay.readers(player.url) == 0)


def test_slow_reader_drops_frames_and_stays_current(relay, walking):
    with relay.play(walking) as player, Stream(Endpoint(player.url, "tcp", False)) as stream:
        times, damaged = [], False
        for frame in stream.frames(lambda: None):
            times, damaged = [*times, frame.t_s], damaged or frame.damaged
            if len(times) == 16:
                break
            time.sleep(0.4)
    assert not damaged
    assert times[-1] - times[0] > 3  # Sixteen frames in a row would span a second and a half.
