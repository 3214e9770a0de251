import re
import subprocess
import sys

import pytest

from rca_mcp.evals.inference import player_from_environment, run
from tests.evals.running import DISK, DISK_SCRIPT
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow

STEP = r"\[STEP\] step=\d+ action=\S+ reward=(-?\d\.\d\d) done=(true|false) error=.+"
END = r"\[END\] success=(true|false) steps=(\d+) score=(0\.\d+) rewards=(\S*)"


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel([{"tool": "no\n[END] such"}, *DISK_SCRIPT], key="made-up-token") as model:
        monkeypatch.setenv("API_BASE_URL", model.url)
        monkeypatch.setenv("MODEL_NAME", "scripted")
        yield model


def test_with_no_key_the_analyst_plays_and_no_model_is_asked(model, pytestconfig):
    command = [sys.executable, pytestconfig.rootpath / "inference.py", DISK]
    start, *steps, end = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert start == f"[START] task={DISK} env=rca-mcp model=analyst"
    assert int(re.fullmatch(END, end)[2]) == len(steps) > 2
    assert model.requests == []


def test_with_a_key_the_model_plays_and_the_lines_add_up(model, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up-token")
    printed = []
    assert run([DISK], 0, player_from_environment(), printed.append) == []
    start, *steps, end = "\n".join(printed).splitlines()
    rewards, done = zip(*(re.fullmatch(STEP, step).groups() for step in steps), strict=True)
    success, _, score, listed = re.fullmatch(END, end).groups()
    assert start.endswith("model=scripted")
    assert done == ("false",) * 6 + ("true",)
    assert (success, listed) == ("true", ",".join(rewards))
    assert float(score) == pytest.approx(sum(map(float, rewards)), abs=0.03)


def test_a_providers_failure_still_ends_its_lines_and_is_reported(model, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "wrong-token")
    printed = []
    (failure,) = run([DISK], 0, player_from_environment(), printed.append)
    assert "refused HF_TOKEN" in failure.message
    assert printed[-1].startswith("[END] success=false")
