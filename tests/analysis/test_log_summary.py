"""The saved counts of log lines give the results that the lines themselves give."""

import shutil
from random import Random

import duckdb
import pytest

import rca_mcp
from rca_mcp.analysis import log_summary, pattern_counts
from rca_mcp.importers.output import new_snapshot
from rca_mcp.snapshot import Snapshot
from tests.shop import TRACEBACK, add, at, line


def lines_of(random):
    for _ in range(3_000):
        # Times fall on whole seconds, so that many lie exactly on a cut. One stretch has no lines.
        minute = random.choice([random.randrange(20 * 60), random.randrange(45 * 60, 90 * 60)]) / 60
        service, draw = random.choice(["api", "db", None]), random.random()
        if minute > 70 and draw < 0.3:
            yield line(minute, service, "error", random.choice(["timed out after 5 ms", TRACEBACK]), pod="a")
        elif minute < 70 and draw < 0.1:
            yield line(minute, service, "info", "cache warmed", pod="a")
        elif draw > 0.99:
            yield line(minute, service, None, "undated") | {"ts": None}
        else:
            yield line(minute, service, random.choice(["info", "warn"]), "served", pod=random.choice("ab"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(log_summary, "MIN_LINES", 0)
        patch.setattr(log_summary, "MIN_LINES_PER_GROUP", 0)
        with new_snapshot(folder / "saved.duckdb") as (snapshot, _):
            add(snapshot, "logs", list(lines_of(Random(0))))
    shutil.copy(folder / "saved.duckdb", folder / "plain.duckdb")
    with duckdb.connect(folder / "plain.duckdb") as connection:
        connection.execute("DROP TABLE log_summary")
    return folder / "saved.duckdb", folder / "plain.duckdb"


def has_summary(path):
    snapshot = Snapshot.open(path)
    found = log_summary.load_log_summary(snapshot)
    snapshot.close()
    return found is not None


def test_any_window_and_baseline_give_the_same_results(files):
    assert list(map(has_summary, files)) == [True, False]
    random = Random(1)

    def time():
        return at(random.randrange(-300, 95 * 60) / 60).isoformat()

    calls = [("get_status", {}), ("check_logs", {}), ("check_logs", {"view": "exceptions"})]
    for _ in range(25):
        since, until = sorted([time(), time()])
        every = {"since": since, "until": until, "baseline_until": time(), "service": "api", "level": "warn"}
        calls.append(("check_logs", {name: value for name, value in every.items() if random.random() < 0.6}))
    with rca_mcp.open_episode(files[0]) as saved, rca_mcp.open_episode(files[1]) as plain:
        for tool, arguments in calls:
            one, other = saved.call(tool, **arguments), plain.call(tool, **arguments)
            assert not one.is_error
            assert (one.text, one.data) == (other.text, other.data), arguments


@pytest.mark.parametrize(
    "edit",
    [
        "INSERT INTO logs (message) VALUES ('late')",
        "DELETE FROM logs WHERE rowid = 7",
        "UPDATE logs SET service = 'web' WHERE service = 'api'",
        "UPDATE meta SET value = '[1]' WHERE key = 'log_summary'",
    ],
)
def test_a_file_that_was_edited_is_counted_from_its_lines(files, tmp_path, edit):
    path = shutil.copy(files[0], tmp_path / "edited.duckdb")
    with duckdb.connect(path) as connection:
        connection.execute(edit)
    assert not has_summary(path)


@pytest.mark.parametrize(("query", "vanished"), [("pod:a", {"cache warmed"}), ('"timed out"', set())])
def test_a_very_long_baseline_is_searched_only_for_the_patterns_in_the_window(
    files, monkeypatch, query, vanished
):
    def search(**arguments):
        with rca_mcp.open_episode(files[0]) as episode:
            step = episode.call("check_logs", baseline_until=at(70).isoformat(), since="-15m", **arguments)
        return step.text, step.data["patterns"]

    whole_text, whole = search(query=query)
    monkeypatch.setattr(pattern_counts, "MOST_BASELINE_LINES", 100)
    text, quick = search(query=query)
    assert {one["example"] for one in whole if not one["count"]} == vanished
    assert sorted(map(str, quick)) == sorted(str(one) for one in whole if one["count"])
    assert "searched only for the patterns that match in this window" in text
    assert "searched only" not in whole_text
    assert "VANISHED" in search(query="warmed")[0]
