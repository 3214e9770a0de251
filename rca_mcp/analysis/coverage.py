"""How much time a table's records really cover. Exports have gaps, and a gap is not a quiet spell."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from rca_mcp.analysis.series import MICROS_PER_SECOND, Values
from rca_mcp.analysis.window import from_micros, to_micros
from rca_mcp.snapshot import Snapshot

MICROS_PER_MINUTE = 60 * MICROS_PER_SECOND
BUCKETS = 240
"""The parts into which the data's time is cut, to see when something rose."""
_SHORTEST_GAP_MICROS = 10 * MICROS_PER_MINUTE


@dataclass(frozen=True, eq=False)
class Coverage:
    """A clock that runs only while there is data: `seconds[i]` of data have passed at `times[i]`."""

    times: Values
    seconds: Values

    @property
    def total(self) -> float:
        """Seconds of data in all."""
        return float(self.seconds[-1])

    def between(self, since: datetime | None, until: datetime | None) -> float:
        """Seconds of data between two times."""
        start = np.interp(to_micros(since), self.times, self.seconds) if since else 0.0
        end = np.interp(to_micros(until), self.times, self.seconds) if until else self.total
        return max(0.0, float(end - start))

    def bucket_micros(self, until: datetime | None = None) -> int:
        """The length of one of the `BUCKETS` of the data up to `until`."""
        return max(1, int(self.between(None, until) * 1e6 / BUCKETS))

    def until(self, end: datetime) -> "Coverage":
        """The coverage as it was at `end`."""
        count = max(1, int(self.times.searchsorted(to_micros(end), "right")))
        return Coverage(self.times[:count], self.seconds[:count])

    def time_at(self, share: float) -> datetime:
        """When this share of the data had passed."""
        return from_micros(np.interp(share * self.total, self.seconds, self.times))


def measure_coverage(snapshot: Snapshot, table: str) -> Coverage | None:
    """None when no record of `table` has a time."""
    minutes = snapshot.arrays(
        f"""
        SELECT min(micros) AS first, max(micros) AS last
        FROM (SELECT epoch_us(ts) AS micros FROM {table} WHERE ts IS NOT NULL)
        GROUP BY micros // {MICROS_PER_MINUTE}
        """
    )
    if not len(minutes["first"]):
        return None
    times = np.sort(np.concatenate([minutes["first"], minutes["last"]])).astype(np.float64)
    lengths = np.diff(times)
    pauses = lengths[1::2]
    if len(pauses):
        usual = np.sort(pauses)[(len(pauses) - 1) // 2]
        lengths = np.where(lengths > max(_SHORTEST_GAP_MICROS, 20 * usual), usual, lengths)
    return Coverage(times, np.concatenate([[0.0], np.cumsum(lengths)]) / MICROS_PER_SECOND)
