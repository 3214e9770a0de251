"""Past a limit, the refusal needs little memory and little work: it is tried under hard caps on both."""

import subprocess
import sys

import pytest

SCRIPT = r"""
import resource, sys
from datetime import datetime
from pathlib import Path
from rca_mcp import RcaError, open_episode
from rca_mcp.tools.cql import compile_cql
from rca_mcp.tools.dispatch import as_json

resource.setrlimit(resource.RLIMIT_DATA, (800 * 2**20, 800 * 2**20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

def incident(text):
    path = Path(sys.argv[1], "incident.yaml")
    path.write_text(text)
    open_episode(path)

deep = []
for _ in range(100_000):
    deep = [deep]
bomb = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(30))
for attempt in (
    lambda: incident(bomb),
    lambda: incident("a: " + "[" * 400_000),
    lambda: incident("#" * 50_000_000),
    lambda: incident("version: 1\nservices: 100000000"),
    lambda: compile_cql("-" * 1_900 + "a", datetime.min),
    lambda: compile_cql("(" * 5_000_000, datetime.min),
    lambda: as_json({"query": "x" * 50_000_000}),
    lambda: as_json({"query": deep}),
):
    try:
        attempt()
        print("accepted")
    except RcaError as error:
        print("refused" if len(str(error)) < 400 and "\n" not in str(error) else error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")
def test_input_past_each_limit_is_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True, timeout=120
    )
    assert ran.stdout.splitlines() == ["refused"] * 8, ran.stderr
