"""The history's ids, repositories and reverts, held against real git."""

import json
import os
import subprocess

import pytest

from rca_mcp.errors import InputError
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import RepositoryHistory, reverted, write_repository
from rca_mcp.lab.history.git_objects import CommitChain

# Few distinct lines, as here, give the most ways to read a change.
COMMON_LINES = ["\n", "\n", "    return total\n", "    )\n", "else:\n"]
PATHS = ["a.py", "a/b.py", "a-b/c.py", "a/b/é.md"]


def git(folder, *arguments):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, "-c", "user.name=T", "-c", "user.email=t@t.example", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def reverted_by_git(folder, sha):
    failed = git(folder, "revert", "--no-commit", sha).returncode
    files = None if failed else files_in(folder)
    git(folder, "reset", "--hard")
    return files


def history_of(*versions):
    chain = CommitChain("shop.example")
    for number, files in enumerate(versions):
        chain.add((1_700_000_000 + number) * 10**6, "Zoë O'Neil", f"Change {number}\n\nWhy.", files)
    return RepositoryHistory(tuple(chain.commits), "shop.example", {}, {}, {})


def random_history(seed, commits):
    dice = Dice(seed)

    def some_lines(count):
        return [
            dice.choice(COMMON_LINES) if dice.chance(0.5) else f"line {dice.between(0, 60)}\n"
            for _ in range(count)
        ]

    texts, versions = {path: some_lines(40) for path in PATHS}, []
    for _ in range(commits):
        versions.append({path: "".join(lines) for path, lines in texts.items()})
        lines = texts[dice.choice(PATHS)]
        start, to = dice.between(0, len(lines)), dice.between(0, len(lines))
        cut = lines[start : start + dice.between(0, 4)]
        lines[start : start + len(cut)] = some_lines(dice.between(0 if cut else 1, 3))
        if dice.chance(0.3):
            lines[to:to] = cut
    return history_of(*versions)


def test_the_written_repository_has_the_same_shas_and_files(tmp_path):
    first = {**dict.fromkeys(PATHS, "é\n"), "pkg/__init__.py": "", "x.txt": "no line break"}
    history = history_of(first, {**first, "d/e/f.sql": "1\n"}, {"a.py": "2\n", "a/b.py": ""})
    write_repository(history, tmp_path / "repo")
    assert git(tmp_path / "repo", "rev-list", "--reverse", "main").stdout.split() == [
        commit.sha for commit in history.commits
    ]
    assert files_in(tmp_path / "repo") == history.commits[-1].files
    assert git(tmp_path / "repo", "status", "--short").stdout == ""
    assert git(tmp_path / "repo", "log", "-1", "--format=%ae").stdout == "zoe.oneil@shop.example\n"


def test_a_folder_that_holds_something_is_left_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        write_repository(history_of({"a": "1\n"}), tmp_path)
    assert files_in(tmp_path) == {"mine.txt": "mine"}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_a_revert_gives_what_git_gives(tmp_path, seed):
    history = random_history(f"revert {seed}", 30)
    write_repository(history, tmp_path)
    ours = {one.sha: reverted(history.commits[-1].files, history, one.sha) for one in history.commits[1:]}
    clean = {sha: files for sha, files in ours.items() if files is not None}
    assert 5 < len(clean) < len(ours)
    assert {sha: reverted_by_git(tmp_path, sha) for sha in clean} == clean


def test_a_revert_removes_an_added_file_unless_it_changed_since():
    history = history_of({"a": "1\n"}, {"a": "1\n", "b": "2\n"})
    sha = history.commits[1].sha
    assert reverted({"a": "3\n", "b": "2\n"}, history, sha) == {"a": "3\n"}
    assert reverted({"a": "1\n", "b": "4\n"}, history, sha) is None


def test_a_commit_keeps_the_lines_that_nobody_changed_since():
    history = history_of({"f": "a\nb\nc\nd\ne\n"}, {"f": "a\nB\nB2\nc\ne\n"})
    sha = history.commits[1].sha
    assert history.lines_of(sha, history.commits[1].files) == {"f": (2, 3, 4, 5)}
    assert history.lines_of(sha, {"f": "new\na\nB\nother\nc\ne\n"}) == {"f": (3, 5, 6)}
    assert history.lines_of(sha, {}) == {}


def test_a_history_comes_back_whole_from_json():
    first = random_history("stored", 20).commits
    history = history_of(*(one.files for one in first), {"new.py": "", "a.py": "x"})
    assert RepositoryHistory.from_data(json.loads(json.dumps(history.to_data()))).commits == history.commits
