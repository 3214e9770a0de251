"""Finding the tables that an SQL statement reads, from its text or from DuckDB's own parse tree."""

import json
import re
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from rca_mcp.snapshot.schema import TABLES

_MAX_CACHED = 2_048
_FUNCTIONS_OF_TABLE_NAMES = ("query", "query_table", "histogram", "histogram_values")
_TABLE_NAME = "|".join(TABLES)
_PLAIN_READ = re.compile(rf"\b(?:FROM|JOIN)\s+({_TABLE_NAME})\b")
_MAY_READ = re.compile(
    rf"(?<!\$)(?<!\bAS )\b(?:{_TABLE_NAME}|{'|'.join(_FUNCTIONS_OF_TABLE_NAMES)})\b", re.IGNORECASE
)
_STRING_OR_COMMENT = re.compile(r"'[^']*'|--.*")
_QUERY = re.compile(r"\s*(?:SELECT|WITH|FROM)\b")
_cached: dict[str, tuple[str, ...]] = {}


def tables_read(sql: str, connection: DuckDBPyConnection) -> tuple[str, ...]:
    """The snapshot's tables that `sql` names; all of them where its text can't tell. Cached by that text."""
    if (tables := _cached.get(sql)) is None:
        if (tables := _plainly_read(sql)) is None:
            with connection.cursor() as cursor:
                tables = tables_in(parse_tree(sql, cursor))
        if len(_cached) >= _MAX_CACHED:
            _cached.clear()
        _cached[sql] = tables
    return tables


def _plainly_read(sql: str) -> tuple[str, ...] | None:
    """The tables after FROM and JOIN, or None if the text may name another. Parsing takes as long as a small query."""
    read = set(_PLAIN_READ.findall(_STRING_OR_COMMENT.sub(" ", sql)))
    if not _QUERY.match(sql) or ";" in sql or not read.issuperset(map(str.lower, _MAY_READ.findall(sql))):
        return None
    return tuple(table for table in TABLES if table in read)


def parse_tree(sql: str, connection: DuckDBPyConnection) -> dict[str, Any]:
    """DuckDB's tree of `sql`. Its `error` is true for a syntax error, and for anything but a SELECT."""
    ((text,),) = connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    tree: dict[str, Any] = json.loads(text)
    return tree


def nodes_of(tree: Any) -> Iterator[dict[str, Any]]:
    """Every object in a parse tree, at any depth."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def tables_in(tree: dict[str, Any]) -> tuple[str, ...]:
    """As `tables_read`, given the statement's tree."""
    nodes = list(nodes_of(tree))
    functions = (node["function"] for node in nodes if node.get("type") == "TABLE_FUNCTION")
    if tree["error"] or any(
        one.get("function_name", "").lower() in _FUNCTIONS_OF_TABLE_NAMES for one in functions
    ):
        return tuple(TABLES)
    named = {str(node.get("table_name")).strip('"').lower() for node in nodes}
    return tuple(table for table in TABLES if table in named)
