import gzip
import random
import threading
from itertools import product
from pathlib import Path

import pytest

import rca_mcp
from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.errors import RcaError
from rca_mcp.snapshot import TABLES, Snapshot
from rca_mcp.snapshot.notes import read_notes
from rca_mcp.snapshot.rows import EdgeRow, LogRow, MetricMetadataRow, NoteRow, SampleRow, ServiceRow, SpanRow

NAMES = ["".join(letters) for letters in product("kmnpr", "aeiou", "sxz")]
SECOND = 10**6


def logins(names):
    return [LogRow(0, "web", "info", f"login of user={name} worked") for name in names]


def samples(metric, values, start=0):
    return [SampleRow(at * SECOND, "web", metric, value) for at, value in enumerate(values, start)]


class Recording:
    def __init__(self):
        self.asked = []

    def take(self, table):
        self.asked.append(table)
        return {"message": ["password=hunter22"]} if table == "logs" else None


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("select count(*) from logs", {"logs"}),
        ("SELECT 1 FROM flags, deploys", {"flags", "deploys"}),
        ('with a as (select * from main."LOGS") select (select 1 from spans) from a', {"logs", "spans"}),
        ("SELECT 'FROM logs' AS spans -- FROM metrics", set()),
        ("from patterns", {"logs", "patterns"}),
        (
            "SELECT count(*) AS spans FROM logs WHERE 'x' IN (SELECT commits FROM deploys)",
            {"logs", "deploys"},
        ),
        ("FROM logs l, main.Spans s", {"logs", "spans"}),
        ("FROM 'logs'", {"logs"}),
        ("FROM logs WHERE EXISTS (FROM query('FROM sp' || 'ans'))", set(TABLES)),
        ("summarize flags", {"flags"}),
        ("from query_table('lo' || 'gs')", set(TABLES)),
    ],
)
def test_a_feed_is_asked_for_what_a_statement_reads_however_it_is_written(sql, tables):
    feed = Recording()
    Snapshot.in_memory(feed, synthetic=True).rows(sql)
    assert set(feed.asked) == tables


def test_rows_are_masked_unless_they_are_synthetic_or_the_caller_says_no():
    assert Snapshot.in_memory(Recording()).rows("SELECT message FROM logs") == [("password=<masked>",)]
    synthetic = Snapshot.in_memory(Recording(), synthetic=True)
    synthetic.append("logs", {"message": ["token=abc1"]})
    synthetic.append("logs", {"message": ["token=abc2"]}, mask=False)
    assert synthetic.rows("SELECT message FROM logs") == [
        ("token=<masked>",),
        ("token=abc2",),
        ("password=hunter22",),
    ]


def test_top_ups_leave_what_one_write_would():
    batches = [
        [*logins(NAMES[:30]), *samples("jobs_total", [5]), SpanRow(0, "t", "b", "a", "db", "q", 1, False)],
        [*logins(NAMES[30:33]), *samples("jobs_total", [2, 6, 1, 0], 1), *samples("hits_total", [1, 2])],
        [SpanRow(0, "t", "a", None, "web", "GET", 2, False), *samples("hits_total", [4, 9], 2)],
        [*logins(NAMES[:2]), ServiceRow("db", "database"), EdgeRow("web", "db", attributes={"pool": 5})],
    ]
    at_once, topped_up = Snapshot.in_memory(), Snapshot.in_memory()
    at_once.writer().write(row for batch in batches for row in batch)
    for batch in batches:
        topped_up.writer().write(batch)
        topped_up.catch_up(*TABLES)
    for table in TABLES:
        assert topped_up.rows(f"FROM {table} ORDER BY ALL") == at_once.rows(f"FROM {table} ORDER BY ALL")
    assert topped_up.rows("SELECT template FROM patterns") == [("login of user=<*> worked",)]
    assert topped_up.rows("SELECT DISTINCT metric, kind FROM metrics ORDER BY 1") == [
        ("hits_total", "counter"),
        ("jobs_total", None),
    ]
    assert topped_up.revision(*TABLES) == topped_up.revision(*TABLES)


def test_caches_follow_a_top_up_and_the_edits_of_a_derived_step():
    snapshot = Snapshot.in_memory()
    analysis = AnalysisCache(snapshot)
    snapshot.writer().write(samples("jobs_total", [1, 2]))
    assert ([one.is_rate for one in analysis.series()], list(analysis.services)) == ([True], ["web"])
    snapshot.writer().write([*samples("jobs_total", [1, 0, 3, 2], 2), LogRow(0, "api", None, "up")])
    assert [one.values.tolist() for one in analysis.series()] == [[1, 2, 1, 0, 3, 2]]
    assert list(analysis.services) == ["api", "web"]


def test_queries_during_top_ups_never_find_a_line_without_its_template():
    snapshot, draw = Snapshot.in_memory(), random.Random(4)
    batches = [logins(draw.sample(NAMES, 9)) for _ in range(6)]
    writing = threading.Thread(target=lambda: [snapshot.writer().write(batch) for batch in batches])
    writing.start()
    while writing.is_alive():
        assert snapshot.rows("SELECT count(*) FROM logs ANTI JOIN patterns USING (pattern_id)") == [(0,)]
    assert snapshot.rows("SELECT count(*), count(DISTINCT pattern_id) FROM logs") == [(54, 1)]


def test_notes_and_metadata_are_masked_stored_once_and_read_back():
    snapshot = Snapshot.in_memory()
    writer, loki = snapshot.writer(), "http://kim:swordfish@loki"
    for _ in range(2):
        writer.note(loki, "cut", "refused token=abc1", "logs")
        writer.note("pull", "missing", "no alerts")
    writer.write([MetricMetadataRow("up", "gauge", "s")] * 2 + [MetricMetadataRow("up", unit="1", role="up")])
    general = NoteRow("pull", None, "missing", "no alerts")
    assert read_notes(snapshot) == [
        ("http://kim:<masked>@loki", "logs", "cut", "refused token=<masked>"),
        general,
    ]
    assert read_notes(snapshot, "spans") == [general]
    described = snapshot.rows("SELECT metric, type, unit, role FROM metric_metadata ORDER BY rowid")
    assert (described, writer.offered) == ([("up", "gauge", "s", None), ("up", None, "1", "up")], 0)
    writer.clear_notes(loki)
    assert read_notes(snapshot) == [general]


def test_a_file_of_format_1_has_the_later_tables_empty(tmp_path):
    sample = Path(__file__).parents[1] / "released/format-1/shop.duckdb.gz"
    (tmp_path / "shop.duckdb").write_bytes(gzip.decompress(sample.read_bytes()))
    with rca_mcp.open_episode(tmp_path / "shop.duckdb") as episode:
        snapshot = episode.incident.snapshot
        assert (snapshot.meta("format_version"), read_notes(snapshot)) == ("1", [])
        both = "SELECT count(*), (SELECT count(*) FROM notes) FROM logs"
        assert episode.call("run_sql", query=both).data["rows"] == [[181, 0]]
        assert snapshot.connection.cursor().execute(both).fetchall() == [(181, 0)]
        with pytest.raises(RcaError, match="read-only"):
            snapshot.append("notes", {"text": ["a"]})
        snapshot.copy_to(tmp_path / "copy.duckdb")
    assert Snapshot.open(tmp_path / "copy.duckdb").rows(both) == [(181, 0)]
