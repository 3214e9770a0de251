"""Counters, histograms and gauges, fed by every span, sampled or not, and scraped at the end of each minute.

To keep the series few, only requests, messages and the container's gauges are by instance. The rest are summed
over a service's instances. Counters go on across restarts, as they do behind an aggregating collector.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from rca_mcp.lab.runtime.records import Outcome, Readings, SpanRecord, TraceRecord
from rca_mcp.lab.telemetry import metric_names as names
from rca_mcp.lab.telemetry.metric_names import Scrape, SeriesName
from rca_mcp.lab.telemetry.sources import Sources, version_of
from rca_mcp.snapshot.rows import MetricMetadataRow, SampleRow

_BYTES_PER_MB = 2**20
_FIRST_WORD = re.compile(r"[A-Za-z_-]*")

_Labels = tuple[tuple[str, str], ...]
_Operation = tuple[str, str, str, str, int]
"""What alike spans share: their kind, instance, name, peer and status."""


@dataclass
class _Minute:
    """What has happened in a minute that is not scraped yet."""

    durations: dict[_Operation, list[float]] = field(default_factory=lambda: defaultdict(list))
    measured: dict[tuple[str, str, str, _Labels], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the instance, and the kind, name and labels of the metric."""


@dataclass
class MetricRegistry:
    """The running totals, and what is yet to be added to them."""

    totals: dict[SeriesName, float] = field(default_factory=dict)
    gauges: dict[SeriesName, float] = field(default_factory=dict)
    minutes: dict[int, _Minute] = field(default_factory=lambda: defaultdict(_Minute))
    types: dict[str, str] = field(default_factory=dict)
    """Of the business metrics seen so far."""
    described: int = 0

    def count(self, sources: Sources, outcome: Outcome, trace: TraceRecord) -> None:
        """Takes in one request or job. Each operation counts in the minute in which it ended."""
        minutes, spans = self.minutes, trace.spans
        ended = minutes[int((outcome.at + outcome.seconds) // 60)]
        if outcome.visit:
            instance = sources.gateway_instance(outcome, trace)
            ended.durations["server", instance, outcome.route, "", outcome.status].append(outcome.seconds)
        else:
            service = sources.manifest.jobs[outcome.route].service
            labels = (("job_name", outcome.route),)
            ended.measured[service, "counter", names.JOB_RUNS, labels].append(1)
            ended.measured[service, "gauge", names.JOB_FAILED, labels].append(outcome.status != 200)
        for span in spans[1:]:
            operation = span.kind, span.instance, _label_of(span), span.peer or "", span.status
            minutes[int(span.end // 60)].durations[operation].append(span.end - span.start)
        for one in trace.measurements:
            self.types.setdefault(one.name, one.kind)
            # A client library refuses to take from a counter.
            if math.isfinite(one.value) and (one.value >= 0 or one.kind != "counter"):
                series = spans[one.span].instance, one.kind, one.name, tuple(sorted(one.labels.items()))
                minutes[int(one.at // 60)].measured[series].append(one.value)
        for at, topic, consumer in sources.dead_letters(outcome, trace):
            labels = (("topic", topic),)
            minutes[int(at // 60)].measured[consumer, "counter", names.DEAD_LETTERS, labels].append(1)

    def scrape(self, sources: Sources, readings: Readings, dead: Collection[str]) -> Scrape:
        """Every series at the end of a minute. `dead` are the services and instances whose exporter is."""
        unseen = {*dead, *(one.name for one in readings.instances if one.service in dead)}
        for minute in sorted(one for one in self.minutes if one * 60 < readings.at):
            self._add_minute(sources, self.minutes.pop(minute), unseen)
        answering = [one for one in readings.instances if one.up and one.name not in unseen]
        instances = {None, *(one.name for one in answering)}
        services = {one.service for one in answering} | {one.name for one in readings.databases if one.up}
        services = (services | {sources.manifest.cache, sources.manifest.queue}) - unseen
        scrape = {
            series: value
            for series, value in (*self.totals.items(), *self.gauges.items())
            if series.service in services and _labels_of(series).get("instance") in instances
        }
        return scrape | dict(_gauges(sources, readings, unseen))

    def new_metadata(self) -> list[MetricMetadataRow]:
        """The types of the business metrics that have appeared since the last call."""
        new, self.described = list(self.types.items())[self.described :], len(self.types)
        return [MetricMetadataRow(metric, kind) for metric, kind in new]

    def _add_minute(self, sources: Sources, minute: _Minute, unseen: Collection[str]) -> None:
        for operation, seconds in minute.durations.items():
            self._add_operation(sources, operation, seconds, operation[1] not in unseen)
        for (source, kind, metric, labels), values in minute.measured.items():
            series = SeriesName(sources.service_of(source) or source, metric, labels)
            if source in unseen:
                continue
            if kind == "gauge":
                self.gauges[series] = float(values[-1])
            elif kind == "counter":
                self._add(series, math.fsum(values))
            else:
                self._observe(series, values)

    def _add_operation(
        self, sources: Sources, operation: _Operation, seconds: list[float], is_seen: bool
    ) -> None:
        """`is_seen` is false if the instance's exporter is dead. Databases, the cache and the queue have their own."""
        kind, instance, name, peer, status = operation
        service, count = sources.place(instance).service, len(seconds)
        here, code = ("instance", instance), ("status", str(status))
        outcome = ("outcome", "success" if status == 200 else "failure")
        if kind == "database":
            outcome = ("outcome", "cancelled") if 400 <= status < 500 else outcome
            self._add(SeriesName(peer, names.STATEMENTS, (outcome,)), count)
            self._observe(SeriesName(peer, names.STATEMENT_SECONDS), seconds)
        elif kind == "cache" and name:
            metric = names.CACHE_HITS if status == 200 else names.CACHE_MISSES
            self._add(SeriesName(peer, metric, (("keyspace", name),)), count)
        elif kind == "producer":
            self._add(SeriesName(peer, names.PUBLISHED, (("topic", name),)), count)
        elif kind == "server" and is_seen:
            self._add(SeriesName(service, names.REQUESTS, (here, ("route", name), code)), count)
            self._observe(SeriesName(service, names.REQUEST_SECONDS, (here,)), seconds)
        elif kind == "client" and is_seen:
            self._add(SeriesName(service, names.CALLS, (code, ("target", peer))), count)
            self._observe(SeriesName(service, names.CALL_SECONDS, (("target", peer),)), seconds)
        elif kind == "consumer" and is_seen:
            self._add(SeriesName(service, names.HANDLED, (here, outcome, ("topic", name))), count)

    def _add(self, series: SeriesName, amount: float) -> None:
        self.totals[series] = self.totals.get(series, 0.0) + amount

    def _observe(self, series: SeriesName, values: list[float]) -> None:
        service, metric, labels = series
        self._add(SeriesName(service, f"{metric}_sum", labels), math.fsum(values))
        self._add(SeriesName(service, f"{metric}_count", labels), len(values))
        if bounds := names.BUCKET_SECONDS.get(metric):
            ordered = sorted(values)
            for bound, bucket in _buckets(series, bounds):
                self._add(bucket, bisect_right(ordered, bound))

    def sample_rows(self, ts: int, scrape: Scrape) -> list[SampleRow]:
        """A scrape as rows."""
        return [
            SampleRow(
                ts, series.service, series.metric, round(value, 6), _labels_of(series), self._kind(series)
            )
            for series, value in scrape.items()
        ]

    def _kind(self, series: SeriesName) -> str:
        return "counter" if series in self.totals or series.metric in _READ_COUNTERS else "gauge"


_READ_COUNTERS = (names.CPU, names.RESTARTS, names.DATABASE_BUSY)


@lru_cache(8192)
def _labels_of(series: SeriesName) -> dict[str, str]:
    """Prometheus names the target's service in `job`. Rows share the result, and don't change it."""
    return dict(sorted({**dict(series.labels), "job": series.service}.items()))


@lru_cache(1024)
def _buckets(histogram: SeriesName, bounds: tuple[float, ...]) -> list[tuple[float, SeriesName]]:
    service, metric, labels = histogram
    limits = {bound: f"{bound:g}" for bound in bounds} | {math.inf: "+Inf"}
    return [(one, SeriesName(service, f"{metric}_bucket", (*labels, ("le", limits[one])))) for one in limits]


def _label_of(span: SpanRecord) -> str:
    """What metrics keep of a span's name: a route or a topic, the first word of a key that is read, or nothing."""
    if span.kind == "cache":
        word = _FIRST_WORD.match(span.name, 4) if span.name.startswith("GET ") else None
        return (word[0] or "other") if word else ""
    return "" if span.kind in ("database", "client") else span.name


def _gauges(
    sources: Sources, readings: Readings, unseen: Collection[str]
) -> Iterator[tuple[SeriesName, float]]:
    manifest = sources.manifest
    for one in readings.instances:
        service, here = one.service, ("instance", one.name)
        yield (
            SeriesName(service, names.UP, (here, ("zone", one.zone))),
            float(one.up and one.name not in unseen),
        )
        if one.name in unseen:
            continue
        pod = (here, ("pod", one.name))
        yield SeriesName(service, names.BUILD_INFO, (here, ("version", version_of(one.sha)))), 1.0
        yield SeriesName(service, names.MEMORY, pod), round(one.memory_mb * _BYTES_PER_MB)
        yield (
            SeriesName(service, names.MEMORY_LIMIT, pod),
            manifest.services[service].memory_mb * _BYTES_PER_MB,
        )
        yield SeriesName(service, names.CPU, pod), one.cpu_seconds
        yield SeriesName(service, names.RESTARTS, pod), one.restarts
    for name, is_up, busy_seconds, connections in readings.databases:
        yield SeriesName(name, names.UP), float(is_up and name not in unseen)
        if is_up and name not in unseen:
            yield SeriesName(name, names.DATABASE_BUSY), busy_seconds
            yield SeriesName(name, names.CONNECTIONS), connections
            yield (
                SeriesName(name, names.CONNECTIONS_SHARE),
                connections / manifest.databases[name].connections,
            )
    for name in (manifest.cache, manifest.queue):
        yield SeriesName(name, names.UP), float(name not in unseen)
    if manifest.cache not in unseen:
        yield SeriesName(manifest.cache, names.CACHE_KEYS), readings.cache_keys
