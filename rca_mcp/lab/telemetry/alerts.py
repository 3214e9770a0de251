"""A few ordinary alerting rules, evaluated after each scrape on the scraped metrics alone."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from rca_mcp.analysis.window import from_micros
from rca_mcp.importers.records import alert_id
from rca_mcp.lab.telemetry import metric_names as names
from rca_mcp.lab.telemetry.metric_names import Scrape, SeriesName
from rca_mcp.snapshot.rows import AlertRow, Micros

WINDOW_MINUTES, USUAL_MINUTES = 5, 30
ERROR_SHARE, LEAST_ERRORS = 0.02, 5
SLOW_SECONDS, SLOW_SHARE, LEAST_SLOW = 1.0, 0.1, 15
LEAST_DEAD_LETTERS = 3
FULL_SHARE = 0.85
"""Of an instance's memory, or of a database's connections."""
TRAFFIC_FACTOR = 1.7

_TIMED, _QUICK = f"{names.REQUEST_SECONDS}_count", f"{names.REQUEST_SECONDS}_bucket"
_COUNTERS = {names.REQUESTS, _TIMED, _QUICK, names.DEAD_LETTERS, names.RESTARTS}

_Increases = Counter[tuple[str, str]]
"""How much each service's requests, errors and so on have grown, by what is counted and the service."""


@dataclass(frozen=True)
class FiringAlert:
    """An alert that fires now. `message` is as it was when it began to."""

    id: str
    name: str
    service: str
    severity: str
    message: str
    since: datetime
    """In UTC, with no zone attached."""


class _Breach(NamedTuple):
    name: str
    service: str
    message: str
    pages: bool = False


@dataclass
class AlertRules:
    """The alerts that fire, and as much of the past as the rules look at."""

    gateway: str
    firing: dict[str, FiringAlert] = field(default_factory=dict)
    previous: Scrape = field(default_factory=dict)
    minutes: deque[_Increases] = field(default_factory=lambda: deque(maxlen=WINDOW_MINUTES + USUAL_MINUTES))
    """The newest first."""

    def evaluate(self, ts: Micros, scrape: Scrape) -> list[AlertRow]:
        """A row for each alert that this scrape starts or resolves."""
        if self.previous:
            self.minutes.appendleft(_increases(self.previous, scrape))
        recent = sum(islice(self.minutes, WINDOW_MINUTES), _Increases())
        breaches = (*self._of_counters(recent), *self._of_gauges(scrape), *self._of_traffic(recent))
        self.previous = self.previous | scrape
        before, self.firing = self.firing, {}
        for name, service, message, pages in breaches:
            key, severity = alert_id(name, service), "critical" if pages else "warning"
            new = FiringAlert(key, name, service, severity, message, from_micros(ts))
            self.firing.setdefault(key, before.get(key, new))
        return [
            AlertRow(ts, one.service, key, one.name, one.severity, state, one.message, {})
            for state, own, other in (("resolved", before, self.firing), ("firing", self.firing, before))
            for key, one in own.items()
            if key not in other
        ]

    def _of_counters(self, recent: _Increases) -> Iterator[_Breach]:
        within = f"in {WINDOW_MINUTES} minutes"
        for (counted, service), count in recent.items():
            is_gateway = service == self.gateway
            if counted == "errors" and count >= LEAST_ERRORS:
                if (share := count / recent["requests", service]) >= ERROR_SHARE:
                    message = f"{service} answered {share:.1%} of its requests with a 5xx {within}"
                    yield _Breach("HighErrorRatio", service, message, is_gateway)
            elif counted == "timed" and (slow := count - recent["quick", service]) >= LEAST_SLOW:
                if slow / count >= SLOW_SHARE:
                    message = (
                        f"{slow / count:.0%} of {service}'s requests took over {SLOW_SECONDS:g} s {within}"
                    )
                    yield _Breach("HighLatency", service, message, is_gateway)
            elif counted == "dead letters" and count >= LEAST_DEAD_LETTERS:
                yield _Breach("DeadLetters", service, f"{service} gave up on {count} messages {within}", True)
            elif counted == "restarts":
                yield _Breach(
                    "ContainerRestarted", service, f"An instance of {service} crashed and restarted", True
                )

    def _of_gauges(self, scrape: Scrape) -> Iterator[_Breach]:
        for series, value in scrape.items():
            service, metric, _ = series
            if metric == names.UP and not value and self.previous.get(series) == 0:
                target = series.label("instance") or service
                yield _Breach("TargetDown", service, f"{target} could not be scraped for 2 minutes")
            elif metric == names.JOB_FAILED and value:
                yield _Breach(
                    "JobFailed", service, f"The last run of {series.label('job_name')} failed", True
                )
            elif metric == names.CONNECTIONS_SHARE and min(value, self.previous.get(series, 0)) >= FULL_SHARE:
                yield _Breach("ConnectionsHigh", service, f"{service} uses {value:.0%} of its connections")
            elif metric == names.MEMORY:
                share = value / scrape[series._replace(metric=names.MEMORY_LIMIT)]
                if share >= FULL_SHARE:
                    message = f"{series.label('instance')} uses {share:.0%} of its memory limit"
                    yield _Breach("MemoryHigh", service, message)

    def _of_traffic(self, recent: _Increases) -> Iterator[_Breach]:
        earlier = [minute["requests", self.gateway] for minute in islice(self.minutes, WINDOW_MINUTES, None)]
        if len(earlier) < USUAL_MINUTES // 2:
            return
        now, usual = recent["requests", self.gateway] / WINDOW_MINUTES, sum(earlier) / len(earlier)
        if not usual / TRAFFIC_FACTOR <= now <= usual * TRAFFIC_FACTOR:
            message = f"{self.gateway} gets {now:.0f} requests a minute, against {usual:.0f} in the half hour before"
            yield _Breach("TrafficHigh" if now > usual else "TrafficLow", self.gateway, message, True)


def _increases(previous: Scrape, scrape: Scrape) -> _Increases:
    increases = _Increases()
    for series, value in scrape.items():
        if series.metric in _COUNTERS and (growth := value - previous.get(series, 0)):
            for counted in _counted_as(series):
                increases[counted] += round(growth)
    return increases


def _counted_as(series: SeriesName) -> Iterator[tuple[str, str]]:
    service, metric, _ = series
    if metric == names.REQUESTS:
        yield "requests", service
        if int(series.label("status") or 0) >= 500:
            yield "errors", service
    elif metric == _TIMED:
        yield "timed", service
    elif metric == _QUICK and series.label("le") == f"{SLOW_SECONDS:g}":
        yield "quick", service
    elif metric == names.DEAD_LETTERS:
        yield "dead letters", service
    elif metric == names.RESTARTS:
        yield "restarts", service
