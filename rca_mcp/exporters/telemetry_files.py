"""A snapshot as the files that a team would export from its own systems. Nothing here reads the answer key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from rca_mcp.analysis.cache import attributes_of
from rca_mcp.exporters.serialization import as_json, json_list
from rca_mcp.snapshot import Snapshot

Record = dict[str, Any]

_SPAN_KINDS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
_SPAN_FAILED = 2
_RESOURCE_ATTRIBUTES = ("service.instance.id", "service.version", "cloud.availability_zone")


def telemetry_files(snapshot: Snapshot) -> dict[str, Iterable[str]]:
    """The files by name, each as pieces of text. A table with no rows gets no file."""
    files: dict[str, Iterable[str]] = {
        f"logs/{service}.jsonl": _json_lines(_log_lines(snapshot, service))
        for (service,) in snapshot.rows("SELECT DISTINCT service FROM logs ORDER BY 1")
    }
    by_table = {
        ("spans", "traces/otlp.jsonl"): _json_lines(_traces(snapshot)),
        ("metrics", "metrics/query_range.json"): _range_query(snapshot),
        ("metric_metadata", "metrics/metadata.json"): _metadata(snapshot),
        ("alerts", "alerts.json"): json_list(_alerts(snapshot)),
        ("deploys", "deploys.jsonl"): _json_lines(_records(snapshot, "deploys", "version, sha, commits")),
        ("flags", "flags.jsonl"): _json_lines(
            _records(snapshot, "flags", "flag, old_value, new_value, actor")
        ),
        # With a field called level, an event would be taken for a log line.
        ("events", "events.jsonl"): _json_lines(
            _records(snapshot, "events", "level AS type, reason, object, message")
        ),
    }
    return files | {
        name: text
        for (table, name), text in by_table.items()
        if snapshot.rows(f"SELECT 1 FROM {table} LIMIT 1")
    }


def _json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (f"{as_json(record)}\n" for record in records)


def _records(snapshot: Snapshot, table: str, columns: str) -> Iterator[Record]:
    """Flat records, oldest first. An attribute that is named like a column gets the prefix `attributes.`."""
    with snapshot.cursor() as cursor:
        cursor.execute(
            f"SELECT ts AS timestamp, service, {columns}, attributes FROM {table} ORDER BY ts, rowid"
        )
        names, rows = [column[0] for column in cursor.description[:-1]], cursor.fetchall()
    for *values, attributes in rows:
        record = {name: value for name, value in zip(names, values, strict=True) if value is not None}
        yield record | {
            f"attributes.{name}" if name in names else name: value
            for name, value in attributes_of(attributes).items()
        }


def _log_lines(snapshot: Snapshot, service: str) -> Iterator[Record]:
    for ts, level, message, trace_id, attributes in snapshot.rows(
        "SELECT ts, level, message, trace_id, attributes FROM logs WHERE service = $service ORDER BY ts, rowid",
        service=service,
    ):
        line = {"timestamp": ts, "level": level, "service": service, "message": message}
        yield line | ({"trace_id": trace_id} if trace_id else {}) | attributes_of(attributes)


def _traces(snapshot: Snapshot) -> Iterator[Record]:
    """A line of the OpenTelemetry Collector's file exporter for each trace."""
    rows = snapshot.rows(
        """
        SELECT trace_id, span_id, parent_id, service, name, epoch_us(ts), duration_ms, error, attributes FROM spans
        ORDER BY min(ts) OVER (PARTITION BY trace_id), trace_id, ts, rowid
        """
    )
    for trace_id, spans in groupby(rows, key=lambda row: row[0]):
        by_resource: dict[tuple[tuple[str, Any], ...], list[Record]] = defaultdict(list)
        for _, span_id, parent_id, service, name, start, milliseconds, failed, stored in spans:
            attributes = attributes_of(stored)
            resource = [(key, attributes.pop(key)) for key in _RESOURCE_ATTRIBUTES if key in attributes]
            by_resource[("service.name", service), *resource].append(
                {
                    "traceId": trace_id,
                    "spanId": span_id,
                    "parentSpanId": parent_id or "",
                    "name": name,
                    "kind": _SPAN_KINDS.get(attributes.pop("span.kind", None), 0),
                    "startTimeUnixNano": f"{start}000",
                    "endTimeUnixNano": f"{start + round(milliseconds * 1000)}000",
                    **_attributes_and_events(attributes, start + round(milliseconds * 1000)),
                    "status": {"code": _SPAN_FAILED} if failed else {},
                }
            )
        yield {
            "resourceSpans": [
                {"resource": {"attributes": _typed(resource)}, "scopeSpans": [{"scope": {}, "spans": own}]}
                for resource, own in by_resource.items()
            ]
        }


def _attributes_and_events(attributes: Record, end_micros: int) -> Record:
    """OTLP carries an exception as an event of its span."""
    exception = [(key, attributes.pop(key)) for key in list(attributes) if key.startswith("exception.")]
    event = {"timeUnixNano": f"{end_micros}000", "name": "exception", "attributes": _typed(exception)}
    return {"attributes": _typed(attributes.items()), "events": [event] if exception else []}


def _typed(pairs: Iterable[tuple[str, Any]]) -> list[Record]:
    return [{"key": key, "value": _any_value(value)} for key, value in pairs]


def _any_value(value: Any) -> Record:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue": value} if isinstance(value, float) else {"stringValue": str(value)}


def _range_query(snapshot: Snapshot) -> Iterator[str]:
    """What Prometheus's `/api/v1/query_range` answers for all series."""
    rows = snapshot.rows(
        """
        SELECT metric, labels, list([epoch(ts), value] ORDER BY ts) FROM metrics
        GROUP BY service, metric, labels ORDER BY service, metric, labels
        """
    )
    yield '{"status": "success", "data": {"resultType": "matrix", "result": '
    yield from json_list(
        {
            "metric": {"__name__": metric, **attributes_of(labels)},
            "values": [[round(time), repr(value).removesuffix(".0")] for time, value in samples],
        }
        for metric, labels, samples in rows
    )
    yield "}}\n"


def _metadata(snapshot: Snapshot) -> Iterator[str]:
    """What Prometheus's `/api/v1/metadata` answers."""
    rows = snapshot.rows("SELECT metric, type, help, unit FROM metric_metadata ORDER BY metric")
    data = {
        metric: [{"type": kind, "help": about or "", "unit": unit or ""}]
        for metric, kind, about, unit in rows
    }
    yield as_json({"status": "success", "data": data}, indent=2) + "\n"


def _alerts(snapshot: Snapshot) -> Iterator[Record]:
    """Each time that an alert fired, as in a notification from Alertmanager."""
    for fingerprint, name, service, severity, message, start, end in snapshot.rows(
        """
        SELECT id, name, service, severity, message, ts, lead(ts) OVER (PARTITION BY id ORDER BY ts, rowid)
        FROM alerts QUALIFY state = 'firing' ORDER BY ts, rowid
        """
    ):
        yield {
            "status": "resolved" if end else "firing",
            "labels": {"alertname": name, "service": service, "severity": severity},
            "annotations": {"summary": message},
            "startsAt": start,
            "endsAt": end or "0001-01-01T00:00:00Z",
            "fingerprint": fingerprint,
        }
