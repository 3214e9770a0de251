"""Metric series as NumPy arrays, each with its meaning."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.metrics.classify import Behaviour, Classifier
from rca_mcp.analysis.metrics.counts import Counts
from rca_mcp.analysis.metrics.meaning import UNKNOWN, Meaning
from rca_mcp.analysis.window import to_micros
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.patterns import sql_literal
from rca_mcp.snapshot.rows import MetricMetadataRow

Times = NDArray[np.int64]
Values = NDArray[np.float64]

MICROS_PER_SECOND = 1_000_000

_LARGEST = 1e100
"""Some exporters write "no limit" as the largest float, of which no sum or square can be taken."""
_ID = "hash(service, metric, labels)"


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
    meaning: Meaning = UNKNOWN
    is_total: bool = False
    """Whether the values are still a counter's running total, as they were stored."""
    source: str | None = None
    """For a derived series, the metric that it was worked out from."""
    counts: Counts | None = None
    resolution: float = 0.0
    """For a count of things that come at random, or its rate, the value that a single one gives."""
    relative_noise: float = 0.0
    """The noise that the small number of requests behind each value brings, as a share of the value."""
    peers: int = 1
    """How many series the service has of this metric. The more, the likelier that one moves by chance."""
    is_detail: bool = False
    """Whether it is an internal or a part of a derived series, and so is shown only when asked for."""
    absent_until: int | None = None
    """The time of the first stored sample, if zeros were put before it."""

    @cached_property
    def title(self) -> str:
        """The metric with its labels, as PromQL would write it."""
        labels = ",".join(f"{name}={value}" for name, value in self.labels.items())
        return self.metric + (f"{{{labels}}}" if labels else "") + (" (per second)" if self.is_rate else "")

    @cached_property
    def step(self) -> int:
        """The usual time between two samples, in microseconds; a minute if there is only one."""
        gaps = np.sort(self.times[1:] - self.times[:-1])
        return max(1, int(gaps[(len(gaps) - 1) // 2])) if len(gaps) else 60 * MICROS_PER_SECOND

    def at(self, time: datetime) -> float:
        """The latest value at `time`, or the first if the series began later."""
        return float(self.values[max(0, int(self.times.searchsorted(to_micros(time), "right")) - 1)])

    def only(self, kept: NDArray[np.bool_]) -> "Series | None":
        """The series with only the `kept` samples; None if that leaves none."""
        if kept.all() and len(kept):
            return self
        return replace(self, times=self.times[kept], values=self.values[kept]) if kept.any() else None


def increases(totals: Values) -> Values:
    """A counter's growth from each sample to the next. One that fell was reset, and has counted up from zero."""
    growth = totals[1:] - totals[:-1]
    return np.where(growth < 0, totals[1:], growth)


def as_rate(stored: Series) -> Series:
    """A stored counter as its rate per second, and any other series as it is."""
    if not stored.is_rate:
        return stored
    step = stored.step / MICROS_PER_SECOND
    if not stored.is_total:
        times, events, seconds = stored.times, stored.values, np.full(len(stored.times), step)
    elif len(stored.times) > 1:
        times, events = stored.times[1:], increases(stored.values)
        seconds = (times - stored.times[:-1]) / MICROS_PER_SECOND
    else:
        return replace(stored, is_rate=False, is_total=False)
    resolution = 1 / step if (events == events.round()).all() else 0.0
    return replace(stored, times=times, values=events / seconds, is_total=False, resolution=resolution)


@dataclass(frozen=True)
class _Name:
    service: str | None
    metric: str
    labels: dict[str, str]
    kind: str | None


Meanings = dict[tuple[str, str | None], Meaning]
"""By a metric's name and its stored kind."""


@dataclass(frozen=True)
class OneService:
    """Narrows a reader to one service of a file. A metric's meaning follows from the series of all, so it is given."""

    service: str | None
    meanings: Meanings


class SeriesReader:
    """Reads a snapshot's metrics, and after the first time only the samples that are new."""

    def __init__(self, snapshot: Snapshot, only: OneService | None = None) -> None:
        self._snapshot, self._only = snapshot, only
        self._next_row = self._revision = self._described = 0
        self._stored: dict[int, Series] = {}
        """By a hash of the name, in the order of names."""
        self.meanings: Meanings = dict(only.meanings) if only else {}
        self.classifier = Classifier(())

    def read(self, undated: datetime) -> list[Series]:
        """Every series as stored, in alphabetical order. A sample with no time is put at `undated`."""
        seen, self._revision = self._revision, self._snapshot.revision("metrics")
        described, self._described = self._described, self._snapshot.revision("metric_metadata")
        if described != self._described or self._snapshot.was_edited("metrics", seen, self._next_row):
            self._next_row, self._stored, self.meanings = 0, {}, {}
        # Numbers alone cross into NumPy quickly; the names come once per series.
        samples = self._snapshot.arrays(
            f"SELECT rowid, {_ID} AS id, epoch_us(coalesce(ts, $undated)) AS ts, value FROM metrics WHERE {self._new}",
            undated=undated,
        )
        if len(samples["id"]):
            ids, times, values = _by_series(samples["id"], samples["ts"], samples["value"])
            values = values.clip(-_LARGEST, _LARGEST)
            starts = _starts(ids).tolist()
            new = {}
            for key, start, end in zip(ids[starts].tolist(), starts, [*starts[1:], len(ids)], strict=True):
                if key in self._stored:
                    self._stored[key] = _extended(self._stored[key], times[start:end], values[start:end])
                else:
                    new[key] = times[start:end], values[start:end]
            if new:
                self._add(new)
            self._next_row = int(samples["rowid"].max()) + 1
        return list(self._stored.values())

    @property
    def _new(self) -> str:
        """An SQL condition for the samples that have not been read."""
        whose = f" AND coalesce(service, '') = {sql_literal(self._only.service or '')}" if self._only else ""
        return f"rowid >= {self._next_row} AND isfinite(value){whose}"

    def _add(self, samples: dict[int, tuple[Times, Values]]) -> None:
        names = {key: name for key, name in self._read_names().items() if key in samples}
        metrics: dict[tuple[str, str | None], list[Values]] = defaultdict(list)
        for key, name in names.items():
            metrics[name.metric, name.kind].append(samples[key][1])
        rows = self._snapshot.rows(
            "SELECT metric, type, unit, help, role, bad_direction FROM metric_metadata "
            "WHERE metric IS NOT NULL ORDER BY rowid"
        )
        known = {metric for metric, _ in (*self.meanings, *metrics)}
        self.classifier = Classifier(known, (MetricMetadataRow(*row) for row in rows))
        for (metric, kind), values in metrics.items():
            if (metric, kind) not in self.meanings:
                self.meanings[metric, kind] = self.classifier.meaning(metric, behaviour_of(values), kind)
        for key, name in names.items():
            self._stored[key] = _series(name, self.meanings[name.metric, name.kind], *samples[key])
        self._stored = dict(
            sorted(self._stored.items(), key=lambda item: (item[1].service or "", item[1].title))
        )

    def _read_names(self) -> dict[int, _Name]:
        rows = self._snapshot.rows(
            f"""
            SELECT {_ID}, service, coalesce(metric, ''), labels, min(kind)
            FROM metrics WHERE {self._new} GROUP BY service, metric, labels
            """
        )
        names = {}
        for key, service, metric, labels, kind in rows:
            parsed = json.loads(labels) if labels else None
            named = {name: str(value) for name, value in parsed.items()} if isinstance(parsed, dict) else {}
            names[key] = _Name(service or None, metric, named, kind)
        return names


def _by_series(
    ids: NDArray[np.uint64], times: Times, values: Values
) -> tuple[NDArray[np.uint64], Times, Values]:
    """The samples with those of each series together, oldest first.

    A query's answer is stored so already, but for a few series that it repeats. Only those are sorted.
    """
    starts = _starts(ids)
    if 2 * len(starts) > len(ids):
        order = np.lexsort((times, ids))
        return ids[order], times[order], values[order]
    distinct, runs = np.unique(ids[starts], return_counts=True)
    goes_back = (times[1:] < times[:-1]) & (ids[1:] == ids[:-1])
    disordered = np.union1d(distinct[runs > 1], ids[1:][goes_back])
    if not len(disordered):
        return ids, times, values
    is_moved = np.isin(ids[starts], disordered).repeat(np.diff(starts, append=len(ids)))
    moved = np.flatnonzero(is_moved)
    order = np.concatenate([np.flatnonzero(~is_moved), moved[np.lexsort((times[moved], ids[moved]))]])
    return ids[order], times[order], values[order]


def _starts(ids: NDArray[np.uint64]) -> NDArray[np.intp]:
    return np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))


def behaviour_of(series: Sequence[Values]) -> Behaviour:
    """How the values of one metric's series moved."""
    earlier = np.concatenate([values[:-1] for values in series])
    later = np.concatenate([values[1:] for values in series])
    falls = later < earlier
    return Behaviour(
        steps=len(later),
        rises=int(np.count_nonzero(later > earlier)),
        falls=int(np.count_nonzero(falls)),
        resets=int(np.count_nonzero(falls & (later < earlier / 2))),
        highest=float(later.max(initial=max(values[0] for values in series))),
    )


def _series(name: _Name, meaning: Meaning, times: Times, values: Values) -> Series:
    is_counter = meaning.type == "counter"
    is_total = is_counter and name.kind != "delta"
    if "quantile" in name.labels:
        try:
            meaning = replace(meaning, quantile=float(name.labels["quantile"]))
        except ValueError:
            meaning = replace(meaning, quantile=None)
    if is_counter:
        times, values = _without_repeats(times, values)
    return Series(name.service, name.metric, name.labels, is_counter, times, values, meaning, is_total)


def _without_repeats(times: Times, values: Values) -> tuple[Times, Values]:
    """Exports that overlap hold the same sample twice."""
    is_new = times[1:] > times[:-1]
    if is_new.all():
        return times, values
    distinct = np.append(is_new, True)
    return times[distinct], values[distinct]


def _extended(series: Series, times: Times, values: Values) -> Series:
    late = times[0] < series.times[-1]
    times, values = np.concatenate([series.times, times]), np.concatenate([series.values, values])
    if late:
        order = times.argsort(kind="stable")
        times, values = times[order], values[order]
    if series.is_rate:
        times, values = _without_repeats(times, values)
    return Series(
        series.service,
        series.metric,
        series.labels,
        series.is_rate,
        times,
        values,
        series.meaning,
        series.is_total,
    )
