"""Facts about a snapshot that many tools need, each worked out once per change of its tables."""

import json
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar, cast

from rca_mcp.analysis.alerts import load_alerts
from rca_mcp.analysis.change import Change, detect
from rca_mcp.analysis.coverage import Coverage, measure_coverage
from rca_mcp.analysis.live_onset import LiveOnset
from rca_mcp.analysis.log_summary import LogSummary, load_log_summary
from rca_mcp.analysis.metrics.interpret import ServiceMetrics, interpret
from rca_mcp.analysis.metrics.saved import load_metrics
from rca_mcp.analysis.metrics.scrapes import SCRAPE_METRIC, serves_unscraped
from rca_mcp.analysis.metrics.signals import ServiceSignals
from rca_mcp.analysis.metrics.symptoms import is_symptom
from rca_mcp.analysis.onset import Onset, estimate_onset, given_onset
from rca_mcp.analysis.series import Series, SeriesReader
from rca_mcp.analysis.window import EPOCH, Window, to_micros
from rca_mcp.domain.freshness import Freshness
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.schema import TABLES, TIMED_TABLES

T = TypeVar("T")

TELEMETRY_TABLES = ("metrics", "logs", "spans")

METRIC_TABLES = ("metrics", "metric_metadata")

_MOST_LISTINGS = 4

_decode = json.JSONDecoder(parse_constant=str).decode


@dataclass(frozen=True)
class Service:
    """One part of the system."""

    name: str
    kind: str | None
    attributes: dict[str, Any]


@dataclass(frozen=True)
class Edge:
    """`caller` depends on `callee`: it calls it, or uses it as shared infrastructure."""

    caller: str
    callee: str
    kind: str
    attributes: dict[str, Any]


def attributes_of(text: str | None) -> dict[str, Any]:
    """A JSON column as a mapping. NaN and infinity stay text, since JSON has no such numbers."""
    parsed = _decode(text) if text else None
    return parsed if isinstance(parsed, dict) else {}


class AnalysisCache:
    """Caches what the tools work out from one episode's snapshot.

    `opened` is a simulated system's clock when the episode began. For data that is being pulled from a real one,
    call `advance` before each use."""

    def __init__(
        self, snapshot: Snapshot, opened: datetime | None = None, onset: datetime | None = None
    ) -> None:
        self._stated_onset = onset
        self.snapshot = snapshot
        self._opened = opened
        self.is_simulated = opened is not None
        self.freshness: Freshness | None = None
        """How up to date the data is, if it is being pulled."""
        self._state: object = None
        self._live_onset = LiveOnset()
        self._series = SeriesReader(snapshot)
        self._known: dict[str, tuple[int, object]] = {}
        self._used: dict[str, object] = {}
        self._pinned: dict[str, object] = {}
        self._first_pages: dict[Hashable, AnalysisCache] = {}

    def advance(self, freshness: Freshness) -> None:
        """Takes in what has been pulled since the last call. Hold the snapshot's lock until the analysis is done."""
        self._opened = self._opened or freshness.clock
        self.freshness = freshness
        state = self.snapshot.revision(*TABLES), replace(freshness, note="")
        if state != self._state:
            # Most facts depend on the onset or the clock as well as on their own tables.
            self._state = state
            self._known.clear()
            vars(self).pop("onset", None)

    @property
    def clock(self) -> datetime:
        """The end of the data that is being pulled, and otherwise `opened`."""
        return self.freshness.clock if self.freshness else self.opened

    def complete_until(self, table: str) -> datetime | None:
        """While data is being pulled, the time after which a silence in `table` may only be a source's delay."""
        return self.freshness.complete_until.get(table) if self.freshness else None

    def remember(self, name: str, tables: tuple[str, ...], compute: Callable[[], T]) -> T:
        """The result of `compute`, which runs again only once one of `tables` has grown."""
        if name in self._pinned:
            return cast("T", self._pinned[name])
        revision = self.snapshot.revision(*tables)
        if name not in self._known or self._known[name][0] != revision:
            self._known[name] = (revision, compute())
        if "metrics" in tables:
            self._used[name] = self._known[name][1]
        return cast("T", self._known[name][1])

    def start_listing(self) -> None:
        """Call it before a listing's first page is made."""
        self._used = {}

    def keep_listing(self, key: Hashable) -> None:
        """Keeps what the first page made of the metrics, for `of_listing`. Only the latest few listings are kept."""
        kept = copy(self)
        kept._pinned, kept._known, kept._used, kept._first_pages = self._used, {}, {}, {}
        self._first_pages.pop(key, None)
        self._first_pages = dict([*self._first_pages.items(), (key, kept)][-_MOST_LISTINGS:])
        self._used = {}

    def of_listing(self, key: Hashable) -> "AnalysisCache":
        """The cache for a later page. Newer samples change how the earlier ones are read, and so the rows' order."""
        return self._first_pages.get(key, self)

    @cached_property
    def opened(self) -> datetime:
        """The clock when the episode began: for recorded data, its end."""
        if self._opened:
            return self._opened
        return max((end for table in TIMED_TABLES if (end := self.extent(table).until)), default=EPOCH)

    @property
    def services(self) -> dict[str, Service]:
        """Every service by name, in alphabetical order."""
        return self.remember("services", ("services",), self._load_services)

    def _load_services(self) -> dict[str, Service]:
        rows = self.snapshot.rows(
            "SELECT name, kind, attributes FROM services WHERE name IS NOT NULL ORDER BY name"
        )
        return {name: Service(name, kind, attributes_of(attributes)) for name, kind, attributes in rows}

    @cached_property
    def has_reported_patterns(self) -> bool:
        """Whether the data came with a log pipeline's own counts."""
        sql = "SELECT 1 FROM patterns WHERE reported_count IS NOT NULL LIMIT 1"
        return bool(self.snapshot.rows(sql))

    @property
    def edges(self) -> list[Edge]:
        """The dependency graph, in alphabetical order."""
        return self.remember("edges", ("edges",), self._load_edges)

    def extent(self, table: str) -> Window:
        """The times of a table's first and last record."""
        sql = f"SELECT min(ts), max(ts) FROM {table}"
        return self.remember(f"extent {table}", (table,), lambda: Window(*self.snapshot.rows(sql)[0]))

    def coverage(self, table: str) -> Coverage | None:
        """The time that a table's records cover."""
        if table == "logs" and self.log_summary:
            return self.log_summary.coverage
        return self.remember(f"coverage {table}", (table,), lambda: measure_coverage(self.snapshot, table))

    @cached_property
    def log_summary(self) -> LogSummary | None:
        """The counts of log lines that a large import saved."""
        return load_log_summary(self.snapshot)

    def metrics(self) -> dict[str | None, ServiceMetrics]:
        """The series of each service that has any."""
        return self.remember("metrics", METRIC_TABLES, self._read_metrics)

    def _read_metrics(self) -> dict[str | None, ServiceMetrics]:
        if saved := load_metrics(self.snapshot, self.opened):
            return saved
        stored = self._series.read(self.opened)
        if self.freshness and self.freshness.metrics_until:
            end = to_micros(self.freshness.metrics_until)
            stored = [part for one in stored if (part := one.only(one.times < end))]
        return interpret(stored, self._series.classifier)

    def series(self) -> list[Series]:
        """The series worth reading: derived ones, and stored ones other than their parts and internals."""
        return [one for own in self.metrics().values() for one in own.series]

    def signals(self, service: str | None) -> ServiceSignals:
        """A service's request rate, error ratio, latency, saturation and liveness; empty if it has no metrics."""
        own = self.metrics().get(service)
        return own.signals if own else ServiceSignals()

    def is_symptom(self, change: Change) -> bool:
        """Whether a change is for the worse, large enough to matter, and not just that of more traffic."""
        series = change.series
        if not change.worse or series.is_detail or self.is_unscraped(series):
            return False
        return is_symptom(change, self.signals(series.service))

    def is_unscraped(self, series: Series) -> bool:
        """Whether a series is an `up` that fell to 0 while its target went on serving."""
        return series.metric == SCRAPE_METRIC and self.remember(
            f"unscraped {series.service} {series.labels} {series.times[0]} {series.times[-1]}",
            TELEMETRY_TABLES,
            lambda: serves_unscraped(self.snapshot, series, self.metrics()),
        )

    def changes(self) -> list[Change]:
        """Each of `series` against the baseline."""
        return self.remember("changes", METRIC_TABLES, lambda: detect(self.series(), self.onset.time))

    @cached_property
    def onset(self) -> Onset:
        """The end of the baseline. Unless data is being pulled, it is read once, from the data at the start."""
        if stated := given_onset(self.snapshot, self._stated_onset):
            return stated
        if self.freshness:
            return self._live_onset.update(self.freshness, self._estimate_onset, self._troubles)
        return self._estimate_onset()

    def _estimate_onset(self) -> Onset:
        coverages = {table: found for table in TELEMETRY_TABLES if (found := self.coverage(table))}
        end = to_micros(self.clock)
        series = [part for one in self.series() if (part := one.only(one.times <= end))]
        return estimate_onset(self.snapshot, series, self.is_symptom, coverages, self.clock, self.log_summary)

    def _troubles(self, onset: Onset) -> frozenset[Hashable]:
        """The alerts that fire, and each service's kinds of symptom that go on."""
        symptoms = [one for one in detect(self.series(), onset.time) if one.ongoing and self.is_symptom(one)]
        alerts = {alert.id for alert in load_alerts(self.snapshot) if alert.firing}
        return frozenset(alerts | {(one.series.service, one.series.meaning.role) for one in symptoms})

    def _load_edges(self) -> list[Edge]:
        edges: dict[tuple[str, str], Edge] = {}
        for caller, callee, kind, extra in self.snapshot.rows(
            "SELECT caller, callee, kind, attributes FROM edges"
        ):
            if caller and callee:
                edges.setdefault(
                    (caller, callee), Edge(caller, callee, kind or "calls", attributes_of(extra))
                )
        return [edges[ends] for ends in sorted(edges)]
