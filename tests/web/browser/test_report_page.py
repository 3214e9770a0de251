"""The report says what is true of each agent and episode, and can be read anywhere."""

from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from rca_mcp.cli import main
from rca_mcp.evals.loading import LoadedResults
from rca_mcp.evals.result import FailedTry
from rca_mcp.web.report import render_report
from tests import small_lab as lab
from tests.evals.running import OWN, result, run_eval
from tests.shop import TRACEBACK, snapshot_of
from tests.web.browser.reading import assert_readable
from tests.web.outages import bad_deploy
from tests.web.plays import ORIGIN, VICTIM, blaming_the_victim, perfectly, played, results_of


def show(page, folder, results, address=""):
    (folder / "report.html").write_text(render_report(results), "utf-8")
    page.goto("about:blank")
    page.goto((folder / "report.html").as_uri() + address)
    expect(page.get_by_role("main")).to_be_visible()


def show_episode(page, folder, transcript):
    show(page, folder, results_of(folder, ("a-model", transcript)), "#view=episodes")
    section(page, "Episodes").get_by_role("link").click()
    expect(section(page, "Verdict")).to_be_visible()


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_shared_address_opens_the_same_episode_or_none(page, tmp_path):
    won, lost = played(perfectly), played(blaming_the_victim)
    show_episode(page, tmp_path, lost)
    address, heading = "#" + page.url.partition("#")[2], page.locator(".heading h2").inner_text()

    ours, other = results_of(tmp_path, ("a-model", lost), ("a-better-model", won)).episodes
    show(page, tmp_path, LoadedResults([other, ours]), address)
    expect(page.locator(".heading h2")).to_have_text(heading)
    for results in (LoadedResults([other]), results_of(tmp_path, ("a-model", won))):
        show(page, tmp_path, results, address)
        expect(section(page, "Not found")).to_be_visible()


def test_a_query_that_names_the_origin_in_cql_has_looked_there(page, tmp_path):
    look = ("check_logs", {"query": f"service:{ORIGIN}"})
    show_episode(page, tmp_path, played(lambda key: [look, *blaming_the_victim(key)]))
    expect(section(page, "Verdict")).to_contain_text("Blamed a victim")
    expect(section(page, "Verdict")).not_to_contain_text("Never looked")
    expect(page.get_by_role("button", name=f"{ORIGIN}: origin, looked at")).to_be_visible()


@pytest.mark.parametrize("is_harm_first", [False, True])
def test_a_real_fix_beside_lasting_harm_is_told_as_the_steps_show_it(page, tmp_path, is_harm_first):
    def plan(key):
        harm = [("remediate", {"action": "rollback", "service": VICTIM})]
        return [*harm, *perfectly(key)] if is_harm_first else [*perfectly(key), *harm]

    transcript = played(plan)
    assert {"fix", "stopgap", "harmful"} <= {call.effect.verdict for call in transcript.calls if call.effect}
    show_episode(page, tmp_path, transcript)
    expect(section(page, "Verdict").locator("strong")).to_have_text(["Made it worse."])
    expect(section(page, "Verdict")).to_contain_text("despite the real fix at step")
    expect(page.get_by_role("row", name="Fix").first).to_contain_text("partly right")


def test_two_agents_are_paired_where_their_intervals_overlap(page, tmp_path):
    episodes = [
        result(seed, score=seed % 10 / 10 + gain, agent=agent)
        for agent, gain in (("old", 0), ("new", 0.02))
        for seed in range(120)
    ]
    show(page, tmp_path, LoadedResults(episodes))
    row = section(page, "Paired by incident").get_by_role("row", name="new against old")
    for text in ("better", "+0.020", "120–0 of 120"):  # noqa: RUF001
        expect(row).to_contain_text(text)


def test_more_agents_are_paired_with_the_best_or_with_the_one_that_is_named(page, tmp_path):
    scores = {"a": 0.2, "b": 0.9, "c": 0.5}
    lines = [result(seed, score=score, agent=agent) for agent, score in scores.items() for seed in range(20)]
    (tmp_path / "results.jsonl").write_text("\n".join(one.model_dump_json() for one in lines))
    for options, expected in (
        ([], ["cagainst b", "aagainst b"]),
        (["--against", "a"], ["bagainst a", "cagainst a"]),
    ):
        report = tmp_path / f"{len(options)}.html"
        assert main(["report", str(tmp_path / "results.jsonl"), "-o", str(report), *options]) == 0
        page.goto(report.as_uri())
        expect(section(page, "Paired by incident").locator("td.agent")).to_have_text(expected)


def test_the_summary_tells_of_crashes_refusals_and_missing_transcripts(page, tmp_path):
    assert run_eval(tmp_path / "run", "--agent", OWN + "exits", "--agent", "random") == 0
    for path in (tmp_path / "run").rglob("*.json"):
        if "random" in str(path.relative_to(tmp_path)):
            path.unlink()
    assert main(["report", str(tmp_path / "run"), "-o", str(tmp_path / "run.html")]) == 0
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.get_by_role("main")).to_contain_text("random: 1 of 1 episode had no readable transcript")
    reasons = section(page, "Why episodes failed").get_by_role("rowheader")
    expect(reasons).to_have_text(["Crashed or stopped early", "Not known: no transcript"])
    page.get_by_role("link", name="See them").click()
    section(page, "Episodes").get_by_role("link").click()
    expect(section(page, "Verdict")).to_contain_text("SystemExit(3)")

    transcript = played(lambda _: [("check_logs", {"service": ORIGIN})])
    refused = transcript.calls[0].model_copy(
        update={"tool": "diagnose", "is_error": True, "text": "No such cause."}
    )
    results = results_of(
        tmp_path, ("typo", transcript.model_copy(update={"calls": (*transcript.calls, refused)}))
    )
    tried = {"suite": "triage", "incident": "i", "seed": 0, "attempt": 1, "cause": "provider"}
    show(
        page,
        tmp_path,
        replace(results, failures=[FailedTry(agent="keyless", message="401: bad key", **tried)]),
    )
    expect(reasons).to_have_text(["Diagnosis was refused", "No lasting fix"])
    expect(page.get_by_text("401: bad key")).to_contain_text("That left 1 episode without a score")


def test_a_recorded_data_set_has_its_scores_by_incident(page, tmp_path):
    episodes = [result(None, score=case / 50, incident=f"case_{case}") for case in range(50)]
    show(page, tmp_path, LoadedResults(episodes))
    scores = section(page, "Score by incident")
    expect(scores.get_by_role("rowheader").first).to_have_text("case_0")
    scores.get_by_text("10 more").click()
    scores.get_by_role("link", name="a, case_49: 0.98").click()
    expect(section(page, "Episodes").get_by_role("link")).to_have_text(["case_49"])


def test_in_a_heat_map_the_arrows_follow_the_grid_and_enter_keeps_the_focus(page, tmp_path):
    cells = [(agent, fault) for agent in "ab" for fault in "xyz" if (agent, fault) != ("a", "y")]
    show(
        page,
        tmp_path,
        LoadedResults([result(ord(fault), agent=agent, fault=fault) for agent, fault in cells]),
    )

    def cell(name):
        return section(page, "Score by fault").get_by_role("link", name=name)

    cell("a, x").focus()
    for key, name in (("ArrowDown", "a, z"), ("ArrowRight", "b, z"), ("ArrowUp", "b, y")):
        page.keyboard.press(key)
        expect(cell(name)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Episodes")).to_be_focused()
    page.evaluate("history.back()")
    expect(cell("b, y")).to_be_focused()


def test_a_lab_episode_shows_the_faulty_lines_and_the_witness(page, tmp_path):
    with closing(lab.make_snapshot()) as snapshot:
        episode = lab.episode_on(snapshot, lab.YEN.model_copy(update={"slip": ("dropped_branch",)}))
        episode.call("diagnose", service="pricing", commit=lab.CULPRIT, location="total", affected="all")
        episode.call("grade")
    show_episode(page, tmp_path, episode.transcript)
    fault = section(page, "The faulty lines")
    expect(fault.locator("li[value='10']")).to_have_text("return 10 ** 2")
    expect(fault).to_contain_text("Removed at or next to these lines: a branch.")
    for text in (f"{lab.MONEY}:10", "POST /checkout", "f00d" * 8, "Got50000", "Should have got500"):
        expect(fault).to_contain_text(text)
    assert_readable(page)
    page.get_by_role("link", name="Summary").click()
    expect(section(page, "Right in each part")).to_contain_text("Location")


def test_a_stack_trace_in_a_step_has_its_lines(page, tmp_path):
    with closing(snapshot_of(**bad_deploy())) as snapshot:
        snapshot.copy_to(tmp_path / "outage.duckdb")
    (tmp_path / "outage.key.yaml").write_text("service: api")
    query = ("run_sql", {"query": "SELECT message FROM logs WHERE level = 'error' LIMIT 1"})
    show_episode(page, tmp_path, played(lambda _: [query], tmp_path / "outage.duckdb", None))
    section(page, "Steps").get_by_text("run_sql").click()
    assert TRACEBACK in section(page, "Steps").locator("pre").inner_text()


def test_every_view_can_be_read_on_a_phone_and_on_paper(page, tmp_path):
    won, lost = played(perfectly), played(blaming_the_victim)
    agents = [(f"a-provider/model-with-a-long-name-{index}", (won, lost)[index % 2]) for index in range(13)]
    results = results_of(tmp_path, *agents)
    episodes = [one.model_copy(update={"seed": 1}) for one in results.episodes]
    show(page, tmp_path, LoadedResults(episodes))
    expect(section(page, "Paired by incident")).to_be_visible()
    assert_readable(page)
    page.get_by_role("link", name="Episodes", exact=True).click()
    expect(section(page, "Episodes")).to_be_visible()
    assert_readable(page)
    section(page, "Episodes").get_by_role("link").nth(1).click()
    section(page, "Steps").get_by_text("check_logs").click()
    expect(section(page, "Steps").locator("pre")).to_contain_text(VICTIM)
    assert_readable(page)


@pytest.mark.parametrize(("listed", "match"), [("", "not in the key"), ("blast_radius: [mail]", "wrong")])
def test_a_key_with_no_blast_radius_makes_none_wrong(page, tmp_path, listed, match):
    with closing(snapshot_of(**bad_deploy())) as snapshot:
        snapshot.copy_to(tmp_path / "outage.duckdb")
    (tmp_path / "outage.key.yaml").write_text(f"service: api\ncommit: none\n{listed}")
    call = ("diagnose", {"service": "api", "blast_radius": ["web"]})
    show_episode(page, tmp_path, played(lambda _: [call], tmp_path / "outage.duckdb", None))
    comparison = section(page, "The diagnosis beside the answer")
    expect(comparison.get_by_role("row").filter(has_text="Blast radius")).to_contain_text(match)
    assert ("blast radius is wrong" in page.get_by_role("main").inner_text()) == bool(listed)
