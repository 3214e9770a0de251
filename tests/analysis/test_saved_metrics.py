"""A large import saves its interpreted metrics. No result may depend on whether they are used."""

import shutil

import duckdb
import pytest

import rca_mcp
from rca_mcp.analysis import cache
from rca_mcp.analysis.metrics import saved
from rca_mcp.importers.exports import fill
from rca_mcp.importers.inputs import find_inputs
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.output import new_snapshot
from tests.generated_metrics import generate

CALLS = [
    ("get_status", {}),
    ("check_metrics", {}),
    ("check_metrics", {"service": "cart"}),
    ("check_metrics", {"by": "pod"}),
    ("check_metrics", {"service": "cart", "metric": "bucket"}),
    ("check_dependencies", {}),
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    generate(seed=3, fault="down", series=300, staggered=True).write(folder)
    path = folder.parent / f"{folder.name}.duckdb"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(saved, "MIN_SAMPLES", 1)
        with new_snapshot(path) as (snapshot, scratch):
            fill(snapshot, find_inputs([folder], scratch), ImportOptions(), scratch)
    return path


def results(path):
    with rca_mcp.open_episode(path) as episode:
        steps = [episode.call(tool, **arguments) for tool, arguments in CALLS]
    assert not any(step.is_error for step in steps)
    return [(step.text, step.data) for step in steps]


def edited(original, path, statement):
    shutil.copy(original, path)
    with duckdb.connect(path) as connection:
        connection.execute(statement)
    return path


def test_the_tools_give_the_same_results_from_what_was_saved(original, tmp_path, monkeypatch):
    afresh = results(edited(original, tmp_path / "without.duckdb", "DROP TABLE interpreted_metrics"))
    monkeypatch.setattr(cache, "interpret", lambda *_: pytest.fail("the saved metrics were not used"))
    monkeypatch.setattr(saved, "pack_series", lambda *_: pytest.fail("the saved counts were not used"))
    assert results(original) == afresh


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE metrics SET value = 1 WHERE metric = 'up'",
        "INSERT INTO metric_metadata (metric, role) VALUES ('up', 'other')",
        "UPDATE interpreted_metrics SET numbers = 'x'",
        "UPDATE interpreted_counts SET numbers = 'x'",
        "DROP TABLE interpreted_counts",
        "UPDATE interpreted_metrics SET about = replace(about, '<f4', '|O')",
    ],
)
def test_what_was_saved_is_passed_over_once_it_no_longer_holds(original, tmp_path, statement):
    without = edited(original, tmp_path / "without.duckdb", f"{statement}; DROP TABLE interpreted_metrics")
    assert results(edited(original, tmp_path / "edited.duckdb", statement)) == results(without)


@pytest.mark.parametrize("table", ["interpreted_metrics", "interpreted_counts"])
def test_an_agents_sql_cannot_read_it(original, table):
    with rca_mcp.open_episode(original) as episode:
        assert episode.call("run_sql", query=f"FROM {table}").is_error
