"""Each of the console's views fits a phone and a sheet of A4."""

from itertools import pairwise

from playwright.sync_api import expect

from rca_mcp.serve.settings import Settings
from tests.kubernetes.record import sample
from tests.small_lab import CULPRIT, MONEY
from tests.web.browser.driving import PHONE, assert_fits, open_tab, press, result, served, start, submit
from tests.web.browser.own_incident import on_own_incident, on_tables
from tests.web.outages import failing
from tests.web.plays import INCIDENT


@served(on_own_incident)
def test_the_views_of_telemetry_and_code(page, server):
    start(page, server)
    assert_fits(page)
    for tab, action, fields in (
        ("Metrics", "Check metrics", {"service": "pricing"}),
        ("Metrics", "Check metrics", {"metric": "http", "by": "code"}),
        ("Logs", "Search logs", {"view": "cohorts"}),
        ("Logs", "Search logs", {"view": "", "by": "tenant"}),
        ("Logs", "Search logs", {"measure": "amount"}),
        ("Logs", "Search logs", {"view": "counts", "by": ""}),
        ("Logs", "Search logs", {"view": "lines", "measure": ""}),
        ("Traces", "Check traces", {}),
        ("Traces", "Check traces", {"by": "tenant"}),
        ("Traces", "Open the trace", {"trace_id": "trace0001"}),
        ("Changes", "Check changes", {}),
        ("Commits", "Find commits", {}),
        ("Commits", "Open the diffs", {"sha": CULPRIT}),
        ("Code", "Read code", {"path": f"{MONEY}:10"}),
        ("SQL", "Run", {"query": "SELECT * FROM logs WHERE level = 'error' LIMIT 2"}),
        ("Act", "Record the diagnosis", {"service": "pricing"}),
        ("Logs", "Search logs", {"view": ""}),
    ):
        submit(page, tab, action, **fields)
        expect(result(page).get_by_role("alert")).to_have_count(0)
        assert_fits(page)
    result(page).get_by_role("button", name="Open the record").first.click()
    expect(result(page).locator(".record")).to_be_visible()
    assert_fits(page)


def on_kubernetes(request):
    folder = request.getfixturevalue("tmp_path")
    (folder / "objects.json").write_text(sample("objects.json"))
    return Settings(incident=str(folder))


@served(on_kubernetes)
def test_kubernetes_objects(page, server):
    start(page, server)
    expect(page.get_by_role("tab", name="Code")).to_have_count(0)
    open_tab(page, "Traces")
    expect(page.get_by_text("This incident has no spans.")).to_be_visible()
    open_tab(page, "Kubernetes")
    expect(result(page).get_by_role("row").nth(1)).to_contain_text("Node/node-c")
    assert_fits(page)
    submit(page, "Kubernetes", "Check objects", service="crasher")
    expect(result(page)).to_contain_text("exit code 2")
    press(page, "Deployment/crasher")
    expect(result(page).locator("pre")).to_contain_text("kind: Deployment")
    assert_fits(page)
    submit(page, "Kubernetes", "Check objects", service="", view="rollouts")
    expect(result(page).locator(".diff .added").first).to_be_visible()
    assert_fits(page)


@served(Settings())
def test_the_lobby_the_forms_and_the_grade(page, server):
    page.goto(server.url)
    page.get_by_label(INCIDENT).check()
    assert_fits(page)
    page.get_by_role("button", name="Start").click()
    for tab in ("Overview", "Act", "Grade"):
        open_tab(page, tab)
        assert_fits(page)
    press(page, "End and grade")
    assert_fits(page)


@served(on_own_incident)
def test_rows_of_sql_with_long_text_in_many_columns_fit_a_laptop(page, server):
    start(page, server)
    wide = "SELECT *, md5(message) AS one, md5(level) AS other FROM logs WHERE level = 'error' LIMIT 2"
    for query, has_headings in ((wide, False), ("SELECT level, attributes FROM logs LIMIT 2", True)):
        submit(page, "SQL", "Run", query=query)
        assert result(page).locator(".scroll").evaluate("one => one.scrollWidth <= one.clientWidth")
        expect(result(page).locator("thead")).to_be_visible(visible=has_headings)
    assert_fits(page)


@served(on_own_incident)
def test_blame_describes_each_commit_once(page, server):
    start(page, server)
    submit(page, "Code", "Read code", path=MONEY)
    press(page, "The whole file, with blame")
    shas = result(page).locator(".blame code").all_inner_texts()
    assert result(page).locator(".blame .aside").count() == len(set(shas)) < len(shas)


def on_a_long_chain(request):
    names = [f"a-service-with-a-long-name-{index}" for index in range(5)]
    edges = [{"caller": one, "callee": other, "kind": "calls"} for one, other in pairwise(names)]
    metrics = [row for name in names[:-1] for row in failing(name, 0, ())] + failing(names[-1])
    return on_tables(request, edges=edges, metrics=metrics)


@served(on_a_long_chain)
def test_a_phone_shows_the_unwell_end_of_a_wide_graph(page, server):
    page.set_viewport_size(PHONE[1])
    start(page, server)
    expect(page.locator(".edge .line")).not_to_have_count(0)
    expect(page.locator(".node.bad")).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".node").first).not_to_be_in_viewport()
