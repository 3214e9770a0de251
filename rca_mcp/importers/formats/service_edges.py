"""A service map as plain records: one per edge, or one per service with a list of what it depends on."""

from collections.abc import Callable
from typing import Any

from rca_mcp.importers.fields import Fields, Names, names, text_of
from rca_mcp.importers.reading import Reading, UnreadableError
from rca_mcp.snapshot.rows import EdgeRow

NAME = "service map"

_ENDS = (
    (
        names("caller caller_service caller_name calling_service"),
        names("callee callee_service callee_name called_service"),
    ),
    # Jaeger's /api/dependencies and Zipkin's /api/v2/dependencies.
    (names("parent parent_service"), names("child child_service")),
    (names("client client_service"), names("server server_service")),
    (
        names("source source_service source_workload src src_service from from_service"),
        names(
            "target target_service destination destination_service destination_workload dest dst dst_service "
            "to to_service"
        ),
    ),
    (names("service service_name name id"), names("depends_on dependencies dependency calls callees")),
)
_KIND = names("kind")
_EDGE_KINDS = ("calls", "uses")


def names_both_ends(fields: Fields) -> bool:
    """Whether the fields of a record or a header include a caller and a callee."""
    return any(fields.has(*ends) for ends in _ENDS)


def edge_reader(
    sample: list[dict[str, Any]], reading: Reading
) -> Callable[[dict[str, Any]], list[EdgeRow]] | None:
    """The function that turns a record into edges, if the records in `sample` are a service map."""
    roles = reading.records.roles
    # Logs, flows and samples can name two ends too, but they happen at a time.
    of_events = roles["time"] + roles["level"] + roles["trace_id"] + roles["message"]
    if any(Fields(record).has(of_events) for record in sample):
        return None
    records = [Fields(record) for record in sample]
    for callers, callees in _ENDS:
        if any(fields.has(callers) and isinstance(fields.peek(callees), str | list) for fields in records):
            return lambda record: _edges(Fields(record), callers, callees)
    return None


def _edges(fields: Fields, callers: Names, callees: Names) -> list[EdgeRow]:
    if not (caller := (fields.text(callers) or "").strip()):
        raise UnreadableError("caller's name", None)
    listed = fields.take(callees, lambda value: value if isinstance(value, list) else [value]) or []
    kind = fields.take(_KIND, lambda value: value if value in _EDGE_KINDS else None) or "calls"
    called = (
        Fields(one).text(names("service name id")) if isinstance(one, dict) else text_of(one)
        for one in listed
    )
    return [
        EdgeRow(caller, callee.strip(), kind, fields.rest)
        for callee in called
        if callee and callee.strip() not in ("", caller)
    ]
