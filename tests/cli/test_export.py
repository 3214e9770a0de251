import json
import tomllib

import pytest

from rca_mcp.cli import main
from tests.exporters.exported import recorded

pytestmark = pytest.mark.slow


def export(suite, output, *options, format_name="rootcausebench"):
    return main(["export", str(suite), "--format", format_name, "-o", str(output), *options])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format_name", ["harbor", "rootcausebench"])
def test_each_seed_gets_a_folder_and_the_same_command_gives_the_same_files(format_name, tmp_path, capsys):
    first, second = tmp_path / "new/first", tmp_path / "second"
    assert export("oncall_easy", first, "--seeds", "2:4", "--json", format_name=format_name) == 0
    listed = json.loads(capsys.readouterr().out)["incidents"]
    assert export("oncall_easy", second, "--seeds", "2:4", format_name=format_name) == 0

    assert [one["seed"] for one in listed] == [2, 3]
    assert {path.name for path in first.iterdir()} == {one["task"] for one in listed}
    for one in listed:
        assert (
            tomllib.loads((first / one["task"] / "task.toml").read_text())["metadata"]["seed"] == one["seed"]
        )
    assert contents(first) == contents(second)


def test_what_is_left_out_is_named_with_its_reason(tmp_path, capsys):
    recorded(tmp_path / "graded.duckdb")
    recorded(tmp_path / "keyless.duckdb", key=None)

    assert export(tmp_path, tmp_path / "out", "--seeds", "0:5") == 0

    printed = capsys.readouterr()
    assert "Exported 1 of 2" in printed.out
    assert "keyless has no answer key" in printed.err


def test_an_export_of_nothing_is_an_error_and_makes_no_folder(tmp_path, capsys):
    assert export("standard_hard", tmp_path / "out", "--seeds", "0") == 2

    assert "2 origins" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", [".", "notes.txt", "notes.txt/below"])
def test_nothing_is_overwritten(output, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)

    assert export("easy_disk_full", tmp_path / output) == 2

    assert capsys.readouterr().err.count("\n") == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("exists", [False, True])
def test_a_failure_halfway_leaves_the_folder_as_it_was(exists, tmp_path, capsys):
    suite, parent = tmp_path / "suite", tmp_path / "parent"
    suite.mkdir()
    (parent / "out" if exists else parent).mkdir(parents=True)
    recorded(suite / "a.duckdb")
    (suite / "b.duckdb").write_text("not a database")

    assert export(suite, parent / "out") == 2

    assert "b.duckdb" in capsys.readouterr().err
    assert [path.name for path in parent.rglob("*")] == ["out"] * exists


def test_the_working_directory_can_be_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert export("easy_disk_full", ".") == 0
    assert len(list(tmp_path.glob("incident-*/task.toml"))) == len(list(tmp_path.iterdir())) == 1
