"""Log lines: those of the services' own code, and those that the platform adds."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from rca_mcp.importers.fields import flatten
from rca_mcp.importers.levels import level_of_status
from rca_mcp.lab.runtime.records import LoggedLine, Outcome, TraceRecord, is_sampled
from rca_mcp.lab.runtime.workload import Visit
from rca_mcp.lab.telemetry.sources import Sources, span_id_of, version_of
from rca_mcp.snapshot.rows import LogRow

_PLATFORM_FIELDS = frozenset(
    ("timestamp", "level", "service", "message", "trace_id", "span_id", "instance", "zone", "version")
)
"""A field of the application's with one of these names gets the prefix `fields.`, as in common JSON loggers."""


def trace_lines(sources: Sources, outcome: Outcome, trace: TraceRecord) -> Iterator[LogRow]:
    """Every line that one request or job caused."""
    if outcome.visit is None:
        yield from _job_lines(sources, outcome, trace)
    for line in trace.logs:
        yield _own_line(sources, outcome, trace, line)
    if outcome.visit:
        yield _access_line(sources, outcome, outcome.visit, trace)
    for at, topic, consumer in sources.dead_letters(outcome, trace):
        message = f"message on {topic} moved to the dead letters"
        yield LogRow(sources.micros(at), consumer, "error", message, outcome.trace_id, {"topic": topic})


def start_line(sources: Sources, at: float, instance: str, sha: str) -> LogRow:
    """What a process logs when it starts."""
    fields = _process_fields(sources, instance, sha)
    return LogRow(
        sources.micros(at), sources.place(instance).service, "info", "process started", None, fields
    )


def config_line(sources: Sources, at: float, instance: str, sha: str, overrides: Mapping[str, Any]) -> LogRow:
    """What a process logs when it has read its settings, with those that its environment sets."""
    listed = ", ".join(setting_text(name, value) for name, value in sorted(overrides.items()))
    fields = {"env_overrides": listed or "none", **_process_fields(sources, instance, sha)}
    return LogRow(sources.micros(at), sources.place(instance).service, "info", "config loaded", None, fields)


def setting_text(name: str, value: Any) -> str:
    """A setting as `name=value`."""
    return f"{name}={json.dumps(value, default=str)}"


def exception_fields(error: tuple[str, str, str]) -> dict[str, str]:
    """An exception under OpenTelemetry's names."""
    return dict(zip(("exception.type", "exception.message", "exception.stacktrace"), error, strict=True))


def _process_fields(sources: Sources, instance: str, sha: str) -> dict[str, Any]:
    return {"instance": instance, "zone": sources.place(instance).zone, "version": version_of(sha)}


def _span_fields(sources: Sources, outcome: Outcome, trace: TraceRecord, index: int) -> dict[str, Any]:
    span = trace.spans[index]
    fields = _process_fields(sources, span.instance, span.sha)
    fields["span_id"] = span_id_of(outcome.trace_id, index)
    return fields


def _own_line(sources: Sources, outcome: Outcome, trace: TraceRecord, line: LoggedLine) -> LogRow:
    fields = flatten(line.fields)
    if not _PLATFORM_FIELDS.isdisjoint(fields):
        fields = {f"fields.{name}" if name in _PLATFORM_FIELDS else name: one for name, one in fields.items()}
    if line.error:
        fields |= exception_fields(line.error)
    fields |= _span_fields(sources, outcome, trace, line.span)
    service = sources.place(fields["instance"]).service
    return LogRow(sources.micros(line.at), service, line.level, line.message, outcome.trace_id, fields)


def _access_line(sources: Sources, outcome: Outcome, visit: Visit, trace: TraceRecord) -> LogRow:
    request = outcome.request
    fields = {
        "method": request.method,
        "route": outcome.route,
        "path": f"{request.path}?{urlencode(request.query)}" if request.query else request.path,
        "status": outcome.status,
        "duration_ms": round(outcome.seconds * 1000, 1),
        **visit.customer.traits,
        "request_id": outcome.request_id,
        "customer_id": visit.customer.id,
        "trace_sampled": bool(trace.spans) and is_sampled(outcome.trace_id),
    }
    if outcome.status >= 400 and isinstance(code := outcome.body.get("error"), str):
        fields["reason"] = code
    if trace.spans:
        fields |= _span_fields(sources, outcome, trace, 0)
    else:
        instance = sources.gateway_instance(outcome, trace)
        fields |= {"instance": instance, "zone": sources.place(instance).zone}
    return LogRow(
        sources.micros(outcome.at + outcome.seconds),
        sources.manifest.gateway,
        level_of_status(outcome.status),
        f"{outcome.route} status={outcome.status}",
        outcome.trace_id,
        fields,
    )


def _job_lines(sources: Sources, outcome: Outcome, trace: TraceRecord) -> Iterator[LogRow]:
    job, service = outcome.route, sources.manifest.jobs[outcome.route].service
    start, end = sources.micros(outcome.at), sources.micros(outcome.at + outcome.seconds)
    if not trace.spans:
        yield LogRow(start, service, "error", f"job {job} found no instance to run on", None, {"job": job})
        return
    fields = {"job": job, **_span_fields(sources, outcome, trace, 0)}
    yield LogRow(start, service, "info", f"job {job} started", outcome.trace_id, fields)
    level, ending = ("info", "finished") if outcome.status == 200 else ("error", "did not finish")
    fields = {"duration_ms": round(outcome.seconds * 1000, 1), **fields}
    yield LogRow(end, service, level, f"job {job} {ending}", outcome.trace_id, fields)
