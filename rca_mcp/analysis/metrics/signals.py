"""Each service's own signals: the series that an on-call engineer looks at first."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rca_mcp.analysis.metrics.meaning import RESOURCES
from rca_mcp.analysis.metrics.naming import is_about_work
from rca_mcp.analysis.series import Series
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT, SignalName


@dataclass(frozen=True, eq=False)
class ServiceSignals:
    """The series that stand for one service, derived or as stored. Each signal comes from one metric alone.

    A signal has several series where a stored gauge is split by labels, and none where the data lacks it.
    """

    requests: tuple[Series, ...] = ()
    errors: tuple[Series, ...] = ()
    """The share of the requests that it failed, or the share that succeeded: see `Meaning.percent`."""
    latency: tuple[Series, ...] = ()
    """The mean and the quantiles of the requests that it answers, the highest quantile last."""
    saturation: tuple[Series, ...] = ()
    """The shares of CPU, memory, disk and other limits that are in use."""
    up: tuple[Series, ...] = ()
    work_errors: tuple[Series, ...] = ()
    """The failures of the messages that it consumes and of its jobs, as shares or counts, that `errors` leaves out.

    They are its own errors too, but may come from several metrics, and are no part of `requests`.
    """

    def is_work_error(self, series: Series) -> bool:
        """Whether a series, or a stretch of it, is one of `work_errors`."""
        return any(one.title == series.title for one in self.work_errors)

    @property
    def every(self) -> tuple[Series, ...]:
        """The series of all the signals."""
        return (*self.up, *self.errors, *self.latency, *self.requests, *self.saturation)

    @cached_property
    def by_series(self) -> dict[str, SignalName]:
        """The signal of each series, by its title."""
        signals: dict[SignalName, tuple[Series, ...]] = {
            "up": self.up,
            "errors": (*self.errors, *_shares(self.work_errors)),
            "latency": self.latency,
            "requests": self.requests,
            "saturation": self.saturation,
        }
        return {one.title: name for name, series in signals.items() for one in series}

    def signal_of(self, series: Series) -> SignalName | None:
        """Which signal a series, or a stretch of it, belongs to."""
        return self.by_series.get(series.title)


def choose_signals(series: Sequence[Series]) -> ServiceSignals:
    """From one service's series, those that cover most of what it serves."""
    roles: dict[str, list[Series]] = {}
    for one in series:
        if one.meaning.side == "server":
            roles.setdefault(one.meaning.role, []).append(one)
    succeeding = list(filter(is_believable, _shares(roles.get("success", ()))))
    latency = [one for one in roles.get("latency", ()) if not one.is_rate]
    errors = _best([*_shares(roles.get("errors", ())), *succeeding])
    failures = (*roles.get("errors", ()), *succeeding)
    return ServiceSignals(
        requests=_best(roles.get("requests", ())),
        errors=errors,
        latency=tuple(sorted(_best(latency, alike=True), key=lambda one: one.meaning.quantile or 0)),
        saturation=tuple(
            one
            for role in RESOURCES
            for shares in [_shares(roles.get(role, ()))]
            for one in (shares if role == "saturation" else _best(shares))
        ),
        up=tuple(roles.get("up", ())),
        work_errors=tuple(one for one in failures if is_about_work(one.meaning) and one not in errors),
    )


def _shares(series: Sequence[Series]) -> list[Series]:
    return [one for one in series if one.meaning.unit in PERCENT_PER_UNIT and not one.is_rate]


def is_believable(success: Series) -> bool:
    """Whether a share of successes begins above a half, or mostly is. Some sources write 0 for "not measured"."""
    usual = max(np.median(success.values), np.median(success.values[: len(success.values) // 4 + 1]))
    return (success.meaning.percent(float(usual)) or 0) < 50


def volume_of(series: Series) -> float:
    """How many requests a derived series was counted from; 0 for any other."""
    if series.counts is None:
        return 0.0
    return float(series.counts.pooled[:, 0 if series.counts.statistic == "rate" else -1].sum())


def _best(series: Sequence[Series], alike: bool = False) -> tuple[Series, ...]:
    """The series of the most general metric; with `alike`, also of its other quantiles."""
    if len(series) < 2:
        return tuple(series)
    best = min(series, key=lambda one: (len(one.meaning.subject), -round(volume_of(one)), bool(one.labels)))
    if best.source:
        return tuple(one for one in series if one.source == best.source)
    chosen = [
        one
        for one in series
        if one.metric == best.metric
        or (alike and not one.source and one.meaning.subject == best.meaning.subject)
    ]
    return tuple([one for one in chosen if not one.labels] or chosen)
