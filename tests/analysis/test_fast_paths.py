"""Each shortcut that is there for speed gives the rows of the general way."""

import json
from datetime import datetime, timedelta
from random import Random

import duckdb
import pytest

from rca_mcp.analysis import text_search
from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.log_exceptions import exception_index
from rca_mcp.analysis.series import SeriesReader
from rca_mcp.analysis.window import to_micros
from rca_mcp.importers.output import new_snapshot
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.exception_patterns import read_exception_patterns
from tests.shop import add, line

PIECES = [
    "status",
    "Key",
    "\u017f",
    "\u212a",
    "sk",
    " ",
    "_",
    "12",
    "1e5",
    "true",
    '"',
    "\\",
    "\n",
    ":",
    ",",
    "é",
    "}",
]
TRACE = 'Traceback (most recent call last):\n  File "/srv/app.py", line 3, in {}\n    work()\nKeyError: 1'


def test_the_rough_tests_of_a_search_rule_out_no_match(monkeypatch):
    random = Random(0)

    def text(most=4):
        return "".join(random.choices(PIECES, k=random.randint(1, most)))

    def record():
        fields = {text(): random.choice([text(), text(8), [text(), 12], True, 12.0]) for _ in range(3)}
        return json.dumps(fields, ensure_ascii=random.random() < 0.5, indent=random.choice([None, 1]))

    def found(parts):
        values = []
        sql = text_search.in_json_values("a", parts, lambda value: values.append(value) or f"${len(values)}")
        return connection.execute(f"SELECT rowid FROM t WHERE {sql} ORDER BY 1", values).fetchall()

    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("CREATE TABLE t AS SELECT unnest(?)::JSON AS a", [[record() for _ in range(300)]])
        searches = [[piece] for piece in PIECES]
        searches += [[text(2) for _ in range(random.randint(1, 2))] for _ in range(80)]
        quick = list(map(found, searches))
        monkeypatch.setattr(text_search, "_rough_tests", lambda *_: ())
        assert quick == list(map(found, searches))
    assert sum(map(bool, quick)) > 50


def read(path):
    snapshot = Snapshot.open(path)
    with snapshot.cursor() as cursor:
        stored = read_exception_patterns(cursor)
    index = exception_index(AnalysisCache(snapshot), thorough=False)
    snapshot.close()
    return stored, (index.row_ids.tolist(), index.groups.tolist(), index.pattern_ids)


@pytest.mark.parametrize(("seed", "share"), [(0, 0), (1, 0.05), (2, 0.5)])
def test_stored_exception_patterns_give_the_same_index(tmp_path, seed, share):
    random, lines = Random(seed), []
    for minute in range(200):
        message, attributes = random.choice(["paid", "failed", "slow", "lost it", "retrying"]), {}
        if random.random() < share:
            trace = TRACE.format(random.choice("fg"))
            message += random.choice(["", f"\n{trace}"])
            attributes = random.choice([{"stack": trace}, {"error": "refused"}, {}])
        lines.append(
            line(minute, "api", random.choice(["info", "warn", "error", None]), message, **attributes)
        )
    with new_snapshot(path := tmp_path / "a.duckdb") as (snapshot, _):
        add(snapshot, "logs", lines)
    stored, index = read(path)
    assert stored is not None
    assert bool(stored) == bool(index[0]) == bool(share)
    with duckdb.connect(path) as connection:
        connection.execute("DELETE FROM meta WHERE key = 'exception_patterns'")
    assert read(path) == (None, index)


def test_a_line_that_was_added_to_a_file_by_hand_is_read(tmp_path):
    with new_snapshot(path := tmp_path / "a.duckdb") as (snapshot, _):
        add(snapshot, "logs", [line(0, "api", "info", "paid")])
    with duckdb.connect(path) as connection:
        connection.execute("INSERT INTO logs (message, pattern_id) VALUES (?, 'p')", [TRACE.format("f")])
    assert read(path) == (None, ([1], [1], ("p",)))


@pytest.mark.parametrize("seed", range(20))
def test_series_are_read_whole_and_in_order_however_their_samples_were_stored(seed):
    random, start = Random(seed), datetime(2026, 3, 14)
    expected = {
        f"m{n}": [(start + timedelta(seconds=s), random.random()) for s in range(12)] for n in range(6)
    }
    runs = []
    for metric, points in expected.items():
        cut = random.choice([0, 0, 5])
        runs += [[(metric, *one) for one in part] for part in (points[:cut], points[cut:])]
    random.shuffle(runs)
    rows = [row for run in runs for row in (run[::-1] if random.random() < 0.2 else run)]
    if seed % 5 == 0:
        random.shuffle(rows)
    snapshot = Snapshot.in_memory(steps=())
    with snapshot.cursor() as cursor:
        cursor.executemany("INSERT INTO metrics (metric, ts, value) VALUES (?, ?, ?)", rows)
    read = {
        one.metric: list(zip(one.times, one.values, strict=True))
        for one in SeriesReader(snapshot).read(start)
    }
    assert read == {metric: [(to_micros(ts), value) for ts, value in own] for metric, own in expected.items()}
