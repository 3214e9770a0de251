#!/usr/bin/env python3
"""Runs rca-mcp from a checkout, after setting up .venv if it is missing or out of date.

    python3 run.py demo        any rca-mcp command works: serve, list, connect and so on
    python3 run.py test        the tests; further arguments go to pytest
    python3 run.py setup       only the set-up, with the development tools

It needs Python 3.11 or later with pip, and installs nothing outside .venv.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
TEST_WORKERS = "2"

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed-by-run-py"


def main(words: "list[str]") -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"run.py: this is Python {sys.version.split()[0]}; run it with Python 3.11 or later")
    if not words or words[0] in ("-h", "--help"):
        print(__doc__)
        return 0
    set_up(development=words[0] in ("test", "setup"))
    if words[0] == "setup":
        return 0
    if words[0] == "test":
        os.chdir(ROOT)
        return become([str(PYTHON), "-m", "pytest", "-n", TEST_WORKERS, *words[1:]])
    return become([str(PYTHON), "-P", "-m", "rca_mcp", *words])


def set_up(development: bool) -> None:
    """Installs the checkout into .venv, unless it is there with the same requirements."""
    # The checkout's place counts too: an editable install points at it.
    requirements = [
        bytes(ROOT),
        *((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")),
    ]
    digest = hashlib.sha256(b"\0".join(requirements)).hexdigest()
    wanted = f"{digest} {'dev' if development else ''}"
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text().startswith(wanted):
        return
    print(f"Setting up {VENV}. This happens once, and takes about a minute.", file=sys.stderr)
    if not succeeds([str(PYTHON), "-m", "pip", "--version"], quietly=True):
        create_venv()
    install = ["install", "--quiet", "--disable-pip-version-check", "-c", "constraints.txt"]
    if not succeeds([str(PYTHON), "-m", "pip", *install, "-e", ".[dev]" if development else "."]):
        sys.exit(
            "run.py: pip could not install the dependencies; mend what it says above, and run this again"
        )
    STAMP.write_text(wanted)


def create_venv() -> None:
    if succeeds([sys.executable, "-m", "venv", str(VENV)], quietly=True):
        return
    # Debian and Ubuntu ship venv without the part that puts pip into it. Their own pip can do that.
    bare = succeeds([sys.executable, "-m", "venv", "--without-pip", str(VENV)])
    if not (
        bare and succeeds([sys.executable, "-m", "pip", "--python", str(PYTHON), "install", "-q", "pip"])
    ):
        sys.exit(f"run.py: can't create {VENV}; on Debian or Ubuntu, install python3-venv and run this again")


def succeeds(command: "list[str]", quietly: bool = False) -> bool:
    """Runs a set-up command, with its output kept off stdout, which may be a server's wire."""
    output = subprocess.DEVNULL if quietly else sys.stderr
    try:
        return subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output) == 0
    except OSError:
        return False


def become(command: "list[str]") -> int:
    """Hands over to `command`, so that it gets our signals. Windows has no exec, so there we wait for it."""
    if os.name != "nt":
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
