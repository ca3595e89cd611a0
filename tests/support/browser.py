"""A real Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def page():
    browsers = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, browsers), None)).new_page()


def sign_in(page, service, route="review", key=None):
    page.goto(f"{service.url}/#/{route}")
    page.get_by_label("API key").fill(key or service.key)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
