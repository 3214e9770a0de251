"""Large documents and many small files take shorter ways in. Each must give what the general way gives."""

import json
import random
from collections import Counter
from datetime import UTC
from zoneinfo import ZoneInfo

import duckdb
import pytest

from rca_mcp.importers import file_reading, held_rows, read_ahead, series_batches, source
from rca_mcp.importers.exports import fill
from rca_mcp.importers.formats import large_documents
from rca_mcp.importers.formats.bulk import blocks
from rca_mcp.importers.inputs import find_inputs
from rca_mcp.importers.options import ImportOptions
from rca_mcp.snapshot import Snapshot

START = 1_773_489_600
ODD_POINTS = [
    [START, "NaN"],
    [START, "+Inf"],
    [START, "1e999"],
    [START, "x"],
    [START],
    None,
    ["soon", "1"],
    [5, "1"],
]


def prometheus(draw):
    def points():
        own = [[START + 15 * n + draw.choice([0, 0.123, 0.1234567]), str(draw.random())] for n in range(20)]
        return own + draw.choices(ODD_POINTS, k=draw.random() < 0.2)

    result = [
        {"metric": {"__name__": f"m{n % 7}_total", "job": f"s{n % 3}", "n": f"é{n}"}, "values": points()}
        for n in range(120)
    ]
    result[5]["metric"]["url"] = "postgres://app:hunter2@db"
    return {"status": "success", "data": {"resultType": "matrix", "result": result}, "warnings": ["slow"]}


def jaeger(draw):
    def span(trace):
        ids = {"traceID": f"{trace:032x}", "spanID": f"{draw.getrandbits(64):016x}"}
        return ids | {
            "operationName": 'say "]}"',
            "startTime": START * 10**6 + trace,
            "duration": 5,
            "processID": "p",
        }

    traces = [
        {
            "traceID": f"{n:032x}",
            "spans": [span(n)] * draw.choice([1, 1, 40]),
            "processes": {"p": {"serviceName": "a"}},
        }
        for n in range(1, 101)
    ]
    return {"data": traces, "total": 0, "limit": 0, "offset": 0, "errors": None}


def otlp(draw):
    record = {"timeUnixNano": str(START * 10**9), "severityText": "INFO"}
    scopes = (
        [{"logRecords": [record | {"body": {"stringValue": f"m {draw.random()}"}}]}] for _ in range(300)
    )
    return {"resourceLogs": [{"resource": {}, "scopeLogs": scope} for scope in scopes]}


SAVED_AS = {
    "one line": lambda value: json.dumps(value, ensure_ascii=False).encode(),
    "indented, with a BOM": lambda value: json.dumps(value, indent=1).encode("utf-8-sig"),
    "twice": lambda value: f"{json.dumps(value)}\n".encode() * 2,
    "in Windows-1252": lambda value: (
        json.dumps(value, ensure_ascii=False).replace("say", "Zürich").encode("cp1252")
    ),
    "among other lines": lambda value: "{0}\n# note\n{{}}\nbroken\n\0\0{0}\n".format(
        json.dumps(value)
    ).encode(),
    "cut off": lambda value: json.dumps(value, indent=1).encode()[:-9_000],
}


def imported_from(folder, **options):
    snapshot = Snapshot.in_memory(steps=())
    summaries = fill(snapshot, find_inputs([folder], folder.parent), ImportOptions(**options), folder.parent)
    tables = ("logs", "metrics", "spans", "notes")
    return {table: snapshot.rows(f"FROM {table} ORDER BY rowid") for table in tables}, summaries


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


@pytest.mark.parametrize(
    ("make", "saved_as"), [*((jaeger, name) for name in SAVED_AS), (prometheus, "twice"), (otlp, "one line")]
)
def test_a_large_document_is_read_item_by_item_to_the_same_rows(make, saved_as, folder, monkeypatch):
    (folder / "export.json").write_bytes(SAVED_AS[saved_as](make(random.Random(0))))
    general, general_summaries = imported_from(folder)
    monkeypatch.setattr(source, "PIECE_BYTES", 2_000)
    for module, name in ((large_documents, "READ_AHEAD_CHARS"), (blocks, "MIN_BYTES")):
        monkeypatch.setattr(module, name, 2_000)
    monkeypatch.setattr(series_batches, "MAX_SERIES", 100)
    monkeypatch.setattr(
        source.Source, "head", property(lambda _: pytest.fail("a line may be the whole file"))
    )
    rows, summaries = imported_from(folder)
    assert {table: Counter(own) for table, own in rows.items()} == {
        table: Counter(own) for table, own in general.items()
    }
    assert summaries == general_summaries
    assert summaries[0].records > 200
    assert "hunter2" not in str(rows)


def test_series_stored_whole_keep_their_names_when_a_window_or_a_gap_drops_samples(folder, monkeypatch):
    answer = prometheus(random.Random(0))
    answer["data"]["result"][3]["values"] = [[START + 100, "NaN"]]
    (folder / "export.json").write_text(json.dumps(answer))
    window = {"since": (START + 40) * 10**6, "until": (START + 200) * 10**6}
    monkeypatch.setattr(file_reading, "FORMATS", ())
    whole = imported_from(folder, **window)[0]["metrics"]
    monkeypatch.setattr(series_batches.SeriesBatches, "add", lambda *arguments: arguments[-1])
    by_row = imported_from(folder, **window)[0]["metrics"]
    assert Counter(whole) == Counter(by_row)
    assert 1_000 < len(whole) < 1_500


@pytest.mark.parametrize("options", [{}, {"since": (START + 3) * 10**6, "service": "shop", "zone": UTC}])
def test_small_files_stored_together_get_their_own_rows_and_summaries(options, folder, monkeypatch):
    draw = random.Random(0)
    for number in range(8):
        lines = [
            f"2026-03-14 12:00:{second:02} {'INFO ' * (number % 4 > 0)}{draw.choice(['fine', 'password=hunter2'])}\n"
            for second in range(draw.randrange(1, 9))
        ]
        (folder / f"app{number}-1.log").write_text("".join(lines))
    (folder / "app3.csv").write_text("time,service,metric,value\n2026-03-14T12:00:05Z,a,cpu,1\n")
    (folder / "app5.md").write_text("notes")
    monkeypatch.setattr(held_rows, "MAX_ROWS", 25)
    together = imported_from(folder, **options)
    monkeypatch.setattr(file_reading, "FORMATS", ())
    assert together == imported_from(folder, **options)
    assert sum(one.masked for one in together[1]) > 3


def test_files_that_a_helper_process_reads_give_the_same_rows_and_summaries(folder, monkeypatch):
    for number in range(6):
        lines = f"2026-03-14 12:00:0{number} ERROR password=hunter2\n  at a.B(B.java:1)\n" * 3
        lines += "2026-03-14 12:01:00 INFO [main] fine\n"
        (folder / f"app{number}-1.log").write_text(lines)
    (folder / "b.json").write_text(
        '{"time": "2026-03-14T12:00:00Z", "msg": "x", "a": {"b": [1]}}\n{"time\n' * 2
    )
    (folder / "c.csv").write_text("time,service,metric,value\n2026-03-14T12:00:05Z,a,cpu,1\n")
    (folder / "d.md").write_text("notes")
    with duckdb.connect() as connection:
        connection.sql("SELECT TIMESTAMP '2026-03-14' AS time, 'y' AS msg").write_parquet(
            str(folder / "app.parquet")
        )
    options = {"zone": ZoneInfo("Asia/Tokyo")}
    alone, taken, take = imported_from(folder, **options), [], read_ahead.ReadAhead.take

    def take_once_all_are_read(self, number):
        assert [helper.wait(60) for helper in set(self._helper_of.values())] == [0, 0]
        taken.append(take(self, number))
        return taken[-1]

    monkeypatch.setattr(read_ahead, "BYTES_PER_HELPER", 1)
    monkeypatch.setattr(read_ahead, "usable_cores", lambda: 3)
    monkeypatch.setattr(read_ahead.ReadAhead, "take", take_once_all_are_read)
    assert imported_from(folder, **options) == alone
    assert [read is not None for read in taken] == [False] + 9 * [True]


def test_a_broken_line_among_large_documents_costs_no_other_line(folder, monkeypatch):
    line = json.dumps(otlp(random.Random(0)))
    (folder / "export.json").write_text(f"{line}\n{line[:100]}\n{line}\n")
    monkeypatch.setattr(source, "PIECE_BYTES", 2_000)
    monkeypatch.setattr(blocks, "MIN_BYTES", 2_000)
    _, (summary,) = imported_from(folder)
    assert (summary.records, summary.not_understood) == (600, 1)
    assert "not understood: line 2" in summary.notes


def test_a_small_file_that_grows_when_decoded_loses_no_line(folder, monkeypatch):
    line = json.dumps({"time": "2026-03-14T12:00:00Z", "level": "info", "msg": "é" * 100}, ensure_ascii=False)
    content = (f"{line}\n" * 20 + "panic: nil map\n").encode("cp1252")
    (folder / "cart.log").write_bytes(content)
    monkeypatch.setattr(blocks, "MIN_BYTES", len(content) + 1)
    assert imported_from(folder)[1][0].records == 21
