"""Warns of a file whose times sit whole hours, or far, away from those of the other files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rca_mcp.importers.summary import TELEMETRY_TABLES, ImportedFile

HOUR = timedelta(hours=1)
TOLERANCE = timedelta(minutes=5)
"""The exports of one incident begin and end within about this much of each other."""

_WHOLE_HOURS = [hours * HOUR for hours in range(-12, 15) if hours]
_PART_HOURS = [hours * HOUR for hours in (-3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
"""The offsets of the zones that are not a whole number of hours from UTC."""


@dataclass(frozen=True)
class _Stretch:
    """The time that some files cover together."""

    first: datetime
    last: datetime
    files: tuple[ImportedFile, ...]

    @property
    def has_zone(self) -> bool:
        return not any(file.assumed_utc for file in self.files)

    def overlap(self, other: "_Stretch", shift: timedelta = timedelta(0)) -> timedelta:
        """The time shared with `other` once `shift` is taken off. If they are apart, minus the time between."""
        return min(self.last - shift, other.last) - max(self.first - shift, other.first)


def warn_of_shifted_files(files: Sequence[ImportedFile]) -> None:
    """Compares each file's telemetry with that of the files that state their zone, or else with most files."""
    by_stem = defaultdict(list)
    for file in files:
        times = [
            time
            for one in file.tables
            if one.table in TELEMETRY_TABLES
            for time in (one.first, one.last)
            if time
        ]
        if times:
            by_stem[file.stem, file.assumed_utc].append(_Stretch(min(times), max(times), (file,)))
    # The parts of a rotated log follow one another, often by exactly an hour.
    logs = [joined for parts in by_stem.values() for joined in _joined(parts)]
    if not logs:
        return
    trusted = [log for log in logs if log.has_zone] or logs
    main = max(_joined(trusted), key=lambda one: (len(one.files), sum(file.records for file in one.files)))
    main_files = set(main.files)
    in_main = [one for one in trusted if one.files[0] in main_files]
    for log in logs:
        anchors = [one for one in in_main if one is not log]
        if anchors and (text := _describe(log, anchors)):
            for file in log.files:
                file.warn(text, "suspect", file.table)
    _warn_of_late_changes(files, max(log.last for log in logs))


def _joined(stretches: list[_Stretch]) -> list[_Stretch]:
    """The stretches in order of time, with those that touch or overlap made one."""
    joined: list[_Stretch] = []
    for one in sorted(stretches, key=lambda one: one.first):
        if joined and one.first <= joined[-1].last + TOLERANCE:
            joined[-1] = _Stretch(
                joined[-1].first, max(joined[-1].last, one.last), joined[-1].files + one.files
            )
        else:
            joined.append(one)
    return joined


def _describe(log: _Stretch, anchors: list[_Stretch]) -> str | None:
    rest = _Stretch(min(one.first for one in anchors), max(one.last for one in anchors), ())
    is_apart = log.overlap(rest) < -TOLERANCE
    if is_apart:
        shift = _likeliest_shift(log, rest)
    elif log.has_zone or any(abs(log.last - one.last) <= TOLERANCE for one in anchors):
        return None
    else:
        shift = _exact_shift(log, anchors, rest) if any(one.has_zone for one in anchors) else None
    others = f"the other files ({rest.first:%Y-%m-%d %H:%M} to {rest.last:%Y-%m-%d %H:%M} UTC)"
    side = "after" if log.last > rest.last else "before"
    if shift is None:
        far = f"its times lie {_length(-log.overlap(rest))} {side} those of {others}; check its dates and its zone"
        return far if is_apart else None
    hours, minutes = divmod(abs(shift) // timedelta(minutes=1), 60)
    zone = f"{'+' if shift > timedelta(0) else '-'}{hours:02}:{minutes:02}"
    fix = "check its clock, and the zone that it was read in"
    if not log.has_zone:
        fix = f"they have no zone, so if they are local times, import again with --time-zone {zone}"
    side = "after" if shift > timedelta(0) else "before"
    sits = f"its times sit about {_length(abs(shift))} {side} those of {others}"
    return f"{sits}, so the order of events may be wrong; {fix}"


def _likeliest_shift(log: _Stretch, rest: _Stretch) -> timedelta | None:
    """The zone's offset that puts most of `log` inside `rest`, and of those, its end closest to the end of `rest`."""
    shorter = min(log.last - log.first, rest.last - rest.first)
    for offsets in (_WHOLE_HOURS, _PART_HOURS):
        if fitting := [shift for shift in offsets if log.overlap(rest, shift) >= 0.8 * shorter - TOLERANCE]:
            return min(fitting, key=lambda shift: abs(log.last - shift - rest.last))
    return None


def _exact_shift(log: _Stretch, anchors: list[_Stretch], rest: _Stretch) -> timedelta | None:
    """For a log that overlaps the others: the offset by which both its ends are off, or its end is past all theirs."""
    for shift in _WHOLE_HOURS + _PART_HOURS:
        if shift > timedelta(0) and abs(log.last - shift - rest.last) <= TOLERANCE:
            return shift
        for one in anchors:
            if max(abs(log.first - shift - one.first), abs(log.last - shift - one.last)) <= TOLERANCE:
                return shift
    return None


def _warn_of_late_changes(files: Sequence[ImportedFile], end: datetime) -> None:
    """A deploy or an alert may be long before the telemetry, but one in local time may land after it."""
    for file in (file for file in files if file.assumed_utc):
        for stored in file.tables:
            if stored.table not in TELEMETRY_TABLES and stored.last and stored.last > end + 3 * TOLERANCE:
                file.warn(
                    f"its {stored.table} go on for {_length(stored.last - end)} after the telemetry ends, and their "
                    "times have no zone; if they are local times, import again with --time-zone",
                    "suspect",
                    stored.table,
                )


def _length(time: timedelta) -> str:
    if time >= timedelta(days=2):
        return f"{time.days:,} days"
    hours, minutes = divmod(time // timedelta(minutes=1), 60)
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
