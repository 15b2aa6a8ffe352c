"""Chromium, with pages that fail their test on a console error or a request to elsewhere."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.portal import PATIENCE

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


class Browser:
    def __init__(self, chromium):
        self.chromium, self.faults = chromium, []

    def sign_in(self, portal, username, **options):
        context = self.chromium.new_context(
            base_url=portal.url, viewport={"width": 1366, "height": 850}, **options
        )
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 250)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", self.faults.append)
        page.on("console", lambda it: it.type == "error" and self.faults.append(it.text))
        page.on("request", lambda it: it.url.startswith(portal.url) or self.faults.append(it.url))
        page.goto("/")
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(portal.password)
        press(page, "Sign in")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        return page


@contextmanager
def browsing():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 250)
    with sync_playwright() as playwright:
        browser = Browser(playwright.chromium.launch(executable_path=program, args=QUIET))
        yield browser
        browser.chromium.close()
    assert browser.faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def photograph(page, name):
    """For people to look at, when SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
