"""The harm that somebody was paged for, and how well another series' change matches it in time and in size."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT, SECONDS_PER_UNIT
from rca_mcp.results.metrics import SeriesItem
from rca_mcp.results.status import AlertItem

HarmKind = Literal["errors", "latency"]

_ALERT_WORDS: dict[HarmKind, re.Pattern[str]] = {
    "latency": re.compile(r"latency|slow|duration|response.?time|p9\d", re.IGNORECASE),
    "errors": re.compile(r"error|5xx|fail|availab|success", re.IGNORECASE),
}
_LEAST_LEAD = timedelta(minutes=5)
"""A dependency's harm reaches its callers at once, or within this long where queues and pools fill first."""
_EXPLAINS_FULLY = 0.7
"""A dependency that accounts for this share of its caller's added errors or time is the explanation."""


@dataclass(frozen=True)
class PagedHarm:
    """When the alerting service was harmed, and how."""

    service: str
    kind: HarmKind | None
    """None if the alert doesn't say."""
    start: datetime
    end: datetime
    step: timedelta
    """The time between two samples."""
    means: dict[str | None, SeriesItem]
    """Each service's mean latency, where it rose. It dates a slowdown better than a quantile does."""

    def coincidence(self, series: SeriesItem) -> float:
        """From 0 to 1: the share of a series' change that came with this harm, and not well before or after it."""
        series = self.means.get(series.service, series) if series.signal == "latency" else series
        lead = max(_LEAST_LEAD, 1.5 * self.step)
        during = [_share(series, value) for time, value in series.points if self.start <= time <= self.end]
        earlier = [_share(series, value) for time, value in series.points if time <= self.start - lead]
        held = [_share(series, value) for time, value in series.points if time <= self.start]
        return min(1.0, max(0.0, max(during + held[-1:], default=0.0) - max([0.0, *earlier[-1:]])))


def find_paged_harm(seen: Observations) -> PagedHarm | None:
    """From the first alert whose service shows harm: its strongest harm of the kind that the alert names."""
    harmed = {one.service for one in seen.series if harm_kind(one)}
    alert = next((one for one in seen.alerts if one.service in harmed), None)
    if alert is None:
        return None
    kind = alert_kind(alert)
    own = [one for one in seen.series if one.service == alert.service and harm_kind(one)]
    series = max(own, key=lambda one: (harm_kind(one) == kind, one.score))
    assert series.changed_at and series.service
    step = _step([series])
    high = [time for time, value in series.points if _share(series, value) >= 0.5] or [series.changed_at]
    is_gradual = high[0] - series.changed_at > 3 * step
    start, end = series.changed_at if is_gradual else high[0], seen.clock if series.ongoing else high[-1]
    return PagedHarm(series.service, kind, start, end, step, _means(seen))


def harm_before_alert(seen: Observations) -> PagedHarm | None:
    """A guess at the harm where the paged service's metrics show none: it began one sample before the alert."""
    alert = next((one for one in seen.alerts if one.state == "firing" and one.service), None)
    if not (alert and alert.since):
        return None
    step = _step(seen.series)
    return PagedHarm(
        alert.service or "", alert_kind(alert), alert.since - step, seen.clock, step, _means(seen)
    )


def _step(series: list[SeriesItem]) -> timedelta:
    gaps = (later - time for one in series for (time, _), (later, _) in pairwise(one.points))
    return min(gaps, default=timedelta())


def _means(seen: Observations) -> dict[str | None, SeriesItem]:
    return {one.service: one for one in seen.series if harm_kind(one) == "latency" and one.quantile is None}


def alert_kind(alert: AlertItem) -> HarmKind | None:
    """Whether an alert is about errors or latency. None if its words name neither, or both."""
    text = f"{alert.name} {alert.message}"
    named = [kind for kind, words in _ALERT_WORDS.items() if words.search(text)]
    return named[0] if len(named) == 1 else None


def harm_kind(series: SeriesItem) -> HarmKind | None:
    """Which harm to a service's own requests the series shows: errors or latency. None if it shows neither."""
    return series.signal if series.worse and series.signal in ("errors", "latency") else None


def added_percent(series: SeriesItem) -> float | None:
    """By how many percentage points a series of ratios or percentages moved. None for any other series."""
    scale = PERCENT_PER_UNIT.get(series.unit)
    return scale and abs(series.peak - series.baseline) * scale


def explained_share(
    caller: list[SeriesItem], callee: list[SeriesItem], paged: PagedHarm | None
) -> float | None:
    """From 0 to 1: how much of a caller's added failures or waiting its callee's harm can account for.

    A caller with 700 requests that are 45 ms slower loses 31 s. A callee with 1,200 requests that are 35 ms
    slower loses 42 s, and explains that; one with 60 that are 85 ms slower doesn't. None if they can't be compared.
    """
    caller, callee = ([one for one in own if one.traffic] for own in (caller, callee))
    if not caller or not callee or caller[0].traffic_metric != callee[0].traffic_metric:
        return None
    kinds = {harm_kind(one) for one in caller}
    shares = []
    for kind in [paged.kind] if paged and paged.kind in kinds else kinds:
        share = _share_of_cost(caller, callee, kind, paged)
        if kind == "errors" and share == 0:
            # Slowness becomes errors through time-outs: at most one for each call, and only after a wait.
            calls = (callee[0].traffic or 0) / (_cost(caller, "errors", None) or math.inf)
            waiting = _share_of_cost(caller, callee, "latency", paged)
            share = waiting and min(calls, waiting)
        if share is None or (kind == "latency" and share < 1 and _may_hold_workers(caller, callee)):
            return None
        shares.append(share)
    return min(1.0, max(shares) / _EXPLAINS_FULLY)


def _may_hold_workers(caller: list[SeriesItem], callee: list[SeriesItem]) -> bool:
    """Whether the callee slowed together with its caller, by a larger factor, and enough to keep a worker waiting.

    With its workers tied up, the caller's other requests wait too, so the times don't add up. By Little's law, ten
    calls a second that take 0.1 s longer hold one more worker. That needs the time and the rate in known units.
    """

    def factor(one: SeriesItem) -> float:
        return one.peak / one.baseline if one.baseline else 0.0

    return any(
        factor(theirs) >= factor(mine)
        and (theirs.traffic_metric or "").endswith(":rate")
        and _added(theirs) * SECONDS_PER_UNIT.get(theirs.unit, 0) * (theirs.traffic or 0) >= 1
        and mine.changed_at is not None
        and theirs.changed_at is not None
        and abs(mine.changed_at - theirs.changed_at) <= _step([mine, theirs])
        for mine in caller
        for theirs in callee
        if harm_kind(mine) == harm_kind(theirs) == "latency" and mine.quantile == theirs.quantile
    )


def _share_of_cost(
    caller: list[SeriesItem], callee: list[SeriesItem], kind: HarmKind | None, paged: PagedHarm | None
) -> float | None:
    """The callee's cost of one kind as a share of the caller's. None for latencies in different units."""
    if len({one.unit for one in (*caller, *callee) if harm_kind(one) == kind == "latency"}) > 1:
        return None
    return _cost(callee, kind, paged) / (_cost(caller, kind, None) or math.inf)


def _cost(harms: list[SeriesItem], kind: HarmKind | None, paged: PagedHarm | None) -> float:
    """The added failures, or time, of a service's requests; with `paged`, only what came together with that harm.

    Means add up over requests. Without one, a rise in a quantile is taken to hit twice the requests above it.
    """
    series, costs = [one for one in harms if harm_kind(one) == kind], []
    for one in [one for one in series if one.quantile is None] or series:
        percent = added_percent(one)
        each = _added(one) * min(1.0, 2 * (1 - (one.quantile or 0))) if percent is None else percent / 100
        costs.append(each * (one.traffic or 0) * (paged.coincidence(one) if paged else 1))
    return max(costs, default=0.0)


def _added(series: SeriesItem) -> float:
    return abs(series.peak - series.baseline)


def _share(series: SeriesItem, value: float) -> float:
    """How far `value` is on the way from the baseline to the peak."""
    return (value - series.baseline) / (series.peak - series.baseline) if _added(series) else 0.0
