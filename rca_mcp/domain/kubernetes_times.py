"""Reads the times and ages that Kubernetes' API and kubectl write."""

import re
from datetime import UTC, datetime, timedelta

RECENT = timedelta(minutes=15)
"""A restart, an event or a log line that is older than this says nothing about the present."""

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "y": 365 * 86_400}
_EPOCH = datetime.fromtimestamp(0, UTC)


def seconds_in(age: str) -> int | None:
    """The seconds in an age such as `2m30s`."""
    if not re.fullmatch(r"(?:[0-9]{1,3}y|[0-9]{1,4}d|[0-9]{1,5}[mh]|[0-9]{1,10}s){1,3}", age):
        return None
    return sum(int(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(r"(\d+)(\D)", age))


def micros_in(text: str) -> int | None:
    """A time in the API's form, in microseconds since 1970. Its zero time counts as none."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    return (time - _EPOCH) // timedelta(microseconds=1) if 1970 < time.year < 9000 else None


def time_of(text: str, seen: datetime | None) -> datetime | None:
    """A time in the API's form, or an age such as `-90s` before `seen`, in UTC with no zone."""
    if text.startswith("-"):
        seconds = seconds_in(text[1:])
        return None if seconds is None or seen is None else seen - timedelta(seconds=seconds)
    ts = micros_in(text)
    return None if ts is None else _EPOCH.replace(tzinfo=None) + timedelta(microseconds=ts)
