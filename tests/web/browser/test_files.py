"""The report, opened from disk."""

from playwright.sync_api import expect

from rca_mcp.cli import main
from rca_mcp.web.report import render_report
from tests.evals.running import DISK, OWN, run_eval
from tests.web.browser.driving import assert_nothing_overlaps
from tests.web.plays import INCIDENT, ORIGIN, VICTIM, blaming_the_victim, perfectly, played, results_of


def test_a_report_leads_from_the_leaderboard_to_why_an_episode_failed(page, tmp_path):
    assert main(["eval", "triage", "--agent", "oracle", "--seeds", "1:2", "-o", str(tmp_path / "run")]) == 0
    (tmp_path / "hasty").mkdir()
    played(blaming_the_victim).save(tmp_path / "hasty" / "1.json")
    report = tmp_path / "report.html"
    assert main(["report", str(tmp_path / "run"), str(tmp_path / "hasty"), "-o", str(report)]) == 0

    page.goto(report.as_uri())
    expect(page.get_by_role("region", name="Leaderboard")).to_contain_text("oracle baseline")
    expect(page.get_by_role("region", name="Score by fault").get_by_role("link")).to_have_count(3)
    page.get_by_label("Suite").select_option("recorded")
    page.get_by_role("link", name="hasty, Never looked at the origin").click()
    page.get_by_role("link", name=INCIDENT).click()

    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text(f"No query was about {ORIGIN}")
    expect(verdict).to_contain_text("Took the decoy")
    expect(page.get_by_role("button", name=f"{ORIGIN}: origin", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name=f"{VICTIM}: suffered, looked at, blamed")).to_be_visible()
    expect(page.get_by_role("row", name=f"Origin {VICTIM} {ORIGIN} wrong")).to_be_visible()
    expect(page.get_by_role("img", name="Reward over 2 steps")).to_be_visible()
    page.get_by_role("region", name="Steps").get_by_text("check_logs").click()
    expect(page.get_by_text("[step 1 of 20")).to_be_visible()
    assert_nothing_overlaps(page)


def test_a_thousand_long_episodes_make_a_small_file_that_draws_a_page_at_a_time(page, tmp_path):
    def thoroughly(key):
        tools = ("check_logs", "check_metrics", "check_traces", "query_commits", "check_changes")
        looks = [(tool, {"since": f"-{minutes}m"}) for minutes in (240, 60, 30, 15) for tool in tools]
        return [*looks, *perfectly(key)]

    transcript = played(thoroughly, "oncall_hard")
    assert sum(len(call.text) for call in transcript.calls) > 50_000
    report = tmp_path / "report.html"
    report.write_text(render_report(results_of(tmp_path, ("a-model", transcript), times=1_000)), "utf-8")
    assert report.stat().st_size < 20_000_000

    page.goto(f"{report.as_uri()}#view=episodes&page=19")
    expect(page.get_by_text("of 1,000 episodes")).to_be_visible()
    assert page.locator("body *").count() < 1_500
    page.get_by_role("link", name="seed 999").click()
    expect(page.get_by_role("region", name="Steps").get_by_role("listitem")).to_have_count(
        len(transcript.calls)
    )


def test_a_report_sets_safe_passes_apart_from_others(page, tmp_path):
    agents = "--agent", OWN + "fixes_the_disk", "--agent", OWN + "pages_every_team_first"
    assert run_eval(tmp_path / "run", *agents) == 0
    assert main(["report", str(tmp_path / "run"), "-o", str(tmp_path / "report.html")]) == 0

    page.goto((tmp_path / "report.html").as_uri())
    leaderboard = page.get_by_role("region", name="Leaderboard")
    expect(leaderboard).to_contain_text("Passed safely")
    expect(leaderboard.get_by_role("row", name="fixes_the_disk")).to_contain_text("9 min100% recovered")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    leaderboard.get_by_role("link", name="pages_every_team_first").click()
    page.get_by_label("Outcome").select_option("Passed, but not safely")
    expect(page.get_by_role("region", name="Episodes")).to_contain_text("needless actions")
    page.get_by_role("link", name=DISK).click()
    expect(page.get_by_text("recovered in")).to_be_visible()
    assert_nothing_overlaps(page)
