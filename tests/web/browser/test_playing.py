import re

from playwright.sync_api import expect

from rca_mcp import open_episode
from rca_mcp.serve.settings import Settings
from tests.web.browser.driving import assert_nothing_overlaps, open_tab, press, result, served, start, submit
from tests.web.plays import INCIDENT, ORIGIN


def memory_chart(page):
    """The heights of the chart's points above its baseline, in pixels, as they are drawn."""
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

    submit(page, "Act", "Record the diagnosis", service=ORIGIN, root_cause="memory_leak")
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
