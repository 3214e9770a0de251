"""Measures what the incident did to each service: its failed requests, its latency, and when that ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.change import Change, detect
from rca_mcp.analysis.health import assess
from rca_mcp.analysis.metrics.availability import Availability
from rca_mcp.analysis.series import MICROS_PER_SECOND, Series
from rca_mcp.analysis.window import to_micros
from rca_mcp.tools.metric_rows import unit_of
from rca_mcp.web.postmortem.readings import FailedRecords, SignalReading, failed_records

_SECONDS_PER_RATE = {"per_second": 1, "per_minute": 60}


@dataclass(frozen=True)
class FailedRequests:
    """A service's requests from the start of the harm until its end, or the end of the data."""

    failed: int
    total: int
    is_estimate: bool
    """Whether they were worked out from sampled rates, and not read from counters."""


@dataclass(frozen=True)
class ServiceImpact:
    """What the data shows of one service. A part is None where the data lacks it."""

    service: str
    errors: SignalReading | None
    latency: SignalReading | None
    resource: SignalReading | None
    """The share of memory, disk, CPU or another limit that got worse most."""
    requests: FailedRequests | None
    records: FailedRecords | None
    availability: Availability

    @property
    def harms(self) -> list[SignalReading]:
        """The readings of errors and latency that got worse."""
        readings = (self.errors, self.records and self.records.reading, self.latency)
        return [one for one in readings if one and len(one.harmed)]

    @property
    def goes_on(self) -> bool:
        """Whether it is down or harmed at the end of its data."""
        is_down = self.availability.is_down or self.availability.is_reduced
        return is_down or any(one.goes_on for one in self.harms)

    @property
    def ended(self) -> datetime | None:
        """When the last of its harms ended. None if it shows none, or one may not be over."""
        ends = [one.ended for one in self.harms]
        return None if self.goes_on or None in ends else max(filter(None, ends), default=None)


def measure_impact(
    analysis: AnalysisCache, service: str, start: datetime, *, has_baseline: bool
) -> ServiceImpact:
    """The impact on `service` from `start`, against the baseline of `analysis`."""
    signals = analysis.signals(service)

    def strongest(series: Sequence[Series]) -> Change | None:
        # Among equals the last is taken, which for latency is the highest quantile.
        changes = reversed(detect(series, analysis.onset.time))
        return max(changes, key=lambda one: (analysis.is_symptom(one), one.worse * one.score), default=None)

    def read(change: Change | None) -> SignalReading | None:
        if change is None:
            return None
        return SignalReading.of(
            change, start, is_worse=analysis.is_symptom(change), has_baseline=has_baseline
        )

    failures, strain = strongest(signals.errors), strongest(signals.saturation)
    errors, health = read(failures), assess(analysis).get(service)
    records = None
    if not (errors and errors.is_worse):
        records = failed_records(analysis, service, start, has_baseline=has_baseline)
    # Work that is no request, such as a queue's messages, can fail while the error rate stays flat.
    if errors and records and not records.reading.is_worse:
        records = None
    # The share of one route or pod can't be set against the requests of the whole service.
    is_whole = len(signals.errors) == 1
    return ServiceImpact(
        service=service,
        errors=errors,
        latency=read(strongest(signals.latency)),
        resource=read(strain) if strain and analysis.is_symptom(strain) else None,
        requests=_failed_requests(errors, signals.errors[0], signals.requests)
        if errors and is_whole
        else None,
        records=records,
        availability=health.availability if health else Availability(),
    )


def _failed_requests(errors: SignalReading, series: Series, rates: Sequence[Series]) -> FailedRequests | None:
    """From the counters behind the error ratio, or else from that ratio times the request rate."""
    until = to_micros(errors.ended) if errors.ended else np.inf
    if (counts := series.counts) and counts.statistic == "ratio":
        failed, total = counts.pooled[(counts.times >= errors.start) & (counts.times < until)].sum(axis=0)
        return FailedRequests(round(failed), round(total), is_estimate=False) if total >= 1 else None
    if not rates or any(unit_of(one) not in _SECONDS_PER_RATE for one in rates):
        return None
    during = (errors.times >= errors.start) & (errors.times < until)
    per_second = sum(
        np.interp(errors.times[during], one.times, one.values, left=0, right=0)
        / _SECONDS_PER_RATE[unit_of(one) or ""]
        for one in rates
    )
    requests = np.asarray(per_second) * series.step / MICROS_PER_SECOND
    failed, total = float(requests @ errors.values[during]) / 100, float(requests.sum())
    return FailedRequests(round(failed), round(total), is_estimate=True) if total >= 1 else None
