from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.serve.running import data
from tests.web.browser.driving import listed_calls, open_tab, result, served, submit
from tests.web.plays import INCIDENT, ORIGIN, VICTIM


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


@served(Settings(incident=INCIDENT))
def test_updates_resume_after_a_bad_gateway(page, server, failing_requests):
    with followed_agent(page, server) as call:
        page.route("**/console/feed", lambda route: route.fulfill(status=502, body="Bad Gateway"))
        expect(page.get_by_role("alert")).to_contain_text("502")
        call("check_changes")
        page.unroute("**/console/feed")
        expect(result(page)).to_contain_text("Step 1")
        expect(page.get_by_role("alert")).to_have_count(0)


@served(Settings(incident=INCIDENT))
def test_the_agents_steps_leave_typed_text_alone(page, server):
    with followed_agent(page, server) as call:
        open_tab(page, "Logs")
        page.get_by_label("CQL query").press_sequentially("timed ")
        call("check_logs", query="heap", since="-5m")
        call("check_changes")
        expect(listed_calls(page)).to_have_count(2)
        page.keyboard.type("out")
        expect(page.get_by_label("CQL query")).to_have_value("timed out")

        page.get_by_role("heading", name="Steps").click()
        call("check_logs", query="heap")
        expect(result(page)).to_contain_text("Step 3")
        expect(page.get_by_label("CQL query")).to_have_value("timed out")


@served(Settings(incident=INCIDENT))
def test_act_shows_each_diagnosis_without_following_the_steps(page, server):
    with followed_agent(page, server) as call:
        page.get_by_label("Show each new step").uncheck()
        open_tab(page, "Act")
        for service in (VICTIM, ORIGIN):
            call("diagnose", service=service, root_cause="memory_leak")
            expect(result(page)).to_contain_text(f"origin: {service}")
        call("check_changes")
        expect(listed_calls(page)).to_have_count(3)
        expect(result(page)).to_contain_text(f"origin: {ORIGIN}")


@served(Settings(incident=INCIDENT, exam=True))
def test_an_exam_that_ends_at_its_step_limit_shows_the_score(page, server):
    with followed_agent(page, server) as call:
        episode = server.registry.episodes()[0].episode
        while not episode.done:
            call("check_dependencies", service=ORIGIN)
        expect(page.get_by_role("region", name="Verdict")).to_contain_text(
            f"{episode.transcript.grade.score:.3f}"
        )
        assert "Answer" not in page.locator("body").inner_text()
