"""Markup from telemetry or from an agent shows as text, on every page."""

import json

import pytest
from playwright.sync_api import Error, expect

from rca_mcp.agents.llm.conversation import Conversation, Usage
from rca_mcp.cli import main
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.serve.settings import Settings
from rca_mcp.web.report import render_report
from tests.shop import CULPRIT, at, line, series, snapshot_of
from tests.web.browser.driving import open_tab, press, result, served, start, submit
from tests.web.plays import played, results_of

SERVICE = "<marquee>db</marquee>"
LOG = '</script><img src=x onerror="alert(1)"><!--'
DIFF = "+<script>alert(2)</script>"
WORDS = '<iframe src="javascript:alert(3)"></iframe>'
ODD_NAME = "__proto__"


@pytest.fixture
def incident(tmp_path):
    span = {"ts": at(45), "trace_id": "t1", "span_id": "s1", "duration_ms": 9.0, "error": True}
    snapshot = snapshot_of(
        logs=[line(minute, SERVICE, "error", LOG, note=WORDS) for minute in range(40, 60)]
        + [line(0, ODD_NAME, "info", "safe\u202etxt.exe")],
        metrics=series(SERVICE, "<u>error_rate_pct</u>", [1.0] * 40 + [60.0] * 20),
        spans=[span | {"service": SERVICE, "name": LOG}],
        edges=[{"caller": ODD_NAME, "callee": SERVICE, "kind": "calls"}],
        commits=[
            {"ts": at(5), "sha": CULPRIT, "author": WORDS, "message": WORDS, "files": [LOG], "diff": DIFF}
        ],
        deploys=[{"ts": at(38), "service": SERVICE, "version": "<u>2</u>", "sha": CULPRIT}],
        alerts=[
            {"ts": at(43), "service": SERVICE, "id": "A", "severity": LOG, "state": "firing", "message": LOG}
        ],
    )
    snapshot.copy_to(tmp_path / "odd.duckdb")
    snapshot.close()
    (tmp_path / "odd.key.yaml").write_text(
        json.dumps({"service": SERVICE, "commit": CULPRIT, "debrief": LOG})
    )
    return tmp_path / "odd.duckdb"


def assert_shown_as_text(area, *texts):
    for text in texts:
        expect(area).to_contain_text(text)
    assert area.page.locator("marquee, img, iframe, u, main script").count() == 0


@served(lambda request: Settings(incident=str(request.getfixturevalue("incident"))))
def test_in_the_console(page, server):
    start(page, server)
    press(page, "Map dependencies")
    assert_shown_as_text(page.locator(".graph"), SERVICE, ODD_NAME)
    assert_shown_as_text(page.get_by_role("region", name="Alerts"), LOG)
    for tab, action, fields, text in (
        ("Changes", "Check changes", {}, "<u>2</u>"),
        ("Metrics", "Check metrics", {}, "<u>error_rate_pct</u>"),
        ("Logs", "Search logs", {}, LOG),
        ("Logs", "Search logs", {"view": "lines"}, WORDS),
        ("Logs", "Search logs", {"view": "counts", "by": "note"}, WORDS),
        ("Logs", "Search logs", {"view": ""}, WORDS),
        ("Logs", "Search logs", {"by": "", "service": ODD_NAME}, "safe\\u202etxt.exe"),
        ("Traces", "Check traces", {}, LOG),
        ("Traces", "Open the trace", {"trace_id": "t1"}, LOG),
        ("Commits", "Find commits", {}, WORDS),
        ("Commits", "Open the diffs", {"sha": CULPRIT}, DIFF),
        ("SQL", "Run", {"query": "SELECT message FROM logs"}, LOG),
        ("Act", "Record the diagnosis", {"service": WORDS, "commit": "none"}, WORDS),
    ):
        submit(page, tab, action, **fields)
        assert_shown_as_text(result(page), text)
    open_tab(page, "Grade")
    press(page, "End and grade")
    assert_shown_as_text(page.get_by_role("tabpanel"), SERVICE, WORDS, LOG)


def test_in_the_report(page, incident, tmp_path):
    calls = [("query_commits", {"sha": CULPRIT}), ("diagnose", {"service": WORDS})]
    (episode,) = results_of(tmp_path, (WORDS, played(lambda _: calls, incident, None))).episodes
    said = Conversation(model="m", messages=({"role": "assistant", "content": LOG},), usage=Usage())
    (tmp_path / "said.json").write_text(said.model_dump_json())
    episode = episode.model_copy(update={"conversation": str(tmp_path / "said.json"), "error": DIFF})
    (tmp_path / "report.html").write_text(render_report(LoadedResults([episode], warnings=[LOG])), "utf-8")

    page.goto((tmp_path / "report.html").as_uri())
    assert_shown_as_text(page.get_by_role("main"), WORDS, LOG)
    page.get_by_role("link", name=WORDS, exact=True).click()
    page.get_by_role("link", name="odd").click()
    steps = page.get_by_role("region", name="Steps")
    steps.get_by_text("query_commits").click()
    assert_shown_as_text(steps, DIFF, WORDS)
    assert_shown_as_text(page.get_by_role("region", name="failure chain"), SERVICE)
    assert_shown_as_text(page.get_by_role("region", name="What the model wrote"), LOG)


def test_in_the_post_mortem(page, incident, tmp_path):
    assert main(["investigate", str(incident), "-o", str(tmp_path / "incident.html")]) == 0
    page.goto((tmp_path / "incident.html").as_uri())
    assert_shown_as_text(page.get_by_role("main"), SERVICE, LOG)


@served(Settings())
def test_the_policy_lets_no_script_make_markup(browser, server):
    with browser.new_page() as page:
        page.goto(server.url)
        with pytest.raises(Error, match=r"TrustedHTML|Sink type mismatch"):
            page.evaluate("() => { document.body.innerHTML = '<u>'; }")
