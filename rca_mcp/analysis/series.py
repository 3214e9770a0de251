"""Metric series as NumPy arrays, with counters turned into rates."""

import json
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.window import to_micros
from rca_mcp.snapshot import Snapshot

Times = NDArray[np.int64]
Values = NDArray[np.float64]

MICROS_PER_SECOND = 1_000_000


@dataclass(frozen=True, eq=False)
class Series:
    """The finite samples of one (service, metric, labels), oldest first."""

    service: str | None
    metric: str
    labels: dict[str, str]
    is_rate: bool
    times: Times
    """Microseconds since the epoch."""
    values: Values

    @property
    def title(self) -> str:
        """The metric with its labels, as PromQL would write it."""
        labels = ",".join(f"{name}={value}" for name, value in self.labels.items())
        return self.metric + (f"{{{labels}}}" if labels else "") + (" (per second)" if self.is_rate else "")

    def at(self, time: datetime) -> float:
        """The latest value at `time`, or the first if the series began later."""
        return float(self.values[max(0, int(self.times.searchsorted(to_micros(time), "right")) - 1)])

    def only(self, kept: NDArray[np.bool_]) -> "Series | None":
        """The series with only the `kept` samples; None if that leaves none."""
        if kept.all():
            return self
        return replace(self, times=self.times[kept], values=self.values[kept]) if kept.any() else None


def load_series(
    snapshot: Snapshot, service: str | None = None, metric: str | None = None, until: datetime | None = None
) -> list[Series]:
    """The series of one service or of all, whose name holds `metric`, where `*` matches anything."""
    conditions = ["isfinite(value)", "ts IS NOT NULL"]
    parameters: dict[str, object] = {}
    if service is not None:
        conditions.append("service = $service")
        parameters["service"] = service
    if metric is not None:
        conditions.append(r"metric ILIKE $metric ESCAPE '\'")
        literal = metric.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")
        parameters["metric"] = f"%{literal.replace('*', '%')}%"
    if until is not None:
        conditions.append("ts <= $until")
        parameters["until"] = until
    where = " AND ".join(conditions)
    # Numbers alone cross into NumPy quickly; the names come once per series.
    samples = snapshot.arrays(
        f"SELECT hash(service, metric, labels) AS id, epoch_us(ts) AS ts, value FROM metrics WHERE {where}",
        **parameters,
    )
    names = snapshot.rows(
        f"""
        SELECT hash(service, metric, labels), service, metric, labels, bool_or(kind = 'counter')
        FROM metrics WHERE {where} GROUP BY service, metric, labels ORDER BY service, metric, labels
        """,
        **parameters,
    )
    order = np.lexsort((samples["ts"], samples["id"]))
    ids, times, values = samples["id"][order], samples["ts"][order], samples["value"][order]
    wanted = np.array([row[0] for row in names], dtype=np.uint64)
    bounds = zip(ids.searchsorted(wanted).tolist(), ids.searchsorted(wanted, "right").tolist(), strict=True)
    return [
        _series(row[1], row[2] or "", row[3], bool(row[4]), times[start:end], values[start:end])
        for row, (start, end) in zip(names, bounds, strict=True)
        if end > start
    ]


def _series(
    service: str | None, metric: str, labels: str | None, counter: bool, times: Times, values: Values
) -> Series:
    parsed = json.loads(labels) if labels else None
    named = {str(name): str(value) for name, value in parsed.items()} if isinstance(parsed, dict) else {}
    if not counter or times[0] == times[-1]:
        return Series(service, metric, named, False, times, values)
    distinct = np.append(np.diff(times) > 0, True)
    times, values = times[distinct], values[distinct]
    growth = np.diff(values)
    # A counter that fell was reset, and has counted up from zero since.
    growth = np.where(growth < 0, values[1:], growth)
    return Series(service, metric, named, True, times[1:], growth / np.diff(times) * MICROS_PER_SECOND)
