"""The `check_*.py` here need the frameworks installed, so only .ci/checks/frameworks.sh runs them."""

import os
import subprocess
from pathlib import Path

import pytest

TIMEOUT_SECONDS = 240
NO_CALLS_HOME = {
    "DO_NOT_TRACK": "1",
    "HARBOR_TELEMETRY": "off",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_OFFLINE": "1",
}


@pytest.fixture(scope="session")
def frameworks():
    """The folder of the frameworks' environments."""
    return Path(os.environ["RCA_FRAMEWORKS"])


@pytest.fixture
def run(tmp_path):
    """Runs a command that must succeed, with an empty home and no key of the user's, and gives its output."""
    kept = {name: text for name, text in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))}

    def run(*words, **variables):
        done = subprocess.run(
            list(map(str, words)),
            cwd=tmp_path,
            env=kept
            | NO_CALLS_HOME
            | {name: str(text) for name, text in (variables | {"HOME": tmp_path}).items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
