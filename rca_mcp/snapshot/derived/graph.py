"""The services and the dependency graph that a snapshot's telemetry implies."""

import json

from duckdb import DuckDBPyConnection

from rca_mcp.snapshot.derived.calls import ALL_SPANS, find_calls
from rca_mcp.snapshot.meta import read_meta, write_meta
from rca_mcp.snapshot.revisions import Edits
from rca_mcp.snapshot.schema import TABLES

NAMING_TABLES = tuple(name for name, table in TABLES.items() if "service" in table.columns)

_NAMED = " UNION ".join(
    [
        *(f"SELECT DISTINCT service FROM {name}" for name in NAMING_TABLES),
        "SELECT caller FROM edges",
        "SELECT callee FROM edges",
    ]
)
_ADDED = "inferred_graph"
"""The key in `meta` of the edges and services that the last run added."""
_SPANS_READ = "graph_spans_read"


def complete_graph(connection: DuckDBPyConnection) -> Edits:
    """Fills `calls`, adds the calls that spans show to `edges`, and adds every name in use to `services`.

    It first removes what it added before, since more data may show an address to be a known service.
    """
    _remove_added(connection)
    named = connection.execute(f"{_NAMED} UNION SELECT name FROM services").fetchall()
    nodes = find_calls(connection, {name for (name,) in named if name})
    edges = _add_edges(connection, "spans")
    services = connection.execute(
        f"""
        INSERT INTO services (name)
        SELECT name FROM ({_NAMED}) named(name) ANTI JOIN services USING (name)
        WHERE name IS NOT NULL
        ORDER BY name
        RETURNING name
        """
    ).fetchall()
    for name, node in nodes.items():
        connection.execute(
            "UPDATE services SET kind = ?, attributes = coalesce(attributes, ?) WHERE name = ? AND kind IS NULL",
            [node.kind, json.dumps(node.attributes), name],
        )
    write_meta(connection, _ADDED, json.dumps({"edges": edges, "services": services}))
    return {"calls": 0, "edges": 0, "services": 0}


def extend_graph(connection: DuckDBPyConnection) -> Edits:
    """Adds to `calls` and `edges` what the traces with new spans show, which is quicker than `complete_graph`.

    It is for a source that lists all its `services` and only ever appends spans, since then nothing that comes
    later can show a peer to be another.
    """
    connection.execute(
        f"""
        CREATE TEMP TABLE grown_traces AS
        FROM {ALL_SPANS} WHERE trace_id IN (SELECT trace_id FROM spans WHERE rowid >= ?)
        """,
        [int(read_meta(connection, _SPANS_READ) or 0)],
    )
    names = {name for (name,) in connection.execute("SELECT name FROM services").fetchall()}
    find_calls(connection, names, "grown_traces")
    _add_edges(connection, "grown_traces")
    ((spans,),) = connection.execute("DROP TABLE grown_traces; SELECT count(*) FROM spans").fetchall()
    write_meta(connection, _SPANS_READ, str(spans))
    return {"calls": 0, "edges": 0}


def _add_edges(connection: DuckDBPyConnection, spans: str) -> list[tuple[str, str]]:
    """Adds, and returns, the edges that `calls` and the table `spans` show and `edges` lacks."""
    return connection.execute(
        f"""
        INSERT INTO edges (caller, callee, kind)
        SELECT caller, callee, 'calls'
        FROM (
            SELECT parent.service AS caller, child.service AS callee
            FROM {spans} child
            JOIN {spans} parent ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_id
            UNION
            SELECT caller, callee FROM calls
        ) ANTI JOIN edges USING (caller, callee)
        WHERE caller <> callee AND callee <> ''
        ORDER BY ALL
        RETURNING caller, callee
        """
    ).fetchall()


def _remove_added(connection: DuckDBPyConnection) -> None:
    """A source may since have stated the same edge or service. Its row is the later one, and stays."""
    added = json.loads(read_meta(connection, _ADDED) or "{}")
    for table, key in (("edges", "[caller, callee]"), ("services", "[name]")):
        connection.execute(
            f"""
            DELETE FROM {table} WHERE rowid IN (
                SELECT min(rowid) FROM {table}
                WHERE {key} IN (SELECT unnest(?::JSON::VARCHAR[][])) GROUP BY {key}
            )
            """,
            [json.dumps(added.get(table, []))],
        )
