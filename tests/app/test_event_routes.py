import csv
import io

import cv2
import numpy as np
import pytest

from app.store.shapes import EventOut, events_csv
from tests.support.service import eventually

IN_1999 = {"since": "1999-01-01T00:00:00Z", "until": "2000-01-01T00:00:00Z"}


@pytest.fixture(scope="module")
def events(service, short_video):
    options = [
        {"recorded_at": f"1999-03-0{day}T12:00:00+02:00", "missions": name}
        for day, name in enumerate(["fire", "fire", "robbery"], 1)
    ]
    return [service.events(service.analyse(short_video, threshold="0", **each)["id"])[0] for each in options]


def found(service, **filters):
    return [event["id"] for event in service.get("/events", **IN_1999 | filters)["items"]]


def test_arson_gives_a_fire_event_with_paths_and_a_description_of_the_fire(service, footage):
    video = service.analyse(footage / "incidents/Arson016.mp4", describe="true")
    [event] = service.events(video["id"])
    assert (event["label"], event["model"]) == ("fire", video["model"])
    assert 33 < event["start_s"] < 40 < 58 < event["end_s"]
    assert len(event["reasoning_paths"]) == 3
    eventually(lambda: service.get(f"/events/{event['id']}")["description"]["status"] != "pending", 240)
    described = service.get(f"/events/{event['id']}")
    assert any(word in described["description"]["text"].lower() for word in ("fire", "flame", "burn"))
    assert described["description"]["supports_label"]
    assert described["revision"] >= event["revision"]


def test_event_has_its_clock_time_in_utc_and_its_key_frame(service, events):
    event = events[0]
    assert (event["started_at"], event["description"]["status"]) == ("1999-03-01T10:00:00Z", "skipped")
    jpeg = service.http.get(f"/v1/events/{event['id']}/frame").content
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (240, 320, 3)


def test_events_are_filtered_and_sorted(service, events):
    first, second, third = (event["id"] for event in events)
    assert found(service) == [third, second, first]
    assert found(service, label="Fire", sort="started_at") == [first, second]
    assert found(service, since="1999-03-02T12:00:00 02:00", until="1999-03-03T10:00:00Z") == [second]
    assert found(service, min_score=0.99) == []


@pytest.mark.parametrize("sort", ["started_at", "-started_at", "peak_score", "-peak_score"])
def test_pages_hold_each_event_once(service, events, sort):
    seen, cursor = [], {}
    for _ in events:
        page = service.get("/events", limit=1, sort=sort, **IN_1999, **cursor)
        seen, cursor = [*seen, page["items"][0]["id"]], {"cursor": page["next_cursor"]}
    assert (seen, cursor) == (found(service, sort=sort), {"cursor": None})


@pytest.mark.parametrize(
    "query", ["cursor=abc", "since=2026-01-01T00:00:00", "sort=label", "limit=0", "label=%00", "vidoe_id=1"]
)
def test_bad_query_names_its_field(service, query):
    reply = service.http.get(f"/v1/events?{query}")
    assert (reply.status_code, reply.json()["detail"].split(":")[0]) == (422, query.split("=")[0])


def test_verdict_is_given_filtered_on_and_withdrawn(service, events):
    event, path = events[1], f"/v1/events/{events[1]['id']}/verdict"
    judged = service.http.put(path, json={"verdict": "incident", "label": "explosion"}).json()
    assert (judged["verdict"], judged["verdict_label"]) == ("incident", "explosion")
    assert judged["revision"] > event["revision"]
    assert found(service, verdict="incident") == [event["id"]]
    assert service.http.delete(path).status_code == 204
    assert len(found(service, verdict="none")) == 3


def test_csv_holds_every_match(service, events):
    text = service.http.get("/v1/events", params=IN_1999 | {"format": "csv", "limit": 1}).text
    assert [row["id"] for row in csv.DictReader(io.StringIO(text))] == found(service)


def test_description_is_no_formula_in_a_spreadsheet(events):
    event = EventOut(**events[0] | {"description": {"status": "ready", "text": '=HYPERLINK("x"),\ny'}})
    [row] = csv.DictReader(io.StringIO("".join(events_csv([event]))))
    assert row["description"] == '\'=HYPERLINK("x"),\ny'
