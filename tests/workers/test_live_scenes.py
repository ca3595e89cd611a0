"""What cameras see in the field. All are shown their scene at once, in real time, and then judged."""

import io
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import av
import cv2
import pytest

from tests.support import street, videos
from tests.support.service import eventually
from tests.support.street import Mover

pytestmark = pytest.mark.realtime
SHOWN_S = 24


def scenes(footage):
    def calm(*others):
        return street.frames(SHOWN_S + 15, others, seed=0)

    def weather(picture, t_s):
        return street.clock(street.tree_in_a_gale(street.rain_and_insects(picture, t_s), t_s), t_s)

    lit = street.changed(street.changed(calm(), street.lights_on, 3, 8), street.headlights, 10, 14)
    fire = [
        cv2.resize(each, (320, 240)) for each in videos.pictures(footage / "incidents/Arson016.mp4", 44, 59, every=3)
    ]
    runners = [Mover(140, 90, t_s) for t_s in range(3, 15, 3)]
    return {
        "light": (street.changed(lit, street.night_mode, 15), {}),
        "flash fire": (street.changed(calm(), lambda _, t_s: fire[round(t_s * 10) - 30], 3, 10), {}),
        "weather": (street.changed(calm(), weather, 0), {"masks": [street.TREE]}),
        "covered": (street.changed(calm(), street.covered, 3), {}),
        "long": (calm(*runners), {}),
        "parks": (calm(Mover(140, 90, 3, stop_x=150, width=60)), {}),
        "snoozed": (calm(street.RUNNER), {"snoozed_until": (datetime.now(UTC) + timedelta(hours=1)).isoformat()}),
    }


@pytest.fixture(scope="module")
def seen(service, relay, film, footage):
    """For each scene: its camera, its events, and when it began."""
    normal, still = film(street.frames(20)), film([next(street.frames(1))] * 10)
    with ExitStack() as stack:
        cameras, players = {}, {}
        for name, (frames, settings) in scenes(footage).items():
            players[name] = stack.enter_context(relay.play(film(frames), first=still))
            cameras[name] = service.add_camera(normal, enabled=False, url=players[name].url, **settings)
        for camera_id in cameras.values():
            service.send("PATCH", f"/cameras/{camera_id}", enabled=True)
        for camera_id in cameras.values():
            service.camera_once(camera_id, "watching")
        began = {name: player.show() for name, player in players.items()}
        time.sleep(SHOWN_S)
        events = {name: service.events(camera_id=camera_id) for name, camera_id in cameras.items()}
    ended = {name: service.camera_once(camera_id, "offline") for name, camera_id in cameras.items()}
    yield {name: (ended[name], events[name], began[name]) for name in cameras}
    for camera_id in cameras.values():
        service.send("DELETE", f"/cameras/{camera_id}")


def test_lights_headlights_and_night_mode_raise_nothing_and_night_is_learnt_apart(seen):
    camera, events, _ = seen["light"]
    assert events == []
    assert set(camera["baseline"]["seconds_by_light"]) == {"colour", "grey"}


def test_flash_fire_is_seen_through_the_change_of_light(seen):
    _, events, began = seen["flash fire"]
    [fire] = [event for event in events if event["label"] in ("fire", "explosion")]
    assert 2.5 < fire["start_s"] - began < 8


def test_rain_insects_a_clock_and_a_masked_tree_raise_nothing(seen):
    assert seen["weather"][1] == []


def test_covered_lens_is_tampering_and_is_never_learnt(seen):
    camera, [event], _ = seen["covered"]
    assert (event["label"], event["end_s"]) == ("tampering", None)
    assert set(camera["baseline"]["seconds_by_light"]) == {"colour"}


def test_long_incident_is_one_event_and_is_not_learnt(seen):
    camera, [event], began = seen["long"]
    assert event["start_s"] - began == pytest.approx(3.7, abs=1)
    assert camera["baseline"]["seconds"] < seen["weather"][0]["baseline"]["seconds"] - 12


def test_car_that_parks_is_one_event(seen):
    assert len(seen["parks"][1]) == 1


def test_snoozed_camera_keeps_its_event_and_tells_nobody(service, seen):
    camera, [event], _ = seen["snoozed"]
    assert event["snoozed"]
    assert [each["type"] for each in service.notices(camera_id=camera["id"])] == ["camera.online", "camera.offline"]


def test_live_event_is_told_at_once_and_again_when_its_clip_is_ready(service, seen):
    camera, [event], _ = seen["long"]
    eventually(lambda: service.get(f"/events/{event['id']}")["clip"]["status"] == "ready")
    told = [each for each in service.notices(camera_id=camera["id"]) if each["event"]]
    revisions = [each["event"]["revision"] for each in told]
    assert (told[0]["type"], told[0]["event"]["end_s"], told[0]["event"]["clip"]["status"]) == (
        "event.started",
        None,
        "pending",
    )
    assert [each["type"] for each in told].count("event.ended") == 1
    assert revisions == sorted(set(revisions))
    with av.open(io.BytesIO(service.http.get(told[-1]["event"]["clip_url"]).content)) as clip:
        assert clip.streams.video[0].codec_context.name == "h264"
        assert sum(1 for _ in clip.decode(video=0)) >= 10 * (3 + 14)
