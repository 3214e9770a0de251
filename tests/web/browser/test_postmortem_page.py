"""The post-mortem says what is true, once, and can be read anywhere."""

import re

import pytest
from playwright.sync_api import expect

from rca_mcp.cli import main
from tests.shop import ONSET, TRACEBACK, at, line, series
from tests.web.browser.reading import assert_readable
from tests.web.outages import SHA, TWIN, alert, bad_deploy, commit, failing, postmortem_of, shifted

TIME = r"\d\d:\d\d:\d\d"


def fact(page, label):
    return page.locator(f".summary dt:text-is('{label}') + dd")


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def timeline_rows(page):
    return section(page, "Timeline").locator("table").first.locator("tbody tr").all_inner_texts()


def open_investigation(page, folder, *arguments):
    assert main(["investigate", *map(str, arguments), "-o", str(folder / "incident.html")]) == 0
    page.goto((folder / "incident.html").as_uri())
    expect(section(page, "Summary")).to_be_visible()


def test_it_has_the_impact_the_times_the_cause_its_confidence_and_charts(page, tmp_path):
    page.goto(postmortem_of(tmp_path, bad_deploy(range(ONSET, 50))).as_uri())
    for label, text in {
        "Impact": "api failed about 2,400 of 6,000 requests (40%)",
        "Start": "2031-03-04 10:40:00 UTC",
        "End": "2031-03-04 10:50:00 UTC, 10 min after the start",
        "Who was affected": "api, web",
        "Likely origin": "api",
        "Commit": SHA[:10],
        "How sure": "High confidence in the commit",
    }.items():
        expect(fact(page, label)).to_contain_text(text)
    chart = section(page, "Charts").get_by_role("img", name="api error_rate_pct")
    expect(chart.locator(".marker title")).to_have_text(["blamed deploy", "onset", "first alert", "end"])
    expect(section(page, "Impact by service").get_by_role("row", name="web")).to_contain_text(
        "ended 10:50:00"
    )
    assert_readable(page)


@pytest.mark.parametrize("incident", ["hard_memory_leak", "oncall_hard"])
def test_it_has_one_onset_after_the_blamed_deploy_and_nothing_after_the_data(page, tmp_path, incident):
    open_investigation(page, tmp_path, incident, "--seed", 0)
    start = re.search(TIME, fact(page, "Start").inner_text())[0]
    before, onset, after = "\n".join(timeline_rows(page)).partition(f"Onset, about {start}")
    assert onset
    assert "symptom" not in before
    assert "blamed" not in after
    assert ("blamed" in before) == (incident == "hard_memory_leak")
    expect(section(page, "Charts").locator(".legend")).to_contain_text(f"onset{start}")
    assert_readable(page)

    page.get_by_text("The whole timeline").click()
    expect(section(page, "Timeline").locator("table")).to_have_count(2)
    end = re.findall(TIME, page.get_by_text("The data runs from").inner_text())[1]
    assert max(re.findall(TIME, page.get_by_role("main").inner_text())) == end


def test_light_harm_before_the_blamed_deploy_is_not_its_onset(page, tmp_path):
    tables = bad_deploy()
    tables["metrics"] = failing("api") + series(
        "api", "latency_p99_ms", [100 + i % 3 for i in range(32)] + [4_000] * 28
    )
    tables["alerts"] = [alert("api")]
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(fact(page, "Start")).to_have_text("2031-03-04 10:40:00 UTC")
    symptom, deploy, onset, *_ = timeline_rows(page)
    assert ("before the onset" in symptom, "blamed" in deploy, "Onset" in onset) == (True, True, True)


def test_an_outage_across_midnight_is_of_the_day_on_which_it_began(page, tmp_path, capsys):
    page.goto(postmortem_of(tmp_path, shifted(bad_deploy(), hours=13, minutes=18)).as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text("Incident of 2031-03-04: api")
    expect(fact(page, "Start")).to_have_text("2031-03-04 23:58:00 UTC")
    expect(section(page, "Timeline").get_by_role("row", name="5xx above")).to_contain_text(
        "2031-03-05 00:01:00"
    )
    assert "from 2031-03-04 23:58:00 UTC" in capsys.readouterr().out


@pytest.mark.parametrize(
    "tables",
    [
        {"metrics": failing("api", 30, range(60))},
        {"metrics": failing("api", 7, range(60)), "alerts": [alert("api", 30)]},
        {"metrics": series("api", "latency_p99_ms", [2_300] * 60), "alerts": [alert("api", 7, "slow")]},
    ],
    ids=["30% errors", "7% errors and an alert", "an alert on latency soon after the start"],
)
def test_data_that_begins_inside_the_outage_has_no_healthy_time(page, tmp_path, tables):
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(section(page, "Summary")).to_contain_text("no healthy time to compare with")
    assert not re.search("Nothing is wrong|noise|Usually", page.get_by_role("main").inner_text())
    expect(section(page, "Charts").get_by_role("img")).to_have_count(1)


def test_a_suspect_deploy_of_an_unharmed_service_is_on_the_timeline(page, tmp_path, shared_data):
    open_investigation(page, tmp_path, shared_data / "blastradiusbench" / "shared-postgres-saturation")
    expect(section(page, "Timeline").get_by_role("row", name="suspected: 9c2e71a")).to_contain_text(
        "reporting"
    )
    expect(fact(page, "Commit")).to_contain_text("none stands out")


def test_a_blamed_deploy_of_long_ago_is_on_the_timeline(page, tmp_path):
    tables = bad_deploy()
    tables["commits"][0]["ts"], tables["deploys"][0]["ts"] = at(-500), at(-400)
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(section(page, "Timeline").get_by_role("row", name=f"blamed: {SHA[:10]}")).to_contain_text(
        "03:20:00"
    )


def test_a_tie_between_commits_is_called_weak_and_no_rollback_is_advised(page, tmp_path):
    tables = bad_deploy()
    tables["commits"] = [commit(sha) for sha in (SHA, TWIN, "c" * 40)]
    tables["deploys"] = [
        {"ts": at(39 - i / 60), "service": "api", "sha": one["sha"]}
        for i, one in enumerate(tables["commits"])
    ]
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(fact(page, "Possible commit")).to_be_visible()
    expect(fact(page, "How sure")).to_contain_text(
        "Low confidence in the commit, which has 33% of the suspicion against 33%"
    )
    expect(fact(page, "Next step")).to_contain_text("too weak to advise")


def test_a_tie_within_one_deploy_blames_the_deploy_and_says_so(page, tmp_path):
    tables = bad_deploy()
    tables["commits"] = [commit(sha) for sha in (SHA, TWIN, "c" * 40)]
    tables["deploys"][0]["commits"] = [one["sha"] for one in tables["commits"]]
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(fact(page, "Next step")).to_contain_text("whole deploy of api at 10:39:00")
    expect(fact(page, "Next step")).to_contain_text("too weak to pick one of its commits")


def test_two_faults_with_no_commit_get_no_rollback(page, tmp_path):
    open_investigation(page, tmp_path, "oncall_expert", "--seed", 2)
    expect(fact(page, "Likely origin")).to_have_text(["support-db", "documents-service"])
    expect(section(page, "Summary")).not_to_contain_text("rollback")
    assert_readable(page)


def test_noise_is_named_in_words_and_a_stack_trace_has_its_lines(page, tmp_path, capsys):
    tables = bad_deploy()
    tables["logs"] += [line(one, "api", "error", "query failed\nSTATEMENT: LOCK") for one in range(ONSET, 60)]
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(section(page, "Alerts that look like noise")).to_contain_text("mail: CPU above 85%")
    assert TRACEBACK in section(page, "Suspect services").locator("pre").all_text_contents()
    for text in (page.get_by_role("main").text_content(), capsys.readouterr().out):
        assert "\\n" not in text
        assert "ALT-" not in text


def test_failures_that_the_error_rate_misses_are_the_impact(page, tmp_path):
    logs = [line(minute, "api", "info", "served") for minute in range(60)]
    logs += [line(ONSET + index / 5, "api", "error", TRACEBACK) for index in range(100)]
    consumer = {"span_id": "a", "service": "api", "name": "process order", "duration_ms": 5.0}
    spans = [consumer | {"ts": at(i / 5), "trace_id": f"t{i}", "error": i / 5 >= ONSET} for i in range(300)]
    tables = {"metrics": failing("api", 0, ()), "logs": logs, "spans": spans, "alerts": [alert("api")]}
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    expect(fact(page, "Impact")).to_have_text("api had 100 error lines.")
    expect(section(page, "Impact by service")).to_contain_text("100 error lines")
    expect(section(page, "Charts").get_by_role("img", name="api error lines per minute")).to_be_visible()
    expect(fact(page, "Who was affected")).to_contain_text("doesn't rule one out")


def test_an_event_that_is_the_first_symptom_is_on_the_timeline_once(page, tmp_path):
    killed = {"service": "api", "level": "warn", "reason": "OOMKilled", "object": "pod/api-1"}
    tables = {
        "metrics": failing("api", 40, range(ONSET + 1, 60)),
        "events": [killed | {"ts": at(ONSET), "message": "Out of memory"}],
    }
    page.goto(postmortem_of(tmp_path, tables).as_uri())
    (row,) = (one for one in timeline_rows(page) if "Out of memory" in one)
    assert "symptom" in row
