"""A tool's `query` and `by` arguments, checked against the data, with hints where they can't match."""

import json
from dataclasses import dataclass

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.log_records import sampled_attributes
from rca_mcp.errors import ToolError, nearest
from rca_mcp.text import names, one_line
from rca_mcp.tools.cql import (
    OF_TRACE,
    CompiledQuery,
    SearchedTable,
    attribute_named,
    compile_cql,
    compile_text,
    field_sql,
)
from rca_mcp.tools.view import View

_MOST_CHECKED_FIELDS = 3
_AS_TEXT = "The query was searched as plain text, since as CQL it {}."


@dataclass(frozen=True)
class SearchQuery:
    """A query's condition, and sentences for the result about how it was read."""

    condition: CompiledQuery
    hints: tuple[str, ...]


def read_query(view: View, query: str, table: SearchedTable = "logs") -> SearchQuery:
    """`query` as CQL, or as plain text if only that finds something: it may be pasted from a record."""
    try:
        compiled = compile_cql(query, view.clock, view.service, table)
    except ToolError:
        if any_record(view, table, as_text := compile_text(query, table)):
            return SearchQuery(as_text, (_AS_TEXT.format("is not valid"),))
        raise
    # A query that reads text has looked for its own text already.
    finds_nothing = not compiled.reads_text and not any_record(view, table, compiled)
    if finds_nothing and any_record(view, table, as_text := compile_text(query, table)):
        return SearchQuery(as_text, (_AS_TEXT.format("matches nothing"),))
    missing = (
        name for name in compiled.attributes[:_MOST_CHECKED_FIELDS] if not _has_attribute(view, table, name)
    )
    return SearchQuery(compiled, tuple(_no_such_field(view, table, name) for name in missing))


def read_field(view: View, field: str, table: SearchedTable = "logs", parameter: str = "field") -> Condition:
    """The SQL expression for the column or attribute to group by. One that no record has is a `ToolError`."""
    attribute = attribute_named(field, table)
    if attribute is not None and not _has_attribute(view, table, attribute):
        raise ToolError(f"{_no_such_field(view, table, attribute)} {attribute_list(view, table)}".strip())
    return field_sql(field, table, parameter)


def attribute_list(view: View, table: SearchedTable = "logs") -> str:
    """The sentence that names the table's attributes; empty if it has none."""
    known = _sampled_names(view, table)
    return f"Attributes include: {names(known, 40)}." if known else ""


def _sampled_names(view: View, table: SearchedTable) -> list[str]:
    return sorted({name for _, attributes in sampled_attributes(view.analysis, table) for name in attributes})


def any_record(view: View, table: SearchedTable, condition: Condition) -> bool:
    """Whether a record of `table` meets `condition`."""
    return bool(
        view.snapshot.rows(f"SELECT 1 FROM {table} WHERE {condition.sql} LIMIT 1", **condition.parameters)
    )


def _has_attribute(view: View, table: SearchedTable, name: str) -> bool:
    value = field_sql(f"attributes.{name}", table)
    # Looking for the key's text first spares parsing every record. Writers differ in how they escape a key.
    key = f'{name.removeprefix(OF_TRACE)}"' if json.dumps(name)[1:-1] == name and "/" not in name else ""
    sql = f"CASE WHEN contains(attributes, $key) THEN {value.sql} IS NOT NULL END"
    return any_record(view, table, Condition(sql, {"key": key, **value.parameters}))


def _no_such_field(view: View, table: SearchedTable, name: str) -> str:
    known = _sampled_names(view, table)
    close = [one for one in known if name.lower() in one.lower().split(".")][:3] or nearest(name, known)
    return f"No record has the field {one_line(name, 60)!r}{f' (nearest: {names(close)})' if close else ''}."
