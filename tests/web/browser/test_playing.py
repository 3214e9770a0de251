import re

import pytest
from playwright.sync_api import expect

from rca_mcp import open_episode
from rca_mcp.serve.settings import Settings
from tests.web.browser.driving import (
    assert_nothing_overlaps,
    drag_across,
    open_tab,
    press,
    result,
    served,
    settle,
    start,
    submit,
)
from tests.web.plays import INCIDENT, ORIGIN

DOUBLE_CLICK_MS = 600
"""The same call again within this time is taken for a double click."""


def memory_chart(page):
    """The heights of the chart's points above its baseline, in pixels, as they are drawn."""
    page.wait_for_timeout(DOUBLE_CLICK_MS)
    submit(page, "Metrics", "Check metrics", service=ORIGIN, metric="memory_pct")
    chart = result(page).get_by_role("img", name=f"{ORIGIN} memory_pct")
    baseline = float(chart.locator(".baseline").get_attribute("y1"))
    return [baseline - float(point.get_attribute("cy")) for point in chart.locator(".point").all()]


@served(Settings())
def test_a_person_solves_the_memory_leak_and_sees_the_chart_recover(page, server):
    page.goto(server.url)
    page.get_by_label(INCIDENT).check()
    page.get_by_label("Seed").fill("1")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("region", name="Alerts")).to_contain_text(ORIGIN)

    expect(page.locator(".graph .edge")).to_have_count(0)
    press(page, "Map dependencies")
    expect(page.locator(".graph .edge").first).to_be_attached()
    submit(page, "Changes", "Check changes")
    before = memory_chart(page)
    expect(result(page).locator(".marker", has_text="deploy").first).to_be_attached()
    submit(page, "Logs", "Search logs", query='"webhooks" OR heap')
    expect(result(page)).to_contain_text("/webhooks/")
    submit(page, "Commits", "Find commits", path="webhooks/receive")
    result(page).get_by_role("checkbox").first.check()
    press(page, "Show the ticked diffs")
    expect(result(page).locator(".diff .added").first).to_be_visible()

    submit(page, "Act", "Record the diagnosis", service=ORIGIN, root_cause="memory_leak", commit="none")
    submit(page, "Act", "Carry it out", action="fix_memory_leak")
    # Three looks let as much time pass as the leak would need to show again.
    after = [memory_chart(page) for _ in range(3)][-1]
    assert max(before) > 30
    assert abs(after[-1]) < max(before) / 10
    expect(result(page).locator(".marker", has_text="fix_memory_leak")).to_be_attached()

    open_tab(page, "Grade")
    press(page, "End and grade")
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("passed")
    by_hand = server.registry.episodes()[0].episode.transcript
    with open_episode(INCIDENT, 1) as episode:
        for call in by_hand.calls:
            episode.call(call.tool, **call.arguments)
        assert (episode.transcript, by_hand.steps) == (by_hand, 11)


@served(Settings(incident=INCIDENT))
def test_the_keyboard_alone_reaches_a_service_and_a_tab(page, server):
    episode = start(page, server)

    def tab_to(locator):
        for _ in range(15):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {locator}")

    tab_to(page.locator(".node").first)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("button", name="Traces"))
    page.keyboard.press("Enter")
    expect(result(page)).to_contain_text("Own time")
    assert episode.transcript.calls[0].focus

    tab_to(result(page).get_by_role("button", name="trace").first)
    page.keyboard.press("Enter")
    expect(result(page).locator(".span-bar").first).to_be_visible()


@served(Settings(incident=INCIDENT))
def test_a_mistake_is_explained_and_a_reload_loses_nothing(page, server):
    episode = start(page, server)
    submit(page, "Logs", "Search logs", query="(unclosed")
    expect(result(page).get_by_role("alert")).to_have_text(episode.transcript.calls[0].text)
    expect(page.get_by_label("CQL query")).to_have_value("(unclosed")
    submit(page, "SQL", "Run", query="SELECT 6 * 7 AS answer")
    page.reload()
    expect(result(page).get_by_role("cell")).to_have_text("42")
    expect(page.get_by_role("banner")).to_contain_text(re.compile(r"steps\s*1 of 20"))
    assert INCIDENT not in page.locator("body").inner_text()


@served(Settings(incident=INCIDENT))
def test_an_episode_goes_on_after_its_tab_was_closed(page, server):
    episode = start(page, server)
    submit(page, "Logs", "Search logs", level="error")
    address, reopened = page.url, page.context.new_page()
    page.close()
    reopened.goto(address)
    expect(reopened.get_by_label("Level")).to_have_value("error")
    expect(result(reopened)).to_contain_text("Step 1")
    submit(reopened, "Changes", "Check changes")
    assert episode.transcript.steps == 2
    assert server.registry.episodes()[0].id not in address


@served(Settings(incident=INCIDENT))
def test_a_double_click_costs_one_step(page, server):
    episode = start(page, server)
    open_tab(page, "Changes")
    page.get_by_role("button", name="Check changes").evaluate(
        "button => new Promise(done => { button.click(); setTimeout(() => done(button.click()), 250); })"
    )
    expect(result(page)).to_be_visible()
    settle(page)
    # Here the first click puts other buttons under the pointer.
    result(page).get_by_role("button", name="diffs").first.dblclick(delay=125)
    expect(result(page)).to_contain_text("query_commits")
    settle(page)
    assert episode.transcript.steps == 2


@served(Settings(incident=INCIDENT))
def test_a_chart_draws_a_flat_series_flat(page, server):
    episode = start(page, server)
    submit(page, "Metrics", "Check metrics", service="postgres-primary")
    chart = result(page).get_by_role("img", name="postgres-primary cpu_pct")
    drawn = [float(one.split()[-1].rstrip("%")) for one in chart.locator(".point title").all_text_contents()]
    (given,) = (one for one in episode.history[0][1]["series"] if one["metric"] == "cpu_pct")
    stored = episode.incident.snapshot.rows(
        """
        SELECT value FROM metrics
        WHERE service = 'postgres-primary' AND metric = 'cpu_pct' AND ts <= $last ORDER BY ts
        """,
        last=given["points"][-1][0].removesuffix("Z"),
    )
    assert drawn == pytest.approx([value for (value,) in stored], abs=0.5)
    assert len(drawn) > 5 * len(given["points"])


@served(Settings(incident=INCIDENT, exam=True))
def test_no_line_joins_the_few_samples_that_an_exam_shows(page, server):
    start(page, server)
    submit(page, "Metrics", "Check metrics", service="postgres-primary")
    assert "L" not in result(page).locator("path.series").first.get_attribute("d")


@served(Settings(incident=INCIDENT))
def test_exploring_costs_a_step_only_where_a_button_says_so(page, server):
    episode = start(page, server)
    submit(page, "Logs", "Search logs", level="warn")
    press(page, "Show the volume over time 1 step")
    press(page, "Open the record")
    expect(result(page).locator(".record")).to_contain_text("pattern_id")
    drag_across(page, page.locator(".columns"), 0.2, 0.6)
    expect(page.get_by_text("The result below is of another range")).to_be_visible()
    open_tab(page, "Metrics")
    expect(page.get_by_label("Since")).not_to_have_value("")
    page.go_back()
    page.reload()
    expect(result(page).locator(".columns")).to_be_visible()
    result(page).get_by_role("button", name="Open the record").first.click()
    expect(result(page).locator(".record")).to_be_visible()
    assert episode.transcript.steps == 3


@served(Settings(incident=INCIDENT))
def test_a_count_leads_to_its_lines_although_the_clock_has_moved(page, server):
    episode = start(page, server)
    submit(page, "Logs", "Search logs", service=ORIGIN, since="-20m")
    counts = result(page).get_by_role("button", name=re.compile(r"^\d+$"))
    most = max(counts.all_inner_texts(), key=int)
    press(page, re.compile(f"^{most}$"))
    assert episode.history[-1][1]["total"] == int(most)


def hundred_services(request):
    path = request.getfixturevalue("tmp_path") / "large.yaml"
    path.write_text("version: 1\ndifficulty: expert\nservices: [100, 100]\n")
    return Settings(incident=str(path), seed=1)


@served(hundred_services)
def test_a_hundred_services_fit_a_laptop_in_the_dark(page, server):
    page.emulate_media(color_scheme="dark")
    start(page, server)
    everything = page.locator(".node").count()
    assert everything >= 100
    assert_nothing_overlaps(page)
    while page.get_by_role("button", name="Map dependencies").count():
        press(page, "Map dependencies")
    assert page.locator(".node").count() < everything
    page.get_by_label("not only").check()
    expect(page.locator(".node")).to_have_count(everything)
    assert_nothing_overlaps(page)

    def background():
        return page.evaluate("() => getComputedStyle(document.body).backgroundColor")

    dark = background()
    page.get_by_role("button", name="light and dark").click()
    assert background() != dark
    page.reload()
    expect(page.get_by_role("region", name="Briefing")).to_be_visible()
    assert background() != dark
