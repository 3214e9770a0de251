from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.serve.running import data
from tests.web.browser.driving import open_tab, result, served, submit
from tests.web.plays import INCIDENT, ORIGIN


@contextmanager
def followed_agent(page, server):
    """Gives the calls of a real MCP client, whose episode the page has found in the lobby and follows."""
    page.goto(server.url)
    expect(page.get_by_text("No episode is open")).to_be_visible()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(server.client()) as client:
        episode_id = portal.call(data, client, "start_incident")["episode_id"]
        page.get_by_role("link", name="Follow episode 1").click()
        expect(page.get_by_role("region", name="Alerts")).to_contain_text(ORIGIN)
        yield lambda tool, **given: portal.call(partial(data, client, tool, episode_id=episode_id, **given))
    for secret in (episode_id, INCIDENT):
        assert secret not in page.content()


@served(Settings(incident=INCIDENT))
def test_a_live_mcp_episode_is_followed_at_no_cost_to_it(page, server):
    with followed_agent(page, server) as call:
        call("check_metrics", service=ORIGIN, metric="memory_pct")
        expect(result(page).get_by_role("img", name="memory_pct")).to_be_visible()
        submit(page, "Logs", "Search logs", level="error")
        expect(result(page)).to_contain_text("Your own query")
        call("diagnose", service=ORIGIN, root_cause="memory_leak")
        call("remediate", action="restart")
        expect(result(page)).to_contain_text("Step 3")
        expect(page.get_by_role("form")).to_have_count(0)
        assert call("grade")["steps"] == 3
        expect(page.get_by_role("region", name="Verdict")).to_contain_text("Fixed only the symptom")
    assert len(server.registry.episodes()[0].episode.transcript.calls) == 4


@served(Settings(incident=INCIDENT, exam=True))
def test_an_exam_is_followed_with_no_queries_rewards_or_answer(page, server):
    with followed_agent(page, server) as call:
        call("check_metrics", service=ORIGIN)
        expect(result(page)).to_contain_text("Step 1")
        expect(page.get_by_role("tabpanel").get_by_role("button")).to_have_count(0)
        open_tab(page, "Overview")
        expect(page.get_by_text("as the agent last saw them")).to_be_visible()
        expect(page.locator(".graph .edge")).to_have_count(0)
        score = call("grade")["score"]
        expect(page.get_by_role("region", name="Verdict")).to_contain_text(f"{score:.3f}")
        shown = page.locator("body").inner_text()
        assert "reward" not in shown.lower() and "Answer" not in shown
        expect(page.locator(".reward")).to_have_count(0)
