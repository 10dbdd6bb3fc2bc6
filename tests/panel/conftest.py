import json
import shutil

import httpx
import pytest

from remora.client import Client
from remora.launcher import start_service, stop_service

MARKUP = '<img src="https://remote.invalid/x.png" onerror="window.ran=1"><script>window.ran=1</script>'


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running in this thread, and other tests need their own."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """It reaches nothing but loopback, and lists in `strays` what else it asked for and each script error."""
    with browser.new_context(locale="en-US", viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.strays = []
        context.route(
            lambda url: not url.startswith("http://127.0.0.1:"),
            lambda route: (page.strays.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: page.strays.append(str(error)))
        yield page


class Served:
    """The real service on the test's home."""

    def __init__(self, home):
        self.home, self.client = home, Client(home)
        start_service(home)
        self.url = self.client.address()["url"]

    def link(self, workspace=None):
        return self.url + self.client.call("service/link", workspace=workspace)["path"]

    def http(self, address=None):
        """With the credential in that address file."""
        headers = {"authorization": f"Bearer {json.loads(address.read_bytes())['token']}"} if address else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=30)


@pytest.fixture
def served(home):
    yield Served(home)
    stop_service(home)
