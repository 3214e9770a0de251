import csv
import io
import json
import shutil

import pytest

import rca_mcp
from rca_mcp.cli import main
from rca_mcp.evals import json_lines
from rca_mcp.evals.loading import load_results
from tests.evals.running import DISK, DISK_SCRIPT, OWN, lines, result, run_eval
from tests.scripted_model import ScriptedModel


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The oracle, an agent that only diagnoses, and a model, on two seeds."""
    folder = tmp_path_factory.mktemp("run")
    with ScriptedModel(["Looking.", DISK_SCRIPT[:2], *DISK_SCRIPT[2:]]) as model:
        agents = "--agent", "oracle", "--agent", OWN + "crashes_after_diagnosing", "--model", "scripted"
        assert run_eval(folder, *agents, "--base-url", model.url, "--seeds", "0:2") == 0
    return folder


def folder_of(path, results):
    path.mkdir(parents=True)
    for one in results:
        json_lines.append(path / "results.jsonl", one)
    return path


def test_every_form_gives_the_same_figures(tmp_path, report):
    easy = [result(seed, difficulty="easy", fault="leak") for seed in range(3)]
    hard = result(3, score=0.2, difficulty="hard", fault="surge", no_code_cause=True)
    folder = folder_of(tmp_path / "run", [hard, *easy])
    document = json.loads(report(folder, "--json"))
    assert [(one["value"], one["score"]["mean"]) for one in document["groups"]] == [
        *[("easy", 1), ("hard", 0.2)],
        *[("code", 1), ("no code cause", 0.2)],
        *[("leak", 1), ("surge", 0.2)],
    ]
    score = document["agents"][0]["score"]
    shown = f"0.800 [{score['low']:.3f}, {score['high']:.3f}]"
    assert shown in report(folder) and f"| a | 4 | {shown} |" in report(folder, "--format", "markdown")
    report(folder, "-o", tmp_path / "out.csv")
    whole, *parts = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert (whole["by"], float(whole["score"]), float(whole["score_low"])) == ("all", 0.8, score["low"])
    assert len(parts) == 6


def test_two_runs_of_one_agent_are_compared_and_never_pooled(tmp_path, report):
    folder_of(tmp_path / "1-before", [result(seed, score=0) for seed in range(12)])
    folder_of(tmp_path / "2-after", [result(seed, score=1) for seed in range(10)])
    document = json.loads(report(tmp_path, tmp_path / "1-before", "--json"))
    (pair,) = document["comparisons"]
    assert (pair["agent"], pair["against"], pair["incidents"]) == ("a (2-after)", "a (1-before)", 10)
    assert pair["score"]["mean"] == 1 > pair["score"]["low"] > 0
    assert "played different incidents" in document["warnings"][0]


def test_runs_are_found_at_any_depth(tmp_path):
    folder_of(tmp_path / "monday" / "first", [result(agent="a")])
    folder_of(tmp_path / "second", [result(agent="b")])
    assert [one.agent for one in load_results([tmp_path]).episodes] == ["a", "b"]


def test_suites_are_never_pooled(tmp_path, report):
    folder = folder_of(tmp_path / "run", [result(suite="x"), result(suite="y", score=0)])
    agent_summaries = json.loads(report(folder, "--json"))["agents"]
    assert [(one["suite"], one["score"]["mean"]) for one in agent_summaries] == [("x", 1), ("y", 0)]


def test_every_agent_can_be_compared_with_one(run, report):
    pairs = json.loads(report(run, "--against", "oracle", "--json"))["comparisons"]
    assert [one["pass_rate"]["mean"] for one in pairs] == [-1, 0]


def test_an_unfinished_run_says_so(run, tmp_path, report):
    copy = shutil.copytree(run, tmp_path / "copy")
    (copy / "results.jsonl").write_bytes((run / "results.jsonl").read_bytes()[:-50])
    assert "unfinished: 5 of 6" in report(copy)


def test_names_stay_text_in_every_form(tmp_path, report):
    folder = folder_of(tmp_path / "run", [result(agent="=cmd|<b>[x](y)\x1b[2J")])
    assert "\x1b" not in report(folder)
    assert r"=cmd\|\<b\>\[x\](y)" in report(folder, "--format", "markdown")
    assert ",'=cmd" in report(folder, "--format", "csv")


def test_regrading_changes_the_figures_and_no_file(run, report):
    before = lines(run)
    assert [one.score for one in load_results([run], "triage").episodes] == [one["score"] for one in before]
    agent_summaries = json.loads(report(run, "--rubric", "origin", "--json"))["agents"]
    assert [one["score"]["mean"] for one in agent_summaries] == [1, 1, 1]
    assert lines(run) == before
    results = load_results([run], "origin")
    assert sum(call.reward for call in results.transcript(results.episodes[1]).calls) == pytest.approx(1)


def test_recorded_transcripts_are_reported_with_their_caveats(tmp_path, report):
    for last in ("grade", "grade", "get_status"):
        with rca_mcp.open_episode(DISK, 0, record=tmp_path / "me") as episode:
            episode.call(last)
    for paths in ([tmp_path / "me"], sorted((tmp_path / "me").iterdir())):
        document = json.loads(report(*paths, "--json"))
        assert [(one["agent"], one["episodes"], one["k"]) for one in document["agents"]] == [("me", 2, 2)]
        assert "1 of 3 episodes were never graded" in document["warnings"][0]
        assert "practice mode" in document["warnings"][1]


def test_chats_begin_with_the_briefing_and_end_with_the_agents_turn(run, tmp_path, report):
    report(run, "--format", "chat", "--passed", "-o", tmp_path / "chats.jsonl")
    chats = lines(tmp_path, "chats.jsonl")
    assert len(chats) == 4
    for chat in chats:
        _, briefing, *_, last = chat["messages"]
        assert briefing["role"] == "user" and "Your task" in briefing["content"]
        assert last["tool_calls"][0]["function"]["name"] == "grade"
        assert "diagnose" in [tool["function"]["name"] for tool in chat["tools"]]
    assert chats[1]["messages"][2] == {"role": "assistant", "content": "Looking."}


def test_atif_pairs_each_call_with_its_result(run, tmp_path, report):
    report(run, "--format", "atif", "-o", tmp_path)
    assert len(list(tmp_path.rglob("*.json"))) == 6
    trajectory = json.loads((tmp_path / "triage" / "scripted" / f"{DISK}.0.1.json").read_text())
    steps = trajectory["steps"]
    assert [step["source"] for step in steps[:5]] == ["system", "user", "agent", "user", "agent"]
    assert [call["function_name"] for call in steps[4]["tool_calls"]] == ["check_logs", "diagnose"]
    answered = [one["source_call_id"] for one in steps[4]["observation"]["results"]]
    assert answered == [call["tool_call_id"] for call in steps[4]["tool_calls"]]
    assert trajectory["final_metrics"]["total_completion_tokens"] == 50


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--against", "nobody"], "they have oracle"),
        (["--by", "colour"], "choose from difficulty"),
        (["--passed"], "only for --format chat"),
        (["--format", "atif"], "needs -o"),
        (["-o", "out.txt"], "end the name with"),
        (["--format", "chat", "-o", "results.jsonl"], "belongs to a run"),
        (["--format", "chat", "-o", "."], "is a folder"),
        (["mine.json", "-o", "mine.json"], "one of the files to report on"),
        (["missing"], "no such file"),
    ],
)
def test_a_bad_request_gets_one_line(run, capsys, monkeypatch, options, said):
    monkeypatch.chdir(run)
    assert main(["report", ".", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


@pytest.mark.parametrize(
    ("results", "said"),
    [([result(), result()], "is there 2 times"), ([result(transcript="../other.json")], "outside the run's")],
)
def test_doubled_lines_and_stray_paths_are_refused(tmp_path, results, said):
    with pytest.raises(rca_mcp.InputError, match=said):
        load_results([folder_of(tmp_path / "run", results)])


def test_another_harnesss_results_are_reported_whatever_else_they_hold(tmp_path, report):
    bare = [
        {"incident": "i", "seed": 0, "attempt": n, "score": n, "passed": n == 1, "steps": 2} for n in (0, 1)
    ]
    (tmp_path / "theirs.jsonl").write_text(
        "\n".join(json.dumps(one | {"gpu": "none", "output": {}}) for one in bare)
    )
    (agent_summary,) = json.loads(report(tmp_path / "theirs.jsonl", "--json"))["agents"]
    assert [agent_summary[name]["mean"] for name in ("score", "pass_at_k", "pass_hat_k")] == [0.5, 1, 0]


def test_a_name_ending_in_html_gets_the_page(run, tmp_path, report):
    report(run, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html>") and "scripted" in page
