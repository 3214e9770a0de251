"""Stretches of time. All times are UTC, with no zone attached."""

from dataclasses import dataclass
from datetime import datetime, timedelta

EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(time: datetime) -> int:
    """Microseconds since the epoch."""
    return (time - EPOCH) // _MICROSECOND


def from_micros(micros: float) -> datetime:
    """The inverse of `to_micros`."""
    return EPOCH + timedelta(microseconds=int(micros))


@dataclass(frozen=True)
class Window:
    """From `since` to `until`, both included. A missing end is open."""

    since: datetime | None = None
    until: datetime | None = None

    @property
    def sql(self) -> str:
        """A condition on `ts`. Records with no time are only in the window that has no ends."""
        ends = [("ts >= $since", self.since), ("ts <= $until", self.until)]
        return " AND ".join(condition for condition, end in ends if end) or "true"

    @property
    def parameters(self) -> dict[str, datetime]:
        """The values that `sql` binds."""
        return {name: end for name, end in (("since", self.since), ("until", self.until)) if end}
