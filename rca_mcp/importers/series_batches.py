"""Storing the series of a large export as arrays, with no row in Python for each sample."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rca_mcp.importers.times import TimeReader
from rca_mcp.snapshot import Writer
from rca_mcp.snapshot.rows import Micros
from rca_mcp.snapshot.writer import SeriesSamples

MAX_SAMPLES, MAX_SERIES = 1_000_000, 20_000
"""The size of a batch."""
MAX_KNOWN_TIMES = 1_000_000


class _KnownTimes(dict[float, Micros]):
    """Reads each epoch once. The series of one query or target share their times."""

    def __init__(self, reader: TimeReader) -> None:
        self._reader = reader

    def __missing__(self, epoch: float) -> Micros:
        if type(epoch) not in (int, float) or (ts := self._reader.read(epoch)) is None:
            raise ValueError(f"not an epoch: {epoch!r}")
        if len(self) == MAX_KNOWN_TIMES:
            self.clear()
        self[epoch] = ts
        return ts


class SeriesBatches:
    """Takes whole series, and stores them in batches. Call `flush` after the last."""

    def __init__(self, writer: Writer, times: TimeReader) -> None:
        self._writer, self._times = writer, _KnownTimes(times)
        self._waiting: list[SeriesSamples] = []
        self._samples = 0
        self._last: tuple[tuple[Any, ...], NDArray[np.int64]] = (), np.empty(0, np.int64)
        """The epochs of the series before, and their times."""

    def add(
        self, service: str | None, metric: str, labels: Mapping[str, Any], points: Sequence[Any]
    ) -> Sequence[Any]:
        """Takes the points that are an epoch and a finite number, and gives back the others."""
        try:
            epochs, numbers = zip(*points, strict=True)
            if epochs != self._last[0]:
                self._last = epochs, np.fromiter(map(self._times.__getitem__, epochs), np.int64, len(points))
            times = self._last[1]
            values = np.fromiter(map(float, numbers), np.float64, len(points))
        except (TypeError, ValueError, OverflowError):
            return points
        is_finite = np.isfinite(values)
        self._waiting.append(SeriesSamples(service, metric, labels, times[is_finite], values[is_finite]))
        self._samples += len(points)
        if self._samples >= MAX_SAMPLES or len(self._waiting) >= MAX_SERIES:
            self.flush()
        return [points[index] for index in np.flatnonzero(~is_finite).tolist()]

    def flush(self) -> None:
        """Stores the series that are waiting."""
        self._writer.write_series(self._waiting)
        self._waiting, self._samples = [], 0
