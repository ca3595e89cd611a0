"""The console in a real Chromium, against the real service."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import browser, videos
from tests.support.service import eventually

MARKUP = "<img src=x onerror=alert(1)><b>bold"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with browser.page() as first:
        yield first.context.browser


@pytest.fixture
def page(chromium, service):
    """Any script error, broken rule of the content policy, or request to another host fails the test."""
    context, faults = chromium.new_context(timezone_id="Asia/Tokyo", locale="en-GB"), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: faults.extend([said.text] * ("Content Security" in said.text)))
    page.on("request", lambda asked: faults.extend([asked.url] * (not asked.url.startswith((service.url, "data:")))))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    yield page
    context.close()
    assert not faults


def test_newcomer_signs_in_uploads_and_judges_with_keys(page, service, footage):
    assert "default-src 'none'" in page.goto(service.url).headers["content-security-policy"]
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    browser.sign_in(page, service, "videos")
    content = (footage / "incidents/RoadAccidents336.mp4").read_bytes()
    page.get_by_label("Choose videos").set_input_files({"name": MARKUP, "mimeType": "video/mp4", "buffer": content})
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Done")

    page.get_by_role("link", name="Review").click()
    page.get_by_label("Label").select_option("traffic_accident")
    page.locator(".item", has_text=MARKUP).click()
    eventually(lambda: page.evaluate("document.querySelector('.pane video')?.currentTime > 0"))
    event_id = page.locator(".item[aria-current=true]").get_attribute("id")
    page.keyboard.press("i")
    eventually(lambda: service.get(f"/events/{event_id}")["verdict"] == "incident")

    page.goto(f"{service.url}/#/review/{event_id}")
    expect(page.locator(".graph g.on").last).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download clip").click()
    assert download.value.path().read_bytes()[4:8] == b"ftyp"
    assert not page.locator("b, img[src=x]").count()


def test_verdict_moves_to_the_next_and_a_new_arrival_does_not_take_it(page, service, short_video):
    camera_id = service.add_camera(threshold=0)

    def arrive():
        event_id = service.events(service.analyse(short_video, camera_id=camera_id)["id"])[0]["id"]
        expect(page.locator(f"[id='{event_id}']")).to_be_visible()
        return event_id

    browser.sign_in(page, service, f"review?camera_id={camera_id}")
    expect(page.get_by_text("No event matches")).to_be_visible()
    first, second = arrive(), arrive()
    page.locator(f"[id='{second}']").click()
    third = arrive()
    for key, judged in (("f", second), ("i", first)):
        page.keyboard.press(key)
        expect(page.locator(f"[id='{judged}'] .chip")).to_be_visible()
    verdicts = [service.get(f"/events/{each}")["verdict"] for each in (first, second, third)]
    assert verdicts == ["incident", "false_alarm", None]


def test_click_on_the_timeline_seeks_and_a_missed_incident_is_marked(page, service, short_video):
    video = service.analyse(short_video, recorded_at="2020-01-01T00:00:00Z")
    browser.sign_in(page, service, f"videos/{video['id']}")
    eventually(lambda: page.evaluate("document.querySelector('video')?.readyState > 0"))
    page.locator("canvas").click()
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(2, abs=0.1)
    page.get_by_label("From").fill("0:01")
    page.get_by_role("button", name="Mark incident").click()
    expect(page.locator(".item")).to_contain_text("1 Jan 2020, 09:00:01")
    assert [(each["start_s"], each["end_s"]) for each in service.events(video["id"])] == [(1, 4)]


def test_format_that_browsers_cannot_play_still_shows_its_events(page, service, tmp_path):
    video = service.analyse(videos.write(tmp_path / "old.avi", videos.scene(2), codec="mpeg4"), threshold="0")
    browser.sign_in(page, service, f"videos/{video['id']}")
    expect(page.get_by_text("Browsers cannot play this format")).to_be_visible()
    expect(page.locator(".item")).to_have_count(1)


def test_camera_is_tested_added_masked_tuned_and_raises_a_live_event(page, service, relay, walking):
    browser.sign_in(page, service, "cameras")
    with relay.play(walking) as player:
        page.get_by_role("button", name="Add a camera").click()
        page.get_by_label("Name", exact=True).fill(MARKUP)
        page.get_by_label("Address").fill(player.url)
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_text("Connected, 320 × 240")).to_be_visible()
        page.get_by_role("button", name="Add camera").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
        path = f"/cameras/{page.url.rpartition('/')[2]}"
        try:
            eventually(lambda: page.evaluate("document.querySelector('.framed img')?.naturalWidth"))
            page.get_by_role("button", name="Draw a mask").click()
            box = page.locator(".framed").bounding_box()
            for share in (0.25, 0.5):
                page.mouse.click(box["x"] + share * box["width"], box["y"] + share * box["height"])
            page.get_by_role("button", name="Save mask").click()
            [mask] = eventually(lambda: service.get(path)["masks"])
            assert [*mask[0], *mask[2]] == pytest.approx([0.25, 0.25, 0.5, 0.5], abs=0.01)
            page.get_by_label("Try another threshold").fill("0.99")
            expect(page.get_by_text("It would have raised 0 events")).to_be_visible()

            page.get_by_role("link", name="Its events").click()
            expect(page.get_by_role("heading", name="Review")).to_be_visible()
            service.send("PATCH", path, threshold=0, describe=False)
            expect(page.locator(".item", has_text="Ongoing")).to_contain_text(MARKUP)
            page.go_back()
            page.get_by_role("button", name="Snooze 1 hour").click()
            expect(page.get_by_text("Snoozed until")).to_be_visible()
        finally:
            service.send("DELETE", path)


def test_key_made_by_an_admin_sees_only_what_it_may_use_until_it_is_revoked(page, service):
    browser.sign_in(page, service, "admin/models")
    expect(page.get_by_role("button", name="Make one from verdicts")).to_be_visible()
    page.get_by_role("link", name="Missions").click()
    page.get_by_role("button", name=re.compile("^Fire")).click()
    expect(page.locator(".graph")).to_contain_text("flames")
    page.get_by_role("link", name="Keys").click()
    page.get_by_label("Name").fill("console guest")
    page.get_by_role("button", name="Create key").click()
    secret = page.locator(".secret").input_value()
    page.get_by_role("button", name="Sign out").click()
    browser.sign_in(page, service, "cameras", secret)
    expect(page.get_by_role("heading", name="Cameras")).to_be_visible()
    assert page.get_by_role("navigation").inner_text().split() == ["Review", "Videos", "Cameras"]
    assert not page.get_by_role("button", name="Add a camera").count()
    [key] = [each for each in service.get("/admin/keys")["items"] if each["name"] == "console guest"]
    service.send("DELETE", f"/admin/keys/{key['id']}")
    expect(page.get_by_label("API key")).to_be_visible()


def test_page_says_when_the_service_cannot_be_reached_and_recovers(page, service):
    browser.sign_in(page, service)
    page.route("**/v1/videos*", lambda route: route.abort())
    page.get_by_role("link", name="Videos", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/v1/videos*")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_have_count(0)
