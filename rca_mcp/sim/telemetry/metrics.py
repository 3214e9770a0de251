"""Metrics: the usual ones of each kind of part, and the gauges that risks bring. One sample a minute."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rca_mcp.sim.drafting.draft import Draft
from rca_mcp.sim.drafting.risks import Risk, Site
from rca_mcp.sim.library import Gauge
from rca_mcp.sim.model.chance import Bits, Floats, spread, uniform
from rca_mcp.sim.model.formula import Formula, fill
from rca_mcp.sim.model.physics import ERROR_BUDGET, P99_OVER_MEDIAN
from rca_mcp.sim.model.topology import APPLICATIONS
from rca_mcp.sim.telemetry.signals import Positions, Signals, positions_of, timestamps
from rca_mcp.snapshot import Columns

_RUN_BY_US = (*APPLICATIONS, "database", "cache", "queue", "node", "dns")
_SERVING = (*APPLICATIONS, "database", "cache", "queue", "storage", "external", "dns", "network")
_ROUTE_TRAFFIC = Gauge.model_validate(
    {
        "metric": "route_requests_per_s",
        "value": "share * service.load * surge",
        "labels": {"route": "{{route}}"},
    }
)
GAUGE_JITTER = 0.08
# The briefing shows the usual names for free, and would tell an alert storm's noise from the rest.
_STORM_NAMES = {"error_rate_pct": "unsuccessful_requests_pct", "latency_p99_ms": "response_time_p99_ms"}


@dataclass(frozen=True)
class _Usual:
    value: str
    sorts: tuple[str, ...]
    jitter: float = 0
    """The width of its measuring noise, as a share of the value."""
    whole: bool = False


_OF_PARTS = {
    "cpu_pct": _Usual("100 * service.cpu", _RUN_BY_US, 0.08),
    "memory_pct": _Usual("service.memory", _RUN_BY_US, 0.01),
    "disk_pct": _Usual("service.disk", (*APPLICATIONS, "database", "queue", "node")),
    "error_rate_pct": _Usual("100 * service.error", _SERVING, 0.1),
    "latency_p99_ms": _Usual(f"{P99_OVER_MEDIAN} * service.latency_ms", _SERVING, 0.1),
    "requests_per_s": _Usual("service.load", _SERVING, 0.03),
    "slo_burn_rate": _Usual(f"(service.bad + service.misread) / {ERROR_BUDGET}", APPLICATIONS, 0.1),
    "container_restarts": _Usual("service.killed + 3 * service.crash", ("service", "worker"), whole=True),
    "queue_depth": _Usual("service.load * (0.2 + 60 * service.backlog)", ("rabbitmq", "kafka"), 0.06, True),
}
_OF_DATABASE_CALLS = {
    "db_pool_in_use": _Usual("call.in_use + 0.49", ("postgres",), whole=True),
    "db_pool_max": _Usual("call.pool", ("postgres",), whole=True),
}


@dataclass(frozen=True)
class Family:
    """One metric at several sites."""

    metric: str
    value: Formula
    positions: Positions
    services: list[str]
    labels: list[str | None]
    keys: Bits
    jitter: float
    decimals: int
    risk: Risk | None = None

    def sample(self, signals: Signals) -> Floats:
        """Its values by minute and site."""
        noise = 1 + self.jitter * (uniform(self.keys, signals.minutes.astype(np.int64)) - 0.5)
        values = self.value(signals.scope(self.positions, self.risk)) * noise
        return np.round(np.minimum(values, 100) if self.metric.endswith("_pct") else values, self.decimals)  # type: ignore[no-any-return]


class Metrics:
    """Every series of an incident."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._is_storm = draft.script.spec.suite == "alertstorm"
        self.usual = {name: self._of_parts(name, usual) for name, usual in _OF_PARTS.items()}
        # Sorted, since the order of rows must not tell whose gauge is the culprit's.
        gauges = sorted(self._of_risks(), key=lambda family: int(family.keys[0]))
        self._families = [*self.usual.values(), *self._of_calls(), *gauges]

    def render(self, signals: Signals) -> Columns:
        """The samples of some minutes, each stamped with the end of its minute."""
        families = [family for family in self._families if family.services]
        values = np.hstack([family.sample(signals) for family in families])
        by_series = {
            "service": [service for family in families for service in family.services],
            "metric": [family.metric for family in families for _ in family.services],
            "labels": [labels for family in families for labels in family.labels],
        }
        return {
            "ts": timestamps(self._draft.began, signals.minutes[:, 0] + 1).repeat(values.shape[1]),
            "value": values.ravel(),
            **{name: np.tile(np.array(of, dtype=object), len(values)) for name, of in by_series.items()},
        }

    def _of_parts(self, metric: str, usual: _Usual) -> Family:
        everywhere = self._is_storm and metric == "slo_burn_rate"
        sites = [Site(part) for part in self._draft.system.parts if everywhere or part.is_a(usual.sorts)]
        return self._family(_STORM_NAMES.get(metric, metric) if self._is_storm else metric, usual, sites)

    def _of_calls(self) -> Iterator[Family]:
        for metric, usual in _OF_DATABASE_CALLS.items():
            calls = [call for call in self._draft.system.calls if call.callee.is_a(usual.sorts)]
            yield self._family(metric, usual, [Site(call.caller, call) for call in calls])

    def _family(self, metric: str, usual: _Usual, sites: list[Site]) -> Family:
        sites = [site for site in sites if site.service is not self._draft.dark]
        return Family(
            metric,
            Formula(usual.value),
            positions_of(sites),
            [site.service.name for site in sites],
            [json.dumps({"peer": site.call.callee.name}) if site.call else None for site in sites],
            spread(self._draft.chance.key("metric", metric), len(sites)),
            usual.jitter,
            decimals=0 if usual.whole else 2,
        )

    def _of_risks(self) -> Iterator[Family]:
        draft, seen = self._draft, set()
        for risk in (*draft.guilty, *draft.risks, *draft.noise):
            for gauge in (*[_ROUTE_TRAFFIC] * risk.fault.routed, *risk.fault.gauges):
                part = risk.site.part(gauge.at)
                labels = {name: fill(text, risk.words) for name, text in gauge.labels.items()}
                series = (part.name, gauge.metric, json.dumps(labels) if labels else None)
                if part is not draft.dark and series not in seen:
                    seen.add(series)
                    keys, jitter = (
                        spread(draft.chance.key("gauge", *series), 1),
                        GAUGE_JITTER * (not gauge.exact),
                    )
                    where = positions_of([risk.site])
                    yield Family(
                        gauge.metric, gauge.value, where, [part.name], [series[2]], keys, jitter, 2, risk
                    )
