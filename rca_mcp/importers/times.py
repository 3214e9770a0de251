"""Times as logs, APIs and spreadsheets write them, read into UTC."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Literal
from zoneinfo import ZoneInfo

from rca_mcp.errors import InputError
from rca_mcp.snapshot.rows import Micros

DateOrder = Literal["dmy", "mdy"]

# An epoch's unit shows in its size. Each of these ranges runs from 1973 to 2286.
EPOCH_MIN_SECONDS = 10**8
EPOCH_MAX_SECONDS = 10**10
EPOCH_UNITS_PER_SECOND = (1, 10**3, 10**6, 10**9)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# fmt: off
# Java and .NET write months in the machine's language: here German, French, Spanish, Italian, Portuguese or Dutch.
_MONTH_NUMBERS = {
    "janv": 1, "ene": 1, "gen": 1, "févr": 2, "fev": 2, "märz": 3, "mär": 3, "mars": 3, "mrt": 3, "avr": 4, "abr": 4,
    "mai": 5, "mag": 5, "mei": 5, "juni": 6, "juin": 6, "giu": 6, "juli": 7, "juil": 7, "lug": 7, "août": 8, "ago": 8,
    "okt": 10, "ott": 10, "dez": 12, "déc": 12, "dic": 12,
} | {name: number for number, name in enumerate(MONTHS, 1)}
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1,
    "MEZ": 1, "MESZ": 2, "SAST": 2, "IDT": 3, "PKT": 5, "WIB": 7, "ICT": 7, "AWST": 8, "PHT": 8, "ACST": 9.5,
    "ACDT": 10.5, "AKST": -9, "AKDT": -8, "HST": -10,
}
# fmt: on
_AMBIGUOUS_ZONES = ("CST", "IST")
_ZONE_AREA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)(?:/[A-Za-z_]+){1,2}"
MAX_DISORDER = 120 * 10**6
"""Microseconds by which a line may be out of order without meaning that the clock was put back."""

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? +)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NUMERIC_DATE = r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<sec>\d\d)(?:[.,:](?P<fraction>\d{1,12}))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\b\.?)?"
)
_ZONE = (
    r"(?: ?(?:UTC|GMT)?(?P<offset>[-+](?:[01]\d:?[0-5]\d|(?<! .)[01]?\d|[01]\d(?=$| \[|[,:]| [A-Z]+:  )))(?![\d.])"
    rf"(?: (?-i:UTC|[A-Z]{{1,3}}[SDEM]T)\b|\[{_ZONE_AREA}\]| \((?:[A-Z]{{3,4}}|[A-Z ]+ Time)\))?"
    rf"|(?: (?!Z))?(?P<zone>(?-i:{'|'.join([*_ZONE_HOURS, *_AMBIGUOUS_ZONES, _ZONE_AREA])}|z|utc))\b)?"
)
_TIME_OF_DAY = rf"(?:(?:[T_-]|::?|,? +(?:[@-] |at )?){_CLOCK}{_ZONE})?"
_SPELLINGS = tuple(
    re.compile(rf"{spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{_WEEKDAY}(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME_OF_DAY}",
        rf"{_WEEKDAY}{_MONTH}[ -]+{_DAY}(?:(?:,? |-)(?P<year>\d{{4}}))?{_TIME_OF_DAY}"
        r"(?(year)|(?: (?P<late_year>(?:19|20)\d\d)\b)?)",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?(?P<year>\d{{4}}|\d\d(?!:\d\d:\d\d\b(?!:)))"
        + _TIME_OF_DAY,
        rf"{_WEEKDAY}{_NUMERIC_DATE}{_TIME_OF_DAY}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}{_TIME_OF_DAY}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:[T _-]?(?P<hour>\d\d):?(?P<minute>\d\d):?"
        rf"(?P<sec>\d\d)(?:[.,](?P<fraction>\d{{1,9}}))?{_ZONE})?",
        # MySQL before 5.7, and Redis before 5.
        rf"(?P<year>[0-3]\d)(?P<month>[01]\d)(?P<day>[0-3]\d) +(?=\d\d?:\d\d:){_CLOCK}{_ZONE}",
        rf"(?P<year>){_DAY} {_MONTH} {_CLOCK}{_ZONE}",
    )
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d(?::?\d\d)?)?", re.ASCII)
# The commonest spelling, where nothing that follows it can be a zone or a half of the day.
_ISO_IN_LINE = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
    r"(?:Z\b|(?=$|[\]|\t]| (?:[ \[|]|- |INFO|DEBUG|WARN|ERROR)))",
    re.ASCII,
)
MAY_BE_A_TIME = re.compile(
    rf"\d{{6}}|\d{{1,4}}[-/. A-Za-z](?!\d+\.\d+\.\d+[ ,])|{_WEEKDAY}(?:{_MONTH}|(?<= )\d)", re.IGNORECASE
)
_NUMBER = re.compile(r"\d{1,20}(?:[.,]\d{1,20})?(?:[eE]\+?\d\d?)?", re.ASCII)
_DATE_IN_TEXT = re.compile(rf"(?<![\d./-]){_NUMERIC_DATE}(?![\d./-])")
_DOTNET_DATE = re.compile(r"/Date\((\d{12,13})(?:[-+]\d{4})?\)/")
_GO_MONOTONIC = re.compile(r" m=[-+][\d.]+$")


def micros_of(moment: datetime) -> Micros:
    """`moment` is in UTC unless it has a zone."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def checked(ts: Micros) -> Micros:
    """`ts`, or a `ValueError` if no telemetry could have that time."""
    if not 0 <= ts < EPOCH_MAX_SECONDS * 10**6:
        raise ValueError(f"not a time: {ts}")
    return ts


def date_order_in(texts: Iterable[str]) -> DateOrder | None:
    """Whether day or month comes first, from the first date that can be read only one way, such as 23/06/2026."""
    for text in texts:
        for date in _DATE_IN_TEXT.finditer(text):
            first, second = int(date["first"]), int(date["second"])
            if 0 < min(first, second) <= 12 < max(first, second) <= 31:
                return "dmy" if first > 12 else "mdy"
    return None


class TimeReader:
    """Reads the times of one file, and remembers what it had to assume about them."""

    def __init__(
        self,
        zone: tzinfo | None = None,
        year: int | None = None,
        date_order: Callable[[], DateOrder | None] = lambda: None,
        written: datetime | None = None,
    ) -> None:
        """`date_order` is asked once, if a date needs it. A time with no year is put before `written`."""
        self.zone = zone
        self.year = year
        self.assumed_year: int | None = None
        self.assumed_utc = False
        self.was_exact = False
        """Whether the last time read had its own zone and a date that can be read only one way."""
        self._find_date_order = date_order
        self._date_order: DateOrder | None = None
        self._written = written or datetime.now(UTC)
        self._last_month = 0
        self._first_local: Micros | None = None
        self._last_local = 0
        self._last: tuple[str, Micros | None, bool] = "", None, False

    def read(self, value: object) -> Micros | None:
        """The time that all of `value` spells, or None. An ambiguous one is an `InputError`."""
        if isinstance(value, datetime):
            return self._in_utc(value)
        text = str(value).strip()
        # Lines of a busy log often share their time.
        if text != self._last[0]:
            self._last = text, self._read(text), self.was_exact
        _, ts, self.was_exact = self._last
        return ts

    def _read(self, text: str) -> Micros | None:
        if _ISO.fullmatch(text):
            try:
                return self._in_utc(datetime.fromisoformat(text))
            except ValueError:
                pass
        if _NUMBER.fullmatch(text) and (ts := _from_epoch(Decimal(text.replace(",", ".")))):
            self.was_exact = True
            return ts
        if dotnet := _DOTNET_DATE.fullmatch(text):
            return self.read(dotnet[1])
        text = unicodedata.normalize("NFKC", text[:100])
        text = _GO_MONOTONIC.sub("", " ".join(text.split())).lstrip("'")
        for spelling in _SPELLINGS:
            if found := spelling.fullmatch(text):
                return self._from_parts(found)
        return None

    def read_at(self, line: str, start: int = 0) -> tuple[Micros, int] | None:
        """The date and time of day that begin at `start`, and where they end."""
        if found := _ISO_IN_LINE.match(line, start):
            ts = self._read(found[0])
            return None if ts is None else (ts, found.end())
        if not MAY_BE_A_TIME.match(line, start):
            return None
        for spelling in _SPELLINGS:
            if (found := spelling.match(line, start)) and found["hour"]:
                ts = self._from_parts(found)
                return None if ts is None else (ts, found.end())
        return None

    def written_in(self, year: int, month: int) -> None:
        """Sets the month in which the file ends, from its header. Times with no year are put before that."""
        if 1900 < year < 2300 and 1 <= month <= 12:
            self._written = datetime(year, month, 28, tzinfo=UTC) + timedelta(days=3)

    def _from_parts(self, found: re.Match[str]) -> Micros | None:
        parts = found.groupdict()
        hour = int(parts["hour"] or 0)
        if half := parts.get("half"):
            hour = hour % 12 + (12 if half in "pP" else 0)
        fraction = int((parts["fraction"] or "").ljust(6, "0")[:6])
        # A leap second stays in its minute.
        second = 59 if parts["sec"] == "60" else int(parts["sec"] or 0)
        try:
            month, day = self._month_and_day(found)
            year = self._year(parts["year"] or parts.get("late_year"), month, day)
            zone = self._zone(parts["offset"], parts["zone"])
            moment = datetime(year, month, day, hour, int(parts["minute"] or 0), second, fraction, zone)
        except (ValueError, KeyError, OSError):
            return None
        ts = self._in_utc(moment)
        self.was_exact &= (
            bool(parts["year"] or parts.get("late_year"))
            and ("month" in parts or day > 12 or day == month)
            and parts["zone"] not in _AMBIGUOUS_ZONES
        )
        return ts

    def _month_and_day(self, found: re.Match[str]) -> tuple[int, int]:
        if "month" in found.re.groupindex:
            month = found["month"]
            return int(month) if month.isdigit() else _MONTH_NUMBERS[month.casefold()], int(found["day"])
        first, second = int(found["first"]), int(found["second"])
        if first == second or max(first, second) > 12 or not min(first, second):
            return min(first, second), max(first, second)
        self._date_order = self._date_order or self._find_date_order()
        if self._date_order is None and found["mark"] != ".":
            raise InputError(
                f"the date in {found[0]!r} is ambiguous: it may have the day or the month first; "
                "import it with --date-order dmy or --date-order mdy"
            )
        return (first, second) if self._date_order == "mdy" else (second, first)

    def _year(self, written: str | None, month: int, day: int) -> int:
        if written:
            return int(written) if len(written) == 4 else 1969 + (int(written) - 69) % 100
        if self.year is None:
            latest = self._written + timedelta(days=1)
            self.year = self.assumed_year = latest.year - ((month, day) > (latest.month, latest.day))
        self.year += {(12, 1): 1, (1, 12): -1}.get((self._last_month, month), 0)
        self._last_month = month
        return self.year

    def _zone(self, offset: str | None, name: str | None) -> tzinfo | None:
        if offset:
            return zone_of_offset(offset)
        if name in _AMBIGUOUS_ZONES:
            if self.zone is None:
                raise InputError(f"the time zone {name} is ambiguous; import it with --time-zone AREA/CITY")
            return self.zone
        if name and "/" in name:
            return ZoneInfo(name)
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()])) if name else None

    def _in_utc(self, moment: datetime) -> Micros | None:
        # Go and .NET write year 1 for "never", and databases year 9999.
        if not 1900 < moment.year < 2300:
            return None
        self.was_exact = moment.tzinfo is not None
        if self.was_exact:
            return (moment - _EPOCH) // _MICROSECOND
        self.assumed_utc = self.zone is None
        as_if_utc = (moment - _NAIVE_EPOCH) // _MICROSECOND
        if self.zone is None or self.zone is UTC:
            return as_if_utc
        offset, after_change = self.zone.utcoffset(moment), self.zone.utcoffset(moment.replace(fold=1))
        assert offset is not None and after_change is not None
        ts = as_if_utc - offset // _MICROSECOND
        if after_change < offset:
            ts = self._in_repeated_hour(ts, as_if_utc - after_change // _MICROSECOND)
        self._first_local, self._last_local = self._first_local or ts, ts
        return ts

    def _in_repeated_hour(self, earlier: Micros, later: Micros) -> Micros:
        """When summer time ends, a local time happens twice. Gives the one that keeps the file in order."""
        last = self._last_local
        if self._first_local is None:
            return earlier
        is_past_the_hour = last > later + (later - earlier)
        if last < self._first_local or (last == self._first_local and last > later):
            # The newest line comes first.
            return later if later <= last + MAX_DISORDER else earlier
        # A time from well before the last one starts another pod's lines, or another series.
        return earlier if earlier >= last - MAX_DISORDER or is_past_the_hour else later


def zone_of_offset(offset: str) -> tzinfo:
    """The zone of `+02:00`, `-0530` or `+2`."""
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
    distance = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-distance if offset[0] == "-" else distance)


def _from_epoch(number: Decimal) -> Micros | None:
    for per_second in EPOCH_UNITS_PER_SECOND:
        if EPOCH_MIN_SECONDS * per_second <= number < EPOCH_MAX_SECONDS * per_second:
            return int(number * 10**6 / per_second)
    return None
