"""The alerts, dependencies, metrics and any further telemetry of a case."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from rca_mcp.domain.kubernetes import Part
from rca_mcp.importers.datasets.opsbench.recording import RecordedCase
from rca_mcp.importers.datasets.scenario_files import read_json, read_records
from rca_mcp.importers.fields import number_of
from rca_mcp.importers.file_import import FileImporter
from rca_mcp.importers.inputs import find_inputs
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.source import Source
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import AlertRow, EdgeRow, ResourceRow, Row, SampleRow

_ALERTS = "raw_data/alert.json"
_METRICS = "raw_data/metrics.csv"
_TRACES = "raw_data/trace*"

_METRIC_NAMES = {
    "cpu": "cpu_usage_cores",
    "mem": "memory_usage_bytes",
    "cpu_cfs": "cpu_cfs_throttled",
    "rps": "requests_per_second",
    "p50latency": "latency_p50_ms",
    "p90latency": "latency_p90_ms",
    "network_receive": "network_receive_packets_per_second",
    "network_transmit": "network_transmit_packets_per_second",
}
"""Upstream's columns, under names that have the units which its alerts give them."""
_NODE_METRIC_NAMES = {"tcp_retans": "tcp_retransmits"}
_BRANCH = re.compile(r"(?P<indent>[│|\s]*)[├└]── (?P<name>\w[\w.-]*)")
_CALLERS = re.compile(r"^\[Upstream[^]]*\]:(.*)", re.MULTILINE)
_NAME = re.compile(r"\w[\w.-]*")


def read_alerts(recording: RecordedCase) -> Iterator[AlertRow]:
    """The alerts on metrics, from when their range begins, and those on failed requests, which have no time."""
    path = recording.folder / _ALERTS
    cached = next((call.result for call in recording.calls("GetAlerts")), None)
    found = Part(cached or (read_json(path) if path.exists() else None))
    for number, alert in enumerate(found.each("alerts") or found.each(), 1):
        since = recording.times.read(alert.text("time_range").partition("~")[0].strip())
        yield AlertRow(
            ts=since or recording.ts,
            service=alert.text("entity_name") or alert.text("entry_service") or alert.text("name") or None,
            id=f"A{number}",
            name=alert.text("metric_category") or alert.text("business_action") or None,
            severity=alert.text("severity") or None,
            state="firing",
            message=_message_of(alert),
            attributes=alert.value if isinstance(alert.value, dict) else {},
        )


def _message_of(alert: Part) -> str:
    if alert.has("raw_error"):
        request = f"{alert.text('request_method')} {alert.text('url')}".strip()
        times = f" {alert.text('occurrences')} times" if alert.has("occurrences") else ""
        return f"{request} failed{times}: {alert.text('raw_error')}"
    # Upstream puts traffic first and latency last, and a briefing shows only the start of a message.
    evidence = "; ".join(reversed(alert.texts("evidence"))) or alert.text("evidence")
    return (
        evidence or alert.text() or "; ".join(f"{key}: {text}" for key, text in alert.pairs().items() if text)
    )


def read_dependencies(recording: RecordedCase) -> Iterator[EdgeRow]:
    """The callers that each service lists, and each branch of its tree of callees."""
    for call in recording.calls("GetServiceDependencies"):
        service, text = call.arguments.text("service_name"), Part(call.result).text()
        if not service:
            continue
        for callers in _CALLERS.findall(text):
            names = (name.strip() for name in re.sub(r"\(.*?\)", "", callers).split(","))
            yield from (EdgeRow(name, service) for name in names if _NAME.fullmatch(name))
        above = [(-1, service)]
        for branch in filter(None, map(_BRANCH.match, text.split("\n"))):
            depth = len(branch["indent"])
            above = [one for one in above if one[0] < depth]
            yield EdgeRow(above[-1][1], branch["name"])
            above.append((depth, branch["name"]))


def read_metrics(recording: RecordedCase, others: Iterable[Row]) -> Iterator[SampleRow]:
    """The columns `NAME-METRIC`. The objects among `others` tell which names are those of pods or nodes."""
    objects = [row for row in others if isinstance(row, ResourceRow) and row.name]
    owners = {row.name: row.service for row in objects if row.kind == "Pod" and row.service}
    nodes = {row.name for row in objects if row.kind == "Node"}
    workloads = set(owners.values())

    @cache
    def service_of(name: str) -> str | None:
        # Upstream cuts some names short, such as `tsdb` for `tsdb-mysql`.
        longer = [one for one in workloads if one.startswith(f"{name}-")]
        is_cut = len(longer) == 1 and name not in workloads | nodes
        return owners.get(name) or (longer[0] if is_cut else name or None)

    for record in read_records(recording.folder / _METRICS):
        ts = recording.times.read(next(iter(record.values())))
        for column, text in list(record.items())[1:]:
            name, _, metric = column.rpartition("-")
            if ts is None or (value := number_of(text)) is None:
                continue
            metric = (_NODE_METRIC_NAMES if name in nodes else _METRIC_NAMES).get(metric, metric)
            labels = {"pod": name} if name in owners else {}
            yield SampleRow(ts, service_of(name), metric, value, labels)


def import_traces(recording: RecordedCase, snapshot: Snapshot) -> None:
    """Stores the case's traces, if it has any in a format that `import` reads."""
    options = ImportOptions(zone=recording.zone)
    for path in sorted(recording.folder.glob(_TRACES)):
        with tempfile.TemporaryDirectory(prefix="rca-mcp-") as scratch:
            for one in find_inputs([path], Path(scratch)):
                reading = Reading(Source(one.path, path.name), snapshot, options, Path(scratch), named=False)
                with snapshot.writer(options) as writer:
                    importer = FileImporter(writer)
                    file = importer.add(one, reading)
                    importer.flush()
                    if not file.records:
                        writer.note("traces", "missing", "a file of traces could not be read", "spans")
