"""Gauges that sum up a period, as CloudWatch's do, read together with the number of requests in each period."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rca_mcp.analysis.metrics.derived import request_series
from rca_mcp.analysis.metrics.naming import is_level
from rca_mcp.analysis.metrics.signals import is_believable
from rca_mcp.analysis.series import Series
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT

_MOST_RELATIVE_NOISE = 0.3


def weighed_by_requests(series: Sequence[Series]) -> list[Series]:
    """One service's stored series. A share of errors or successes becomes an error ratio with counts,
    and a latency gets the noise that so few requests bring. Without a count of requests, all stay as they are.
    """
    counts = {_scope(one): one for one in series if _counts_requests(one)}
    if not counts:
        return list(series)
    return [
        _weighed(one, counts[_scope(one)]) if _scope(one) in counts and not one.is_rate else one
        for one in series
    ]


def _scope(series: Series) -> tuple[object, ...]:
    return series.meaning.side, series.meaning.subject, *series.labels.items()


def _counts_requests(series: Series) -> bool:
    meaning, values = series.meaning, series.values
    if meaning.role != "requests" or meaning.unit or series.is_rate or is_level(series.metric):
        return False
    return bool((values == np.abs(values.round())).all() and values.any())


def _weighed(series: Series, requests: Series) -> Series:
    meaning = series.meaning
    if series is requests:
        return replace(series, resolution=1.0)
    if meaning.role == "latency":
        beyond = float(np.median(requests.values[requests.values > 0])) * (
            1 - min(meaning.quantile or 0, 0.999)
        )
        return replace(series, relative_noise=_MOST_RELATIVE_NOISE * min(1.0, beyond**-0.5))
    if meaning.role not in ("errors", "success") or meaning.unit not in PERCENT_PER_UNIT:
        return series
    if meaning.role == "success" and not is_believable(series):
        return series
    counted = requests.only(np.isin(requests.times, series.times) & (requests.values > 0))
    if counted is None or 2 * len(counted.times) < len(series.times):
        return series
    shares = series.values[series.times.searchsorted(counted.times)] * PERCENT_PER_UNIT[meaning.unit] / 100
    failed = np.clip(1 - shares if meaning.bad == "down" else shares, 0, 1) * counted.values
    errors = replace(series, times=counted.times, values=failed, meaning=replace(meaning, unit=None))
    *_, ratio = request_series(requests.metric, meaning, [counted], [errors])
    return replace(ratio, labels=series.labels)
