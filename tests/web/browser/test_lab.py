from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.serve.test_lab import SHORT, lab, snapshot  # noqa: F401
from tests.web.browser.driving import served


@served(lambda request: Settings(request.getfixturevalue("lab").path, max_wait_seconds=SHORT))
def test_the_console_waits_for_a_draw_and_says_so(lab, page, server):  # noqa: F811
    page.goto(server.url)
    page.get_by_role("button", name="Open the incident").click()
    expect(page.get_by_text("Preparing the incident")).to_be_visible()
    lab.drawn.set()
    expect(page.get_by_text("Some totals look wrong.").first).to_be_visible()
    assert lab.requests == [None]
