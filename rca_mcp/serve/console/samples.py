"""The samples that the console's charts draw. `check_metrics` gives only a few, which suits a model but not a chart."""

from datetime import datetime
from typing import Any

import numpy as np

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.series import Series
from rca_mcp.analysis.window import to_micros

MAX_SAMPLES = 160


def with_samples(data: dict[str, Any], analysis: AnalysisCache) -> dict[str, Any]:
    """A copy of the data of `check_metrics`, in which each series also has `samples`: `[milliseconds, value]`.

    They cover the same time as its `points`, so an old result never shows what happened after it.
    """
    return data | {"series": [_series_with_samples(item, analysis) for item in data["series"]]}


def _series_with_samples(item: dict[str, Any], analysis: AnalysisCache) -> dict[str, Any]:
    own = analysis.metrics().get(item["service"])
    first, last = (_micros(item["points"][end][0]) for end in (0, -1))
    for series in (*own.series, *own.details) if own else ():
        if (series.metric, series.labels) == (item["metric"], item["labels"]):
            part = series.only((first <= series.times) & (series.times <= last))
            return item | {"samples": thinned(part)} if part else item
    return item


def thinned(series: Series) -> list[tuple[int, float]]:
    """All samples, or if there are too many, the ends and the lowest and highest of each stretch."""
    size = len(series.times)
    chosen = set(range(size)) if size <= MAX_SAMPLES else {0, size - 1}
    if size > MAX_SAMPLES:
        for stretch in np.array_split(np.arange(size), MAX_SAMPLES // 2 - 1):
            values = series.values[stretch]
            chosen.update((int(stretch[values.argmin()]), int(stretch[values.argmax()])))
    return [(int(series.times[index]) // 1000, float(series.values[index])) for index in sorted(chosen)]


def _micros(time: str) -> int:
    return to_micros(datetime.fromisoformat(time).replace(tzinfo=None))
