"""The spans of a sampled trace, with the names and attributes of OpenTelemetry's conventions."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rca_mcp.lab.manifest import Manifest
from rca_mcp.lab.runtime.records import CANCELLED, Outcome, SpanRecord, TraceRecord
from rca_mcp.lab.telemetry.logs import exception_fields
from rca_mcp.lab.telemetry.sources import Sources, span_id_of, version_of
from rca_mcp.snapshot.rows import SpanRow

DATABASE_SYSTEM = "libsql"
"""SQLite behind a server. Plain `sqlite` would say that the database is inside its caller's process."""
CACHE_SYSTEM, QUEUE_SYSTEM = "redis", "rabbitmq"

_KINDS = {"database": "client", "cache": "client", "job": "internal"}
_NO_ANSWER = {CANCELLED: "CancelledError", 504: "TimeoutError"}
_TABLE = re.compile(r"\b(?:FROM|INTO|UPDATE)\s+(\w+)", re.IGNORECASE)


def span_rows(sources: Sources, outcome: Outcome, trace: TraceRecord) -> Iterator[SpanRow]:
    """Every span of the trace, the root first."""
    trace_id, errors = outcome.trace_id, {line.span: line.error for line in trace.logs if line.error}
    ids = [span_id_of(trace_id, index) for index in range(len(trace.spans))]
    for index, span in enumerate(trace.spans):
        is_request = index == 0 and outcome.visit is not None
        status = outcome.status if is_request else span.status
        name, failed, attributes = _described(sources.manifest, span, status)
        if is_request and outcome.visit:
            attributes |= {"url.path": outcome.request.path, **outcome.visit.customer.traits}
        if failed and index in errors:
            attributes |= exception_fields(errors[index])
        elif failed and status in _NO_ANSWER:
            attributes["error.type"] = _NO_ANSWER[status]
        service, zone = sources.place(span.instance)
        attributes["span.kind"] = _KINDS.get(span.kind, span.kind)
        attributes["service.instance.id"] = span.instance
        attributes["service.version"] = version_of(span.sha)
        attributes["cloud.availability_zone"] = zone
        start, parent = sources.micros(span.start), None if span.parent is None else ids[span.parent]
        milliseconds = max(0, sources.micros(span.end) - start) / 1000
        yield SpanRow(start, trace_id, ids[index], parent, service, name, milliseconds, failed, attributes)


def _described(manifest: Manifest, span: SpanRecord, status: int) -> tuple[str, bool, dict[str, Any]]:
    """The span's name, whether it failed, and the attributes of its kind."""
    verb, _, subject = span.name.partition(" ")
    attributes: dict[str, Any]
    match span.kind:
        case "server":
            attributes = {"http.request.method": verb, "http.route": subject}
            return span.name, status >= 500, attributes | {"http.response.status_code": status}
        case "client":
            provider = manifest.providers.get(span.peer or "")
            attributes = {"http.request.method": verb, "url.template": subject, "peer.service": span.peer}
            attributes["server.address"] = provider.host if provider else span.peer
            if status not in _NO_ANSWER:
                attributes["http.response.status_code"] = status
            # By the conventions, a 4xx is an error for the caller and not for the server.
            return span.name, status >= 400, attributes
        case "database":
            name, text = _statement(span.name)
            attributes = {"db.system": DATABASE_SYSTEM, "db.query.text": text, "server.address": span.peer}
            if span.rows is not None:
                attributes["db.response.returned_rows"] = span.rows
            return name, status != 200, attributes
        case "cache":
            attributes = {"db.system": CACHE_SYSTEM, "db.query.text": span.name, "server.address": span.peer}
            if verb == "GET" and status != CANCELLED:
                attributes["cache.hit"] = status == 200
            return verb, status == CANCELLED, attributes
        case "producer" | "consumer":
            operation = "send" if span.kind == "producer" else "process"
            attributes = {"messaging.system": QUEUE_SYSTEM, "messaging.destination.name": span.name}
            attributes |= {"messaging.operation.type": operation, "server.address": manifest.queue}
            return f"{operation} {span.name}", status != 200, attributes
        case "job":
            return f"job {span.name}", status != 200, {}


@lru_cache(4096)
def _statement(sql: str) -> tuple[str, str]:
    """A statement's summary, such as `SELECT orders`, and its text on one line."""
    words, table = sql.split(), _TABLE.search(sql)
    verb = words[0].upper() if words else "SQL"
    return f"{verb} {table[1]}" if table else verb, " ".join(words)
