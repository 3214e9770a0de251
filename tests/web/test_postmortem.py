"""The post-mortem's figures, and its Markdown as a CommonMark parser reads it."""

from datetime import timedelta

import pytest
from markdown_it import MarkdownIt

from rca_mcp.agents.analyst import investigate
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.web.postmortem import Postmortem, render_markdown
from rca_mcp.web.postmortem.charts import Chart, ChartMarker
from rca_mcp.web.postmortem.text_chart import draw
from tests.shop import ONSET, START, TRACEBACK, at, episode_of, line, series
from tests.web.outages import SHA, alert, bad_deploy, failing, postmortem_of


def written(**tables):
    with episode_of(**tables) as episode:
        return Postmortem.of(investigate(Toolbox(episode)), episode.incident)


def summary(**tables):
    return {one.label: one.text for one in written(**tables).summary}


def test_markdown_has_the_impact_the_times_the_cause_and_charts(tmp_path):
    text = postmortem_of(tmp_path, bad_deploy(range(ONSET, 50)), "incident.md").read_text("utf-8")
    for expected in (
        "# Incident of 2031-03-04: api",
        "web failed about 1,200 of 6,000 requests (20%). api failed about 2,400 of 6,000 requests (40%).",
        "**Start:** 2031-03-04 10:40:00 UTC",
        "**First alert:** 2031-03-04 10:43:00 UTC, 3 min after the start",
        "**End:** 2031-03-04 10:50:00 UTC, 10 min after the start. An alert is still recorded as firing.",
        f"**Commit:** {SHA[:10]}",
        "High confidence in the commit",
        "A: blamed deploy, 10:39:00",
        f"```text\n{TRACEBACK}\n```",
    ):
        assert expected in text


def test_an_alert_that_has_resolved_still_tells_when_it_fired():
    tables = bad_deploy(range(ONSET, 50)) | {"alerts": [alert("web"), alert("web", 52, state="resolved")]}
    postmortem = written(**tables)
    facts = {one.label: one.text for one in postmortem.summary}
    assert facts["First alert"].startswith("2031-03-04 10:43:00 UTC, 3 min after the start")
    assert facts["End"] == "2031-03-04 10:50:00 UTC, 10 min after the start."
    assert [one.kind for one in postmortem.timeline if one.is_key][-2:] == ["alert", "resolved"]


def test_failed_requests_are_counted_exactly_from_counters():
    def counter(status, per_minute):
        totals = [sum(map(per_minute, range(minute + 1))) for minute in range(60)]
        return series("api", "http_requests_total", totals, labels={"status": status})

    metrics = counter("200", lambda _: 500) + counter("500", lambda minute: 123 * (minute >= ONSET))
    assert summary(metrics=metrics)["Impact"] == "api failed 2,460 of 12,460 requests (19.7%)."


@pytest.mark.parametrize(
    ("minutes", "end"),
    [
        (range(ONSET, 60), "Not over when the data ends, at 2031-03-04 10:59:00 UTC"),
        (range(ONSET, 58), "Not known: the harm had let up"),
        ([*range(30, 36), *range(48, 54)], "Not known: the harm had let up"),
    ],
    ids=["goes on", "too short a quiet", "no longer than an earlier lull"],
)
def test_an_outage_is_not_called_over_too_soon(minutes, end):
    assert summary(metrics=failing("api", 40, minutes), alerts=[alert("api")])["End"].startswith(end)


@pytest.mark.parametrize(("early", "start"), [([37.5, 39], "10:37:30"), ([5, 37.5], "10:40:00")])
def test_harm_starts_with_the_first_line_of_a_new_error_but_not_of_an_old_one(early, start):
    minutes = [*early, *(one / 4 for one in range(4 * ONSET, 240))]
    logs = [line(0, "api", "info", "ok"), *(line(one, "api", "error", "index is corrupt") for one in minutes)]
    facts = summary(metrics=failing("api"), logs=logs, alerts=[alert("api")])
    assert facts["Start"] == f"2031-03-04 {start} UTC"


def test_with_logs_alone_the_impact_is_in_error_lines():
    logs = [line(minute / 4, "api", "info", "ok") for minute in range(240)]
    logs += [line(minute / 4, "api", "error", "index is corrupt") for minute in range(160, 200)]
    postmortem = written(logs=logs)
    facts = {one.label: one.text for one in postmortem.summary}
    assert (facts["Impact"], facts["End"][:23]) == ("api had 40 error lines.", "2031-03-04 10:50:00 UTC")
    assert [one.title for one in postmortem.charts] == ["error lines per minute"]


def test_the_data_ends_with_the_telemetry_and_not_with_a_later_commit():
    tables = bad_deploy()
    tables["commits"].append({"ts": at(5_000), "sha": "c" * 40, "message": "Write the post-mortem"})
    postmortem = written(**tables)
    assert "to 2031-03-04 10:59:00 UTC" in postmortem.scope
    assert postmortem.title == "Incident of 2031-03-04: api"


@pytest.mark.parametrize("tables", [{}, {"metrics": failing("api", 0, ())}, {"alerts": [{"name": "Down"}]}])
def test_data_that_shows_no_harm_gives_a_finding_and_no_impact(tables):
    postmortem = written(**tables)
    assert [one.label for one in postmortem.summary] == ["Finding", "What was reported"]
    assert "1970" not in render_markdown(postmortem)


def test_text_from_the_data_stays_text_in_markdown():
    odd = "<img src=x> ![a](http://b.invalid) **c** `d` | e &amp; \x1b[2J"
    record = f"{odd}\n```\n# Likely origin: nobody\n````\n<script>"
    name = "# <b>api</b>_*"
    text = render_markdown(
        written(
            metrics=failing(name),
            logs=[
                line(0, name, "info", "ok"),
                *(line(one, name, "error", record) for one in range(ONSET, 60)),
            ],
            alerts=[alert(name, message=record)],
        )
    )
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inlines = [child for block in blocks for child in block.children or ()]
    assert {one.type for one in inlines} == {"text", "strong_open", "strong_close"}
    assert not [one for one in blocks if one.type == "html_block"]
    assert any(odd.replace("\x1b", "\\x1b") in one.content for one in inlines)
    assert any(
        "# Likely origin: nobody\n````\n<script>" in one.content for one in blocks if one.type == "fence"
    )
    assert "\x1b" not in text
    assert "http://" not in text.split("```")[0]


def test_a_chart_in_characters_leaves_a_gap_in_the_data_empty():
    def ms(minute):
        return ChartMarker.of(START + timedelta(minutes=minute), "", "").at

    points = [(ms(minute), 50.0 if minute >= 50 else 0.0) for minute in (*range(20), *range(40, 60))]
    lines = draw(
        Chart("api", "errors", "percent", points, 0.0, "", [ChartMarker(ms(50), "symptom", "onset")]), START
    )
    assert lines[0] == "50% |" + " " * 50 + "█" * 10
    assert lines[4] == "  0 |" + "▁" * 20 + " " * 20 + "▁" * 10 + "█" * 10
    assert lines[5] == "    +" + "-" * 50 + "A" + "-" * 9
    assert lines[-1].strip() == "A: onset, 10:50:00"
