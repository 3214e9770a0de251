import time

from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.live.monitoring import WAIT_SECONDS, Shop, iso, monitored
from tests.sources.stand_ins import alert
from tests.web.browser.driving import open_tab, result, served, settle, start, submit

REFRESH_MS = 15_000


def on_live_sources(request):
    file = request.getfixturevalue("tmp_path") / "sources.yaml"
    running = monitored(Shop(), file)
    request.node.shop = running.__enter__()
    request.node.shop.fail(minutes_ago=20)
    request.addfinalizer(lambda: running.__exit__(None, None, None))
    return Settings(sources=file)


@served(on_live_sources)
def test_a_person_opens_live_sources_and_queries_them(page, server):
    start(page, server)
    expect(page.get_by_role("region", name="Alerts")).to_contain_text("CartErrors on cart")
    submit(page, "Metrics", "Check metrics", service="cart")
    expect(result(page).locator(".point, path").first).to_be_attached()
    submit(page, "Logs", "Search logs")
    expect(result(page)).to_contain_text("no space left on device")
    submit(page, "Changes", "Check changes")
    submit(page, "Commits", "Find commits")
    submit(page, "Act", "Record the diagnosis", service="cart")
    for tab in ("Traces", "SQL", "Overview"):
        open_tab(page, tab)


@served(on_live_sources)
def test_the_page_refreshes_by_itself(page, server, request):
    page.clock.install()
    episode = start(page, server)
    open_tab(page, "Logs")
    expect(result(page)).to_contain_text("no space left on device")
    live = page.get_by_role("group", name="Live sources")
    freshness, drawn = live.inner_text(), result(page).element_handle()
    request.node.shop.other_alerts.append(alert("MailerSlow", iso(time.time() - 30)))

    # The server fetches again only once its data is a few seconds old.
    deadline = time.monotonic() + WAIT_SECONDS
    while "MailerSlow" not in page.locator("aside").inner_text() or live.inner_text() == freshness:
        assert time.monotonic() < deadline
        page.clock.fast_forward(REFRESH_MS)
        page.wait_for_timeout(500)
    settle(page)
    assert not drawn.evaluate("card => card.isConnected")
    expect(result(page)).to_contain_text("no space left on device")
    assert episode.transcript.calls == ()
