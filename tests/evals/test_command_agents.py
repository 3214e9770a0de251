import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rca_mcp.evals import command_agent
from rca_mcp.evals.command_line import CommandLine
from tests.evals.running import DISK, OWN, lines, mark, run_eval, survivors

HERE = Path(__file__).parent
slow = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")


def program(*words, file="program.py", name="mine"):
    return "--agent", f"{name}=command:{shlex.join([sys.executable, str(HERE / file), *words])}"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@slow
def test_a_program_gets_the_same_transcript_as_the_same_policy_in_process(tmp_path):
    agents = [
        *program("{mcp_config}", "auto", file="analyst_program.py", name="stateless"),
        *program("{mcp_config}", "legacy", file="analyst_program.py", name="sessions"),
    ]
    assert run_eval(tmp_path, "--agent", "analyst", *agents, "--seeds", 3, suite="oncall_medium") == 0
    results = lines(tmp_path)
    assert [(one["error"], one["score"]) for one in results] == [(None, results[0]["score"])] * 3
    assert results[0]["score"] > 0 and results[0]["steps"] > 5
    assert len({(tmp_path / one["transcript"]).read_text() for one in results}) == 1


def test_a_program_is_given_the_task_and_a_server_and_no_name_or_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("OLDPWD", f"/runs/{DISK}")
    monkeypatch.setenv("PWD", f"/runs/{DISK}")
    monkeypatch.setenv("MY_API_KEY", "made-up-key-123")
    assert run_eval(tmp_path / DISK, *program("look", "--to={url}", '{"a": {}}'), "--seeds", 918273645) == 0
    text = mark("seen.json").read_text()
    seen = json.loads(text)
    variables = seen["environment"]
    assert DISK not in text and "918273645" not in text
    assert seen["arguments"] == ["look", f"--to={variables['RCA_URL']}", '{"a": {}}']
    assert seen["stdin"] == seen["files"]["task.txt"] == variables["RCA_TASK"] + "\n"
    assert "start_incident" in seen["stdin"] and variables["MY_API_KEY"] == "made-up-key-123"
    assert sorted(seen["files"]) == ["mcp.json", "task.txt"] and not Path(seen["folder"]).exists()
    assert "Your task" in seen["briefing"]["content"][0]["text"]
    assert seen["second start"]["isError"] and "needs its token" in seen["another token"]


@slow
def test_a_task_in_an_argument_is_not_also_on_stdin(tmp_path):
    assert run_eval(tmp_path, *program("look", "{task}")) == 0
    seen = json.loads(mark("seen.json").read_text())
    assert (seen["arguments"][1], seen["stdin"]) == (seen["environment"]["RCA_TASK"], "")


@slow
def test_a_program_that_fails_is_graded_and_the_end_of_its_output_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "made-up-key-123")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    assert run_eval(tmp_path, *program("diagnose", "talk", "fail")) == 0
    (result,) = lines(tmp_path)
    assert result["score"] > 0 and result["error"].startswith("the program exited with status 1: ")
    output = (tmp_path / result["program_log"]).read_text()
    assert output.endswith("<key> <token> the end\nout of ideas\n") and len(output) < 1_000_100
    assert result["error"].endswith("<key> <token> the end out of ideas")


@slow
def test_a_program_that_fails_before_its_first_call_gets_no_score(tmp_path, capsys):
    assert run_eval(tmp_path, *program("fail"), "--seeds", "0:5") == 2
    assert "status 1 before its first call to the server: out of ideas" in capsys.readouterr().err
    assert (lines(tmp_path), len(lines(tmp_path, "failures.jsonl"))) == ([], 1)


@slow
def test_a_program_can_report_an_outage_and_be_tried_again(tmp_path):
    assert run_eval(tmp_path, *program("diagnose", "outage")) == 0
    assert [one["cause"] for one in lines(tmp_path, "failures.jsonl")] == ["provider"]
    assert [(one["steps"], one["error"]) for one in lines(tmp_path)] == [(1, None)]


@slow
@on_linux
def test_a_hung_program_is_stopped_with_its_children_and_graded_as_it_stands(tmp_path):
    agents = *program("diagnose", "spawn", "hang"), "--agent", OWN + "crashes_after_diagnosing"
    assert run_eval(tmp_path, *agents, "--episode-timeout", 6, jobs=1) == 0
    hung, same = lines(tmp_path)
    assert (hung["timed_out"], hung["score"]) == (True, same["score"])
    assert survivors() == []


@slow
def test_a_program_that_lingers_after_its_grade_is_stopped_and_not_blamed(tmp_path, monkeypatch):
    monkeypatch.setattr(command_agent, "CLOSING_SECONDS", 0.2)
    assert run_eval(tmp_path, *program("diagnose", "grade", "hang")) == 0
    assert [(one["timed_out"], one["error"]) for one in lines(tmp_path)] == [(False, None)]


@slow
@on_linux
@pytest.mark.parametrize("number", [15, 9], ids=["kill", "kill -9"])
def test_a_stopped_runner_leaves_no_program_and_no_folder(tmp_path, number):
    command = [sys.executable, "-m", "rca_mcp", "eval", DISK, "-o", tmp_path, *program("spawn", "hang")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as runner:
        try:
            wait_until(mark("pids").exists)
        finally:
            runner.send_signal(number)
        runner.communicate(timeout=60)  # The pipe stays open for as long as a worker lives.
    assert survivors() == [] and lines(tmp_path) == []
    assert not Path(mark("folder").read_text()).exists()


def test_relative_paths_still_lead_somewhere_and_an_edited_script_is_another_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("agent.py", "my settings.yaml", "ask", "out.log"):
        Path(name).write_text("one")
    text = f"{shlex.quote(sys.executable)} agent.py ask '--config=my settings.yaml' out.log org/model {'x.' * 999}"
    line = CommandLine.parse(text)
    paths = [str(Path(name).absolute()) for name in ("agent.py", "my settings.yaml", "out.log")]
    assert line.words[1:6] == (paths[0], "ask", f"--config={paths[1]}", paths[2], "org/model")
    Path("out.log").write_text("two")
    assert CommandLine.parse(text).digest == line.digest
    Path("agent.py").write_text("two")
    assert CommandLine.parse(text).digest != line.digest


def test_a_function_in_a_module_called_command_is_still_a_function(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("command.py").write_text("def play(toolbox): toolbox.call('check_logs')")
    try:
        assert run_eval("run", "--agent", "command:play") == 0
    finally:
        sys.modules.pop("command", None)
    assert lines(tmp_path / "run")[0]["steps"] == 1


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("command:", "needs a program"),
        ("command:no-such-program --fast", "no such program"),
        ("command:python 'agent.py", "no closing quotation"),
        ("command:python agent.py | tee log", "needs sh -c"),
    ],
)
def test_a_bad_command_gets_one_line_and_no_folder(tmp_path, capsys, agent, said):
    assert run_eval(tmp_path / "run", "--agent", agent) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line and not (tmp_path / "run").exists()
