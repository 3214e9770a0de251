"""Writes a history as a real git repository."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.lab.history.git_objects import signature
from rca_mcp.lab.history.record import RepositoryHistory


def write_repository(history: RepositoryHistory, folder: Path) -> None:
    """Makes `folder`, which must be new or empty, a repository with the same shas and `main` checked out."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; give a new one for the repository")
    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--quiet", "--initial-branch=main")
    _git(folder, "fast-import", "--quiet", "--done", given=b"".join(_import_stream(history)))
    _git(folder, "reset", "--quiet", "--hard")


def _import_stream(history: RepositoryHistory) -> Iterator[bytes]:
    for commit in history.commits:
        signed = signature(commit.author, history.domain, commit.ts)
        yield f"commit refs/heads/main\nauthor {signed}\ncommitter {signed}\n".encode()
        yield _data(commit.message + "\n")
        for path in history.changed(commit.sha):
            if path in commit.files:
                yield f"M 100644 inline {path}\n".encode() + _data(commit.files[path])
            else:
                yield f"D {path}\n".encode()
    yield b"done\n"


def _data(text: str) -> bytes:
    content = text.encode()
    return b"data %d\n%b\n" % (len(content), content)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> None:
    # The user's settings could name another repository, another hash function or other line endings.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", str(folder), *arguments]
    try:
        result = subprocess.run(command, input=given, capture_output=True, env=environment)
    except FileNotFoundError as error:
        raise InputError("writing a repository needs the git program; install it") from error
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"{folder}: git {arguments[0]} failed ({cause})")
