import json

from tests.support import browser


def test_person_signs_in_and_uploads_from_the_docs_with_no_internet(service, short_video):
    with browser.page() as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{service.url}/docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".auth-container input").fill(service.key)
        page.locator(".auth-btn-wrapper .authorize").click()
        page.locator(".btn-done").click()
        page.get_by_text("Upload Video", exact=True).click()
        page.locator("input[type=file]").set_input_files(short_video)
        with page.expect_response("**/v1/videos") as answered:
            page.get_by_role("button", name="Execute").click()
        assert answered.value.status == 202
        shown = json.loads(page.locator(".live-responses-table .highlight-code pre").first.inner_text())
    assert service.ended(shown["id"])["status"] == "done"
    assert all(url.startswith((service.url, "data:")) for url in asked)
