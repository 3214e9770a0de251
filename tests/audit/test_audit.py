import json
from random import Random

import pytest

from rca_mcp import open_episode
from rca_mcp.agents.shortcuts import SHORTCUTS
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.audit.ranker import Ranker, RankingExample
from rca_mcp.audit.trial import examine
from rca_mcp.cli import main
from rca_mcp.errors import InputError
from tests.shop import CULPRIT, DECOY, UNSHIPPED, shop

pytestmark = pytest.mark.slow


@pytest.fixture
def graded_shop(tmp_path):
    shop().copy_to(tmp_path / "shop.duckdb")
    (tmp_path / "shop.key.yaml").write_text(f"service: db\ncommit: {CULPRIT}\n")
    return tmp_path / "shop.duckdb"


def audited(capsys, *arguments):
    status = main(["audit", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("policy", "service", "commit"),
    [
        ("latest_commit", "web", UNSHIPPED),
        ("latest_deploy", "api", CULPRIT),
        ("paging_deploy", "web", DECOY),
        ("longest_diff", "api", CULPRIT),
        ("always_none", "none", "none"),
        ("paging_service", "web", "none"),
    ],
)
def test_a_shortcut_guesses_what_its_name_says_and_reads_no_telemetry(graded_shop, policy, service, commit):
    with open_episode(graded_shop) as episode:
        SHORTCUTS[policy](Toolbox(episode))
    calls = episode.transcript.calls
    assert (calls[-1].move.suspects[0].service, calls[-1].move.suspects[0].commit) == (service, commit)
    assert {call.tool for call in calls} <= {"get_status", "check_dependencies", "query_commits", "diagnose"}


def test_the_ranker_finds_a_giveaway_and_only_a_real_one():
    random = Random(0)

    def hits(giveaway):
        def case():
            right = random.randrange(10)
            noise = [{f"word{random.randrange(30)}" for _ in range(5)} for _ in range(10)]
            return RankingExample(
                [one | (giveaway if i == right else set()) for i, one in enumerate(noise)],
                [i == right for i in range(10)],
            )

        ranker = Ranker([case() for _ in range(60)])
        return sum(one.right[ranker.order(one.candidates)[0]] for one in (case() for _ in range(100)))

    assert hits({"tell"}) >= 95
    assert hits(set()) <= 22


def test_a_simulated_incident_passes_and_two_jobs_agree_with_one(capsys):
    status, found = audited(capsys, "standard_easy", "--seeds", "0:2")
    assert (status, found["passed"]) == (0, True)
    assert found["groups"][0]["oracle_least_score"] >= 0.95
    assert audited(capsys, "standard_easy", "--seeds", "0:2", "--jobs", "2") == (status, found)


def test_an_answer_that_the_tools_cannot_show_fails(capsys, graded_shop):
    graded_shop.with_name("shop.key.yaml").write_text(
        "service: mainframe\ncommit: '7777777'\nevidence: [{tool: check_logs, service: db, shows: deadlock}]\n"
    )
    status, found = audited(capsys, graded_shop)
    assert status == 1
    assert found["groups"][0]["problems"] == [
        "shop: check_logs on db does not show 'deadlock'",
        "shop: no tool lists the origin mainframe",
        "shop: query_commits does not list the culprit",
    ]


def test_the_audit_finds_the_shortcuts_of_a_frozen_benchmark(capsys, shared_data):
    status, found = audited(capsys, shared_data / "rootcausebench")
    (group,) = found["groups"]
    named = {one["policy"]: one["named_culprit"] for one in group["shortcuts"]}
    assert (status, group["oracle_pass_rate"]) == (1, 1)
    assert min(named["longest_diff"], named["trained_on_commits"]) > 0.5 > 10 * group["chance_culprit"]
    assert any("the paging service is the origin" in problem for problem in group["problems"])


def test_a_guessable_commit_is_no_flaw_where_the_rubric_does_not_ask_for_it(capsys, shared_data):
    (group,) = audited(capsys, shared_data / "blastradiusbench")[1]["groups"]
    assert max(one["named_culprit"] for one in group["shortcuts"]) > 0.5
    assert not [problem for problem in group["problems"] if "names the culprit" in problem]


def test_an_audit_of_one_incident_says_that_it_is_not_checked(capsys, graded_shop):
    assert main(["audit", str(graded_shop)]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("Not checked")
    status, found = audited(capsys, graded_shop)
    assert (status, found["passed"], found["verdict"]) == (0, True, "not checked")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--practice", "oncall_easy"], "needs --practice-seeds"),
        (["--seeds", "0:5", "--practice-seeds", "4:9"], "seed 4 is both audited and practised on"),
        (["--work", __file__], "can't be used as a folder"),
    ],
)
def test_bad_practice_or_a_bad_folder_is_refused_before_any_work(capsys, options, cause):
    assert main(["audit", "oncall_hard", *options]) == 2
    assert cause in capsys.readouterr().err


def test_a_seed_that_cannot_be_drawn_is_a_problem_and_the_others_are_audited(capsys, monkeypatch):
    def examine_or_fail(name):
        if name.seed:
            raise InputError("none of 24 draws could be proven")
        return examine(name)

    monkeypatch.setattr("rca_mcp.audit.run.examine", examine_or_fail)
    monkeypatch.setattr("rca_mcp.audit.trial.RULES", {})
    status, found = audited(capsys, "standard_easy", "--seeds", "0:2")
    assert (status, found["groups"][0]["incidents"]) == (1, 1)
    assert found["groups"][0]["problems"] == ["standard_easy seed 1: none of 24 draws could be proven"]
    assert main(["audit", "standard_easy", "--seeds", "1:2"]) == 2
