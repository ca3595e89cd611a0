"""The event stream, webhooks, clips, signed URLs and CORS."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import httpx
import pytest
from standardwebhooks import Webhook

from app.settings import Settings
from app.store import links
from app.store.vault import Vault
from tests.support import browser, streams
from tests.support.service import eventually, free_port


@contextmanager
def receiver(service, answer=lambda _count: 204, **settings):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(answer(len(received)))
            self.end_headers()

    with streams.serving(Handler) as url:
        webhook = service.send("POST", "/admin/webhooks", url=f"{url}/hook?token=hidden", **settings)
        path = f"/admin/webhooks/{webhook['id']}"
        yield SimpleNamespace(
            path=path,
            notices=lambda: [Webhook(webhook["secret"]).verify(*each) for each in received],
            ids=lambda: [headers["webhook-id"] for _, headers in received],
            log=lambda: service.get(f"{path}/deliveries")["items"],
        )
        service.send("DELETE", path)


def one_event(service, path):
    [event] = service.events(service.analyse(path, threshold="0")["id"])
    eventually(lambda: service.get(f"/events/{event['id']}")["clip"]["status"] != "pending")
    return service.get(f"/events/{event['id']}")


@pytest.fixture(scope="module")
def event(service, running):
    return one_event(service, running)


def test_stream_url_leads_to_a_signed_webhook_before_any_description_and_then_to_a_clip(
    service, relay, walking, short_video
):
    with receiver(service) as hook:
        one_event(service, short_video)  # An upload, of which this webhook hears nothing.
        with relay.play(walking) as player:
            camera_id = service.add_camera(url=player.url, threshold=0, describe=True)
            started = eventually(lambda: next((each for each in hook.notices() if each["event"]), None))
        assert (started["type"], started["camera"]["id"]) == ("event.started", camera_id)
        assert started["event"]["description"]["status"] == "pending"
        url = eventually(
            lambda: next((url for each in hook.notices() if (url := (each["event"] or {}).get("clip_url"))), None)
        )
        assert httpx.get(url, trust_env=False).headers["content-type"] == "video/mp4"
        assert httpx.get(started["event"]["frame_url"], trust_env=False).content[:2] == b"\xff\xd8"
        assert {"event.ended", "camera.offline"} <= {each["type"] for each in hook.notices()}
        assert "hidden" not in json.dumps(service.get("/admin/webhooks"))
        service.send("DELETE", f"/cameras/{camera_id}")


def test_failed_delivery_is_retried_under_one_id_and_logged(service, short_video):
    with receiver(service, lambda count: 503 if count < 2 else 200, uploads=True, types=["event.ended"]) as hook:
        event = one_event(service, short_video)
        [delivery] = eventually(lambda: [each for each in hook.log() if each["status"] == "delivered"])
        assert [each["status_code"] for each in delivery["attempts"]] == [503, 200]
        assert (hook.ids(), delivery["event_id"]) == ([delivery["id"]] * 2, event["id"])
        service.send("POST", f"{hook.path}/deliveries/{delivery['id']}/retry")
        eventually(lambda: len(hook.ids()) == 3)


def test_webhooks_that_hang_or_are_down_hold_up_no_other(service):
    released = threading.Event()
    down = f"/admin/webhooks/{service.send('POST', '/admin/webhooks', url=f'http://127.0.0.1:{free_port()}/')['id']}"
    with receiver(service, lambda _count: released.wait() and 200) as hanging, receiver(service) as sound:
        for path in [hanging.path] * 30 + [down, sound.path]:
            service.send("POST", f"{path}/test")
        assert eventually(sound.notices)[0]["type"] == "ping"
        assert not any(each["attempts"] for each in hanging.log())
        released.set()
    attempts = eventually(lambda: service.get(f"{down}/deliveries")["items"][0]["attempts"])
    assert "could not be reached" in attempts[0]["error"]
    service.send("DELETE", down)


def test_stream_resumes_after_the_last_id_and_has_uploads_only_if_asked(service, event):
    def about(notices):
        return [each for each in notices if each["event"] and each["event"]["id"] == event["id"]]

    first, *rest = about(service.notices(uploads=True))
    assert [each["type"] for each in (first, *rest)] == ["event.started", "event.ended", "event.updated"]
    assert [each["id"] for each in about(service.notices(first["id"], uploads=True))] == [each["id"] for each in rest]
    assert about(service.notices()) == []


def test_event_that_outlasts_a_snooze_is_told_then(service, relay, walking):
    later = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with relay.play(walking) as player:
        camera_id = service.add_camera(url=player.url, threshold=0, snoozed_until=later)
        eventually(lambda: service.events(camera_id=camera_id))
        assert not any(each["event"] for each in service.notices(camera_id=camera_id))
        service.send("PATCH", f"/cameras/{camera_id}", snoozed_until=None)
        eventually(lambda: "event.started" in [each["type"] for each in service.notices(camera_id=camera_id)])
        service.send("DELETE", f"/cameras/{camera_id}")


def test_browser_plays_and_seeks_a_clip_and_hears_the_stream_with_no_key(service, event, short_video):
    stream = service.send("POST", "/signed-urls", path="/v1/events/stream")["url"]
    with browser.page() as page:
        page.goto(f"{service.url}/healthz")
        page.evaluate(
            """url => new Promise(open => {
                const source = new EventSource(url);
                source.onmessage = message => window.heard ??= JSON.parse(message.data);
                source.onopen = open;
            })""",
            f"{stream}&uploads=true",
        )
        played = page.evaluate(
            """async url => {
                const video = Object.assign(document.createElement("video"), {src: url, muted: true});
                await video.play();
                await new Promise(done => Object.assign(video, {onseeked: done, currentTime: 7}));
                return [video.videoWidth, Math.round(video.duration), Math.floor(video.currentTime)];
            }""",
            event["clip_url"],
        )
        video_id = service.analyse(short_video, threshold="0")["id"]
        heard = page.wait_for_function("window.heard").json_value()
    assert played == [320, 10, 7]
    assert (heard["type"], heard["event"]["video_id"]) == ("event.started", video_id)


def test_signed_url_opens_only_its_own_path_until_it_expires_or_its_key_is_revoked(service, event, monkeypatch):
    key = service.send("POST", "/admin/keys", role="viewer")
    url = service.http.get(f"/v1/events/{event['id']}", headers={"Authorization": f"Bearer {key['key']}"}).json()[
        "clip_url"
    ]
    monkeypatch.setattr(links, "expiry", lambda: int(time.time()) - 1)
    expired = links.Links(Vault(Settings(data_dir=service.data_dir)), service.url).to(f"/v1/events/{event['id']}/clip")
    with httpx.Client(trust_env=False) as stranger:
        assert stranger.get(url, headers={"Range": "bytes=4-7"}).content == b"ftyp"
        forged = [
            url.replace("/clip", "/frame"),
            url.replace("/clip", ""),
            url.replace("expires=", "expires=9"),
            expired,
        ]
        assert [stranger.get(each).status_code for each in forged] == [401] * 4
        service.send("DELETE", f"/admin/keys/{key['id']}")
        assert stranger.get(url).status_code == 401
    assert service.http.post("/v1/signed-urls", json={"path": "/v1/admin/keys"}).status_code == 422


@pytest.mark.parametrize(("origin", "allowed"), [("https://dashboard.example", True), ("https://other.example", False)])
def test_cors_follows_the_allow_list(service, origin, allowed):
    asking = {
        "Origin": origin,
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "authorization",
    }
    reply = httpx.options(f"{service.url}/v1/cameras", headers=asking, trust_env=False)
    assert (reply.headers.get("access-control-allow-origin") == origin) == reply.is_success == allowed


def test_missed_incident_becomes_an_event_with_a_frame_and_a_clip(service, long_video):
    missed = {"video_id": service.analyse(long_video)["id"], "label": "Fighting"}
    event = service.send("POST", "/events", start_s=100, end_s=103, **missed)
    assert (event["label"], event["verdict"], event["frame_url"]) == ("fighting", "incident", None)
    ready = eventually(lambda: (now := service.get(f"/events/{event['id']}"))["clip_url"] and now)
    assert all(service.http.get(ready[name]).is_success for name in ("frame_url", "clip_url"))
    assert service.http.post("/v1/events", json={"start_s": 500, "end_s": 501, **missed}).status_code == 422
