"""The console's first page."""

from functools import partial

from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.serve.running import serving
from tests.web.browser.driving import answered_by, reply_of, served, start
from tests.web.plays import INCIDENT
from tests.web.test_console_routes import agent_calls, with_an_agent


@served(Settings(incident=INCIDENT, exam=True))
def test_an_exam_that_a_person_only_opened_is_its_agents(page, server):
    start(page, server)
    with_an_agent(server)
    agent_calls(server, "check_changes")
    page.get_by_role("link", name="rca-mcp").click()
    expect(page.get_by_role("row").last).to_contain_text("Follow episode 1an agent1 of 20")


@served(Settings(incident=INCIDENT))
def test_no_episode_is_offered_or_mistaken_for_another_after_a_restart(page, server):
    start(page, server)
    address = page.url
    page.get_by_role("link", name="rca-mcp").click()
    expect(page.get_by_role("link", name="Go back to episode 1")).to_be_visible()
    with serving(Settings(incident=INCIDENT)) as restarted:
        restarted.http.post("/console/start", json={})
        with answered_by(page, lambda *_: None):
            expect(page.get_by_role("alert")).to_contain_text("can't be reached")
            expect(page.get_by_role("link", name="episode 1")).to_have_count(0)
            with answered_by(page, partial(reply_of, restarted)):
                expect(page.get_by_role("link", name="Follow episode 1")).to_be_visible()
                for verb in ("play", "follow"):
                    page.evaluate("address => { location.href = address; }", address.replace("play", verb))
                    expect(page.get_by_role("alert")).to_contain_text("This episode is gone")
