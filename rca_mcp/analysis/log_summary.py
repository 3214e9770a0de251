"""Counts of a large import's log lines by pattern and time, saved in the snapshot so that no episode reads every line.

It is a cache, in tables that an agent's SQL can't read. A file without it gives the same counts, more slowly.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

import duckdb
import numpy as np

from rca_mcp.analysis.coverage import Coverage, measure_coverage
from rca_mcp.analysis.window import from_micros, to_micros
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.meta import read_meta, write_meta
from rca_mcp.snapshot.patterns import sql_literal

MIN_LINES = 2_000_000
"""With fewer, a pass over all lines takes under a tenth of a second."""
MIN_LINES_PER_GROUP = 5
"""Where nearly every line has a pattern of its own, a summary would save nothing."""

_VERSION = 1
_KEY = "log_summary"
"""In `meta`, what the table of the same name was worked out from."""
_CHECKED_RUNS, _RUN_LINES = 8, 1_000
_EACH_LINE = "SELECT service, level, pattern_id, ts, ts, 1, rowid FROM logs WHERE"


@dataclass(frozen=True, eq=False)
class LogSummary:
    """What was saved. Its buckets of time begin at the multiples of `coverage.bucket_micros`."""

    coverage: Coverage
    lines: int


def save_log_summary(snapshot: Snapshot) -> None:
    """Saves the summary, if there are many lines. Call it when they are final."""
    ((lines,),) = snapshot.rows("SELECT count(*) FROM logs")
    if lines < MIN_LINES or not (coverage := measure_coverage(snapshot, "logs")) or coverage.times[0] < 0:
        return
    width = coverage.bucket_micros()
    with snapshot.cursor() as cursor:
        ((groups,),) = cursor.execute(
            f"SELECT approx_count_distinct(hash(service, level, pattern_id, epoch_us(ts) // {width})) FROM logs"
        ).fetchall()
        if groups * MIN_LINES_PER_GROUP > lines:
            return
        cursor.execute(
            f"""
            CREATE TABLE {_KEY} AS
            SELECT service, level, pattern_id, min(ts) AS ts, max(ts) AS last_ts, count(*) AS lines,
                   max(rowid) AS last_row
            FROM logs GROUP BY service, level, pattern_id, epoch_us(ts) // {width}
            """
        )
        cursor.register("covered", vars(coverage)).execute("CREATE TABLE log_coverage AS FROM covered")
        write_meta(cursor, _KEY, json.dumps({"basis": _basis(cursor), "bucket_micros": width}))


def load_log_summary(snapshot: Snapshot) -> LogSummary | None:
    """The summary of a snapshot file, if one was saved and still holds."""
    if snapshot.file is None:
        return None
    try:
        with snapshot.cursor() as cursor:
            saved = json.loads(read_meta(cursor, _KEY) or "null")
            if not saved or saved["basis"] != _basis(cursor):
                return None
            ((lines,),) = cursor.execute(f"SELECT sum(lines) FROM {_KEY}").fetchall()
            covered = cursor.execute("SELECT times, seconds FROM log_coverage ORDER BY rowid").fetchnumpy()
        coverage = Coverage(np.asarray(covered["times"]), np.asarray(covered["seconds"]))
        return LogSummary(coverage, lines) if coverage.bucket_micros() == saved["bucket_micros"] else None
    except (duckdb.Error, ValueError, TypeError, LookupError):
        return None


def counted_lines(
    summary: LogSummary | None, cuts: Iterable[datetime | None] = (), single_patterns: Collection[str] = ()
) -> str:
    """A relation of groups of lines, with `service`, `level`, `pattern_id`, `ts`, `last_ts`, `lines` and `last_row`.

    A group's lines are in one bucket, and on the same side of each of `cuts`. So comparing `ts`, their first time,
    with a cut does so for all. Each line of `single_patterns` is a group. With no summary every line is one, and
    has its other columns too.
    """
    if summary is None:
        return "(SELECT *, ts AS last_ts, 1 AS lines, rowid AS last_row FROM logs)"
    width = summary.coverage.bucket_micros()
    # Nothing lies beyond the data's ends, so a cut there parts no group.
    first, last = summary.coverage.times[[0, -1]]
    starts = {at // width * width for cut in cuts if cut and first <= (at := to_micros(cut)) <= last}
    spans = [
        f"ts >= '{from_micros(start)}' AND ts < '{from_micros(start + width)}'" for start in sorted(starts)
    ]
    is_single = (
        f"pattern_id IN ({', '.join(map(sql_literal, single_patterns))})" if single_patterns else "false"
    )
    is_cut = " OR ".join(spans) or "false"
    # DuckDB skips the stored blocks that are outside one span of time, but not those outside several.
    parts = [
        f"FROM {_KEY} WHERE NOT coalesce({is_cut}, false) AND NOT coalesce({is_single}, false)",
        *(f"{_EACH_LINE} {span} AND NOT coalesce({is_single}, false)" for span in spans),
        *([f"{_EACH_LINE} {is_single}"] if single_patterns else []),
    ]
    return f"({' UNION ALL '.join(parts)})"


def _basis(connection: duckdb.DuckDBPyConnection) -> list[object]:
    """It changes if lines are added or deleted, or if many are edited. A hash of all would take seconds."""
    ((lines,),) = connection.execute("SELECT count(*) FROM logs").fetchall()
    hashes = "SELECT hash(ts, service, level, pattern_id) AS one FROM logs"
    runs = " UNION ALL ".join(
        f"{hashes} WHERE rowid BETWEEN {start} AND {start + _RUN_LINES}"
        for start in range(0, lines, 1 + lines // _CHECKED_RUNS)
    )
    return [_VERSION, lines, str(connection.execute(f"SELECT sum(one) FROM ({runs})").fetchall()[0][0])]
