"""Finds the few records whose time can't be right, such as 1970 or 2099, and stores them with no time.

The latest time in a snapshot is the incident's clock, and the first is the start of its baseline. One bad time would
move them for every tool, so it is taken out here, once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from duckdb import DuckDBPyConnection

from rca_mcp.importers.summary import TELEMETRY_TABLES, ImportedFile, Stored, count_stored
from rca_mcp.snapshot import TABLES, Writer
from rca_mcp.snapshot.revisions import Edits

ATTRIBUTE = "stray_time"
"""The attribute that keeps the time that a record came with."""
EARLIEST = datetime(1990, 1, 1)
MAX_AHEAD = timedelta(days=366)
"""No telemetry is older than `EARLIEST`, or further than this ahead of the machine's clock."""
MIN_GAP = timedelta(days=7)
"""Records with this much empty time between them belong to separate groups."""
CERTAIN_GAP = timedelta(days=5 * 365)
MAX_STRAY_SHARE, FEW_RECORDS = 0.01, 3
SMALL_FILE_RECORDS = 10


@dataclass(frozen=True)
class _Group:
    """Records of one file and table that lie close together in time."""

    first: datetime
    last: datetime
    records: int
    first_row: int
    last_row: int


def set_aside_stray_times(files: Sequence[ImportedFile], writer: Writer) -> None:
    """Clears each stray time, warns on its file, and counts that file's tables again."""
    latest = datetime.now(UTC).replace(tzinfo=None) + MAX_AHEAD
    for file in files:
        for stored in list(file.tables):
            if stored.first is None or stored.last is None:
                continue
            if stored.first > EARLIEST and stored.last < min(latest, stored.first + MIN_GAP):
                continue
            others = [one for other in files if other is not file for one in other.tables]
            groups = _groups(writer.connection, stored.table, file.rows[stored.table])
            strays = _strays(groups, stored.table, others, latest)
            for group in strays:
                writer.edit(partial(_clear_times, stored.table, group))
            if strays:
                count_stored([file], writer.connection)
                file.warn(_describe(strays, stored.table), "suspect", stored.table)
            _warn_of_late_end(file, stored.table, [group for group in groups if group not in strays])


def _groups(connection: DuckDBPyConnection, table: str, rows: range) -> list[_Group]:
    found = connection.execute(
        f"""
        WITH days AS (
            SELECT min(ts) AS first, max(ts) AS last, count(*) AS records,
                   min(rowid) AS first_row, max(rowid) AS last_row
            FROM {table} WHERE rowid >= $start AND rowid < $stop AND ts IS NOT NULL
            GROUP BY ts::DATE
        ), marked AS (
            SELECT *, coalesce(first - lag(last) OVER (ORDER BY first) > $gap, true) AS opens_group FROM days
        )
        SELECT min(first), max(last), sum(records), min(first_row), max(last_row)
        FROM (SELECT *, count(*) FILTER (opens_group) OVER (ORDER BY first) AS number FROM marked)
        GROUP BY number ORDER BY number
        """,
        {"start": rows.start, "stop": rows.stop, "gap": MIN_GAP},
    ).fetchall()
    return [_Group(*row) for row in found]


def _strays(groups: list[_Group], table: str, others: list[Stored], latest: datetime) -> list[_Group]:
    possible = [group for group in groups if EARLIEST < group.first < latest]
    impossible = [group for group in groups if group not in possible]
    ends = [
        time for other in others for time in (other.first, other.last) if time and EARLIEST < time < latest
    ]
    if not possible:
        # A large file's times are still right among themselves, and it gets a warning of its own.
        return impossible if ends and sum(group.records for group in groups) <= SMALL_FILE_RECORDS else []
    if table not in TELEMETRY_TABLES:
        # A deploy or an alert may well be months old.
        return impossible
    main = _largest(possible)

    def is_stray(group: _Group) -> bool:
        # The first or last lines of a quiet log may really be weeks from the rest; those in its middle can't be.
        is_among_the_rest = main.first_row < group.first_row and group.last_row < main.last_row
        is_certain = abs(group.first - main.first) > CERTAIN_GAP or group.first > latest - MAX_AHEAD + MIN_GAP
        is_confirmed = any(group.first - MIN_GAP < time < group.last + MIN_GAP for time in ends)
        return _is_few(group, main) and (is_among_the_rest or is_certain) and not is_confirmed

    return [group for group in groups if group in impossible or is_stray(group)]


def _largest(groups: list[_Group]) -> _Group:
    return max(groups, key=lambda group: (group.records, group.first))


def _is_few(group: _Group, main: _Group) -> bool:
    return 2 * group.records <= main.records and group.records <= max(
        FEW_RECORDS, MAX_STRAY_SHARE * main.records
    )


def _clear_times(table: str, group: _Group, connection: DuckDBPyConnection) -> Edits:
    # A sample has no attributes, and another label would make it another series.
    keep = f", attributes = json_merge_patch(coalesce(attributes, '{{}}'), json_object('{ATTRIBUTE}', ts))"
    connection.execute(
        f"""
        UPDATE {table} SET ts = NULL {keep if "attributes" in TABLES[table].columns else ""}
        WHERE rowid BETWEEN $first_row AND $last_row AND ts BETWEEN $first AND $last
        """,
        {"first_row": group.first_row, "last_row": group.last_row, "first": group.first, "last": group.last},
    )
    return {table: group.first_row}


def _describe(strays: list[_Group], table: str) -> str:
    dates = ", ".join(f"{group.first:%Y-%m-%d}" for group in strays[:3]) + ", ..." * (len(strays) > 3)
    where = (
        f", and the attribute {ATTRIBUTE} has the original" if "attributes" in TABLES[table].columns else ""
    )
    count = sum(group.records for group in strays)
    return f"records with a stray time ({dates}), far from the rest: {count:,}; they are kept with no time{where}"


def _warn_of_late_end(file: ImportedFile, table: str, groups: list[_Group]) -> None:
    if table in TELEMETRY_TABLES and groups and _is_few(groups[-1], main := _largest(groups)):
        late = groups[-1]
        file.warn(
            f"records {(late.first - main.last).days:,} days after most of the file, on {late.first:%Y-%m-%d}: "
            f"{late.records:,}; if they are not part of the incident, leave them out with --until",
            "suspect",
            table,
        )
