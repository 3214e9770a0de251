import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serve.running import serving
from tests.web.browser.own_incident import write_own_incident

WAIT_MS = 60_000
LAPTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="session")
def browser():
    """Chromium, or the Firefox that RCA_FIREFOX names. Whatever a page or the browser asks for, no name resolves."""
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        if firefox := os.environ.get("RCA_FIREFOX"):
            no_names = {"network.dns.disabled": True}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=no_names
            )
            return
        chromium = os.environ.get("RCA_CHROMIUM") or shutil.which("chromium")
        assert chromium, "no chromium on PATH; install it, or name one in RCA_CHROMIUM"
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def page(browser, server, request):
    """A page that fails its test on a console error, a dialog, or a request that leaves the server."""
    is_chromium, may_fail = (
        browser.browser_type.name == "chromium",
        "failing_requests" in request.fixturenames,
    )
    faults, requests = [], []
    with browser.new_context(viewport=LAPTOP) as context:
        context.set_default_timeout(WAIT_MS)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda failure: faults.append(failure.error.stack))
        context.on("dialog", lambda dialog: faults.append(dialog.message))
        context.on("request", lambda sent: requests.append(sent.url))
        yield context.new_page()
    if may_fail:
        faults = [fault for fault in faults if not fault.startswith("Failed to load resource")]
    assert faults == []
    if server or is_chromium:  # Firefox doesn't report the request for a file.
        assert {urlsplit(url).netloc for url in requests} == {urlsplit(server.url).netloc if server else ""}
    else:
        assert requests == []


@pytest.fixture
def server(request):
    """The server of a test marked by `served`. It outlives the page, which would log its going as an error."""
    if not hasattr(request, "param"):
        yield None
        return
    with serving(request.param(request) if callable(request.param) else request.param) as running:
        yield running


@pytest.fixture
def failing_requests():
    """Lets requests fail in a test, which the browser logs as errors."""


@pytest.fixture(scope="session")
def own_incident(tmp_path_factory):
    return write_own_incident(tmp_path_factory.mktemp("own") / "incident.duckdb")
