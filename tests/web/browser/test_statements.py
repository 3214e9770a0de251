"""The console states nothing that the data doesn't show."""

from itertools import accumulate

from playwright.sync_api import expect

from tests.shop import ONSET, at, line, series
from tests.web.browser.driving import open_tab, result, served, start, submit
from tests.web.browser.own_incident import on_tables
from tests.web.outages import SHA, commit


def on_a_quiet_hour(request):
    return on_tables(
        request,
        logs=[line(minute, "api", "info", "served") for minute in range(60)],
        deploys=[{"ts": at(minute), "service": "api", "version": f"v{minute}"} for minute in (5, 50)],
        commits=[commit() | {"message": "Price by unit\n\nCartons were counted twice."}],
    )


@served(on_a_quiet_hour)
def test_no_onset_is_marked_where_none_stands_out_and_missing_alerts_are_called_missing(page, server):
    start(page, server)
    expect(page.get_by_role("region", name="Alerts")).to_contain_text("The data has no alerts")
    open_tab(page, "Changes")
    expect(result(page).locator("tbody tr")).to_contain_text(["v5", "v50"])
    expect(result(page).locator("tr.onset")).to_have_count(0)
    open_tab(page, "Logs")
    expect(page.get_by_role("figure", name="Log volume")).to_contain_text("Tallest bar")
    expect(page.get_by_role("figure", name="Log volume")).not_to_contain_text("onset")


@served(on_a_quiet_hour)
def test_a_commits_heading_is_only_its_subject(page, server):
    start(page, server)
    submit(page, "Commits", "Open the diffs", sha=SHA)
    expect(result(page).locator("h3")).to_have_text(f"{SHA[:10]} Price by unit")
    expect(result(page).get_by_text("Cartons were counted twice.", exact=True)).to_be_visible()


def on_few_requests(request):
    failed = [0] * ONSET + [8] * (59 - ONSET) + [5]
    counts = {"500": failed, "200": [10 - one for one in failed]}
    metrics = [
        row
        for code, each in counts.items()
        for row in series(
            "api", "http_requests_total", accumulate(each), labels={"code": code}, kind="counter"
        )
    ]
    return on_tables(request, metrics=metrics)


@served(on_few_requests)
def test_the_last_value_under_a_chart_is_where_its_line_ends(page, server):
    episode = start(page, server)
    submit(page, "Metrics", "Check metrics", metric="error_ratio")
    assert episode.history[-1][1]["series"][0]["now"] > 0.5
    expect(result(page).locator(".metric .facts")).to_contain_text("last50%")
