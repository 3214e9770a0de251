"""Exploring a user's own incident."""

import re
import subprocess
import tarfile

from playwright.sync_api import expect

from rca_mcp.cli import main
from rca_mcp.serve.settings import Settings
from tests.small_lab import CULPRIT
from tests.web.browser.driving import drag_across, open_tab, press, result, served, settle, start, submit
from tests.web.browser.own_incident import KEY_ERROR, LONG_ID, ODD_VALUE, on_own_incident


def rows(page):
    return result(page).locator("tbody tr")


def open_record(page, row):
    row.get_by_role("button", name="Open the record").click()
    settle(page)
    return result(page).locator(".record")


def choose(page, value, choice):
    result(page).get_by_role("button", name=value, exact=True).last.click()
    press(page, choice)


@served(on_own_incident)
def test_no_view_speaks_of_steps_seeds_or_grades(page, server):
    page.goto(server.url)
    expect(page.get_by_text("No episode is open")).to_be_visible()
    shown = [page.locator("body").inner_text()]
    start(page, server)
    submit(page, "Act", "Record the diagnosis", service="pricing")
    for tab in page.get_by_role("tab").all_inner_texts():
        open_tab(page, tab)
        # A series that jumps is said to "step at" a time.
        shown.append(page.locator("body").inner_text().replace("step at", ""))
        shown += page.locator("[title]").evaluate_all("all => all.map(one => one.title)")
    page.get_by_role("link", name="rca-mcp").click()
    expect(page.get_by_role("link", name="Go back to episode 1")).to_be_visible()
    shown.append(page.locator("body").inner_text())
    assert (
        re.findall(r"(?i)\b(?:steps?|seed|grad(?:e|ed|ing)|score|reward|practice|costs?)\b", " ".join(shown))
        == []
    )


def on_filebeat(request):
    return Settings(
        incident=str(
            request.getfixturevalue("shared_data") / "exports/elasticsearch/filebeat-hits-array.json"
        )
    )


@served(on_filebeat)
def test_a_row_says_that_it_has_more_fields_and_opens_to_all(page, server):
    episode = start(page, server)
    submit(page, "Logs", "Search logs", view="lines")
    first = episode.history[0][1]["lines"][0]
    ((names,),) = episode.incident.snapshot.rows(
        "SELECT json_keys(attributes) FROM logs WHERE rowid = $id", id=int(first["record"][1:])
    )
    expect(rows(page).first).to_contain_text(f"{len(names) - len(first['attributes'])} more fields")
    record = open_record(page, rows(page).first)
    assert set(record.locator("dt").all_inner_texts()) > set(names)
    assert len(names) > 40


@served(on_own_incident)
def test_a_count_leads_to_just_its_lines_and_keeps_the_filters(page, server):
    episode = start(page, server)
    filters = {"level": "warn", "since": "12:44", "until": "12:52", "query": "failed OR died"}
    submit(page, "Logs", "Search logs", **filters)
    patterns = episode.history[0][1]["patterns"]
    # They share one message, and differ in their level or their exception.
    assert [one["count"] for one in patterns] == [8, 8, 9]
    for index, pattern in enumerate(patterns):
        press(page, str(pattern["count"]), rows(page).nth(index))
        expect(rows(page)).to_have_count(pattern["count"])
        assert {str(one.get("exception")) for one in episode.history[-1][1]["lines"]} == {
            str(pattern.get("exception"))
        }
        expect(page.get_by_label("Level")).to_have_value("warn")
        expect(page.get_by_label("Until")).to_have_value("12:52")
        page.go_back()
        expect(page.get_by_label("CQL query")).to_have_value(filters["query"])


@served(on_own_incident)
def test_a_search_after_opening_an_item_is_a_new_search(page, server):
    episode = start(page, server)
    for tab, link, action, filters in (
        ("Commits", CULPRIT[:10], "Find commits", {"path": "cart"}),
        ("Traces", "trace", "Check traces", {"service": "pricing"}),
    ):
        open_tab(page, tab)
        press(page, link, result(page))
        submit(page, tab, action, **filters)
        assert episode.transcript.calls[-1].arguments == filters
    press(page, "trace", result(page))
    page.get_by_role("button", name="Back to the search").click()
    expect(result(page)).to_contain_text("check_traces service=pricing")


@served(on_own_incident)
def test_a_long_number_keeps_its_digits(page, server):
    start(page, server)
    submit(page, "Logs", "Search logs", service="cart", view="lines", query="odd")
    choose(page, str(LONG_ID), "Only this")
    expect(rows(page)).to_have_count(1)
    expect(open_record(page, rows(page).first)).to_contain_text(str(LONG_ID))
    submit(
        page,
        "SQL",
        "Run",
        query=f"SELECT {LONG_ID}, [-{LONG_ID}], attributes FROM logs WHERE message = 'order is odd'",
    )
    assert rows(page).first.inner_text().count(str(LONG_ID)) == 3


@served(on_own_incident)
def test_a_stack_trace_has_its_line_breaks_everywhere(page, server):
    start(page, server)
    frame = KEY_ERROR.split("\n")[3]
    for query in ("level:fatal", "level:error KeyError"):
        submit(page, "Logs", "Search logs", view="lines", query=query)
        text = open_record(page, rows(page).first).text_content()
        assert f"\n{frame}\n" in text
        assert "\\n" not in result(page).inner_text().replace("C:\\new\\table", "")
    submit(
        page,
        "SQL",
        "Run",
        query="SELECT message, attributes FROM logs WHERE level = 'fatal' OR ts = '2026-03-02 12:40:06'",
    )
    assert result(page).text_content().count(f"\n{frame}\n") == 2
    expect(result(page)).to_contain_text("C:\\new\\table")


@served(on_own_incident)
def test_a_frame_leads_to_its_line_and_the_commit_that_wrote_it(page, server):
    start(page, server)
    submit(page, "Logs", "Search logs", view="exceptions", query="KeyError", service="pricing")
    record = open_record(page, rows(page).first)
    expect(record.get_by_role("button", name="site-packages")).to_have_count(0)
    press(page, "money.py", record)
    expect(result(page).locator("[aria-current]")).to_contain_text("return 10 ** 2")
    press(page, CULPRIT[:10], result(page).locator(".blamed:has([aria-current])"))
    expect(result(page).locator(".diff .removed")).to_contain_text("DECIMALS.get(currency, 2)")


@served(on_own_incident)
def test_a_value_is_clicked_to_filter_or_group(page, server):
    start(page, server)
    for value, choice, left in ((ODD_VALUE, "Only this", "noon"), ("noon", "All but this", "night")):
        submit(page, "Logs", "Search logs", view="lines", query="odd")
        choose(page, value, choice)
        expect(rows(page)).to_have_count(1)
        expect(rows(page)).to_contain_text(left)

    submit(page, "Logs", "Search logs", service="pricing", query="")
    choose(page, "globex", "Group by tenant")
    expect(rows(page).first).to_contain_text(re.compile(r"globex.*100%"))
    expect(result(page).locator(".volume .legend")).to_contain_text("initech")
    choose(page, "initech", "Only this")
    expect(result(page)).to_contain_text("120 lines")


@served(on_own_incident)
def test_a_dragged_range_is_shared_by_the_tabs_and_outlasts_a_reload(page, server):
    start(page, server)
    submit(page, "Logs", "Search logs", service="pricing", level="error", view="lines")
    expect(result(page)).to_contain_text("40 lines")
    # The chart runs from 11:00 to 13:00.
    drag_across(page, page.locator(".columns"), 0.25, 0.875)
    since, until = (page.get_by_label(name).input_value() for name in ("Since", "Until"))
    assert "2026-03-02 11:29" < since < "2026-03-02 11:31" and "2026-03-02 12:44" < until < "2026-03-02 12:46"
    expect(result(page).get_by_text(re.compile(r"^(9|10|11) lines, the newest"))).to_be_visible()

    other = page.context.browser.new_page()
    for reader in (other, page):
        reader.goto(page.url) if reader is other else reader.reload()
        expect(reader.get_by_label("Level")).to_have_value("error")
        expect(result(reader)).to_contain_text(f"view=lines since={since} until={until}")
    other.close()
    for tab in ("Traces", "Metrics"):
        open_tab(page, tab)
        expect(result(page)).to_contain_text(f"since={since} until={until}")

    drag_across(page, result(page).locator(".brush").first, 0.5, 0.9)
    assert page.get_by_label("Since").input_value() > since
    page.get_by_role("button", name="All the time").click()
    open_tab(page, "Logs")
    expect(result(page)).to_contain_text("40 lines")


@served(on_own_incident)
def test_sql_lists_the_tables_that_have_rows(page, server):
    start(page, server)
    open_tab(page, "SQL")
    page.get_by_text("Tables: logs, metrics, spans").click()
    expect(page.get_by_role("row").filter(has_text="One row per span")).to_contain_text("duration_ms double")
    expect(page.get_by_role("button", name="flags")).to_have_count(0)
    page.get_by_role("button", name="deploys").click()
    page.keyboard.press("Control+Enter")
    expect(rows(page)).to_have_count(20)


@served(on_own_incident)
def test_cohorts_are_compared_in_logs_and_in_traces(page, server):
    start(page, server)
    for tab, action in (("Logs", "Search logs"), ("Traces", "Check traces")):
        submit(page, tab, action, view="cohorts")
        expect(rows(page).first).to_contain_text(re.compile(r"tenant = globex.*100%.*40 of 40, was 0%"))
        press(page, "Compare its values")
        expect(rows(page)).to_have_count(3)
        expect(rows(page).first).to_contain_text(re.compile(r"globex.*100%"))


@served(on_own_incident)
def test_a_services_requests_errors_and_latency_are_charted_in_their_units(page, server):
    start(page, server)
    submit(page, "Metrics", "Check metrics", service="pricing")
    charts = result(page).locator(".figures").first.locator("figure")
    expect(charts).to_contain_text(
        [
            re.compile(one)
            for one in (
                r"Requests.*last10/s",
                r"Errors.*last33\.3%",
                r"Latency p95.*baseline20 ms.*last1\.5 s",
            )
        ]
    )
    submit(page, "Metrics", "Check metrics", metric="http_requests_total", by="code")
    expect(result(page)).to_contain_text("code=500")


@served(on_own_incident)
def test_a_long_history_does_not_hide_the_changes_near_the_incident(page, server):
    start(page, server)
    open_tab(page, "Metrics")
    expect(result(page).locator(".marker", has_text="deploy v3").first).to_be_attached()
    open_tab(page, "Changes")
    expect(result(page)).to_contain_text("There is more")
    expect(result(page).locator(".onset")).to_have_count(0)
    press(page, "Near the incident")
    expect(rows(page).last).to_contain_text("Onset")


def on_table_lock(request):
    folder = request.getfixturevalue("tmp_path")
    with tarfile.open(request.getfixturevalue("shared_data") / "real-stack.tar.xz") as archive:
        archive.extractall(folder, (one for one in archive if "table-lock" in one.name), filter="data")
    (case,) = folder.rglob("table-lock")
    subprocess.run(["git", "clone", "-q", "-b", "main", case / "repo.bundle", folder / "repo"], check=True)
    options = ["--git", folder / "repo", "--time-zone", "Europe/Berlin", "-o", folder / "lock.duckdb"]
    assert main(["import", *map(str, [case / "exports", *options])]) == 0
    return Settings(incident=str(folder / "lock.duckdb"))


@served(on_table_lock)
def test_a_real_outage_is_traced_to_its_commit_by_clicking(page, server):
    start(page, server)
    open_tab(page, "Logs")
    expect(rows(page).first).to_contain_text("LOCK TABLE products")
    press(page, "orders/app.py:18")
    blamed = result(page).locator(".blamed:has([aria-current])")
    expect(blamed.locator("[aria-current]")).to_contain_text("LOCK TABLE products")
    press(page, "e3d415b", blamed)
    expect(result(page).locator(".diff .added")).to_contain_text(["LOCK TABLE", "charge(cents)"])
