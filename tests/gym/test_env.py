import json
import re
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import rca_mcp
from tests.evals.running import DISK, DISK_SCRIPT, OWN, lines, run_eval

ID = "rca_mcp.gym.env:RcaMcp-v0"


@pytest.fixture
def env():
    with rca_mcp.make_env(DISK, range(5, 8)) as made:
        yield made


@pytest.mark.slow
def test_gymnasiums_own_checker_finds_nothing():
    with rca_mcp.make_env("triage", range(1000)) as env:
        check_env(env)


def test_rewards_sum_to_the_score_that_eval_gives_the_same_calls(env, tmp_path):
    briefing, info = env.reset(options={"seed": np.int64(6)})
    assert (info["incident"], info["seed"]) == (DISK, 6) and DISK not in briefing
    assert "Your task" in briefing and "diagnose" in [tool["name"] for tool in info["tools"]]
    diagnose, clear, rotate, grade = DISK_SCRIPT[1:]
    as_models_write_it = {"name": clear["tool"], "arguments": json.dumps(clear["arguments"])}
    steps = [env.step(action) for action in (json.dumps(diagnose), as_models_write_it, rotate, grade)]
    texts, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    assert (terminated, truncated) == ((False, False, False, True), (False,) * 4)
    assert rewards[0] > 0 and "reward" not in "".join(texts[:-1]).lower()
    assert run_eval(tmp_path, "--agent", OWN + "fixes_the_disk", "--seeds", 6) == 0
    (result,) = lines(tmp_path)
    assert sum(rewards) == pytest.approx(result["score"])
    assert all(
        infos[-1][name] == result[name] for name in ("score", "passed", "safe_pass", "minutes_to_recovery")
    )
    with pytest.raises(ResetNeeded):
        env.step(grade)


def test_nonsense_is_answered_and_ends_at_the_limit_on_calls(env):
    env.reset()
    nonsense = ["", "grade", "[" * 10**5, None, 3, {"tool": 3}, {"tool": "grade", "arguments": [1]}]
    nonsense += [{"tool": "check_logs", "service": "api-server"}, {"tool": "grade", "arguments": {1: 2}}]
    for count in range(1000):
        action = nonsense[count % len(nonsense)]
        text, reward, terminated, truncated, info = env.step(action)
        assert action not in env.action_space and info["step"].is_error and "no tool call" in text
        assert (reward, terminated) == (0, False)
        if truncated:
            break
    assert (truncated, info["score"], env.episode.transcript.steps) == (True, 0, 0)


@pytest.mark.slow
def test_a_seed_repeats_the_draws_which_cover_the_suite_and_stay_among_the_seeds():
    def draws(seed, count):
        with rca_mcp.make_env("triage", [3, 2**40]) as env:
            infos = [env.reset(seed=None if index else seed)[1] for index in range(count)]
        return [(info["incident"], info["seed"]) for info in infos]

    first = draws(1, 8)
    assert first[:3] == draws(1, 3) != draws(2, 3)
    assert (len({name for name, _ in first}), {seed for _, seed in first}) == (3, {3, 2**40})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "options"), [("sync", {}), ("async", {"shared_memory": False, "context": "spawn"})]
)
def test_a_vector_environment_steps_and_resets_its_members(mode, options):
    envs = gymnasium.make_vec(ID, 2, mode, options, suite=DISK, seeds=range(10**9))
    try:
        _, infos = envs.reset(seed=0)
        assert len(set(infos["seed"])) == 2
        _, _, terminated, _, infos = envs.step(('{"tool": "grade"}', '{"tool": "check_logs"}'))
        assert (list(terminated), list(infos["_score"])) == ([True, False], [True, False])
        texts, *_ = envs.step(('{"tool": "grade"}', '{"tool": "grade"}'))
        assert "Your task" in texts[0] and texts[1].startswith("Score")
    finally:
        envs.close()


def test_a_recorded_incident_has_no_seed_and_needs_a_key(tmp_path):
    (tmp_path / "app.log").write_text("2031-03-04T10:00:00Z ERROR out of luck: 運が悪い\n", encoding="utf-8")
    with rca_mcp.make_env(tmp_path / "app.log", range(9)) as env:
        with pytest.raises(rca_mcp.InputError, match="no answer key"):
            env.reset()
        (tmp_path / "app.key.yaml").write_text("service: app\n")
        assert "seed" not in env.reset()[1]
        text, *_ = env.step({"tool": "check_logs"})
        assert "運が悪い" in text and text in env.observation_space


@pytest.mark.parametrize("seeds", [[], range(0), 5, range(-1, 3), [1.5], "12", [True], range(2**70)])
def test_bad_seeds_are_refused(seeds):
    with pytest.raises(rca_mcp.InputError, match="seeds should be"):
        rca_mcp.make_env(DISK, seeds)


@pytest.mark.parametrize(
    ("options", "said"),
    [({"seed": 8}, "not among"), ({"incident": "oncall_hard"}, "it has easy"), ({"sed": 5}, "not sed")],
)
def test_bad_options_are_refused(env, options, said):
    with pytest.raises(rca_mcp.InputError, match=said):
        env.reset(options=options)
    with pytest.raises(ResetNeeded):
        env.step({"tool": "grade"})


def test_without_gymnasium_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(rca_mcp.InputError, match=r"\.\[gym\]"):
        rca_mcp.make_env(DISK, [0])


@pytest.mark.slow
def test_the_example_in_the_docs_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("oncall_")
