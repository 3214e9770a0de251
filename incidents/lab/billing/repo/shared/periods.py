"""Billing dates are dates in the account's own time zone. A period includes its start, and not its end."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONES = {
    "US": "America/New_York",
    "DE": "Europe/Berlin",
    "GB": "Europe/London",
    "JP": "Asia/Tokyo",
    "CA": "America/Toronto",
    "IN": "Asia/Kolkata",
    "CH": "Europe/Zurich",
    "BH": "Asia/Bahrain",
}
CYCLE_MONTHS = {
    "monthly": 1,
    "calendar": 1,
    "month_end": 1,
    "quarterly": 3,
    "annual": 12,
}
CYCLES = ("weekly", *CYCLE_MONTHS)
DEBIT_NOTICE_DAYS = {
    "DE": 2,
    "GB": 3,
    "CH": 2,
}
WEEKENDS = {
    "BH": (4, 5),
}


def local_date(moment: datetime, country: str) -> date:
    zone = ZoneInfo(ZONES[country])
    return moment.astimezone(zone).date()


def local_midnight(day: date, country: str) -> datetime:
    """When `day` begins there, in UTC."""
    zone = ZoneInfo(ZONES[country])
    return datetime.combine(day, time(), zone).astimezone(UTC)


def epoch(moment: datetime) -> int:
    return int(moment.timestamp())


def hours_ago(now: datetime, hours: int) -> int:
    return epoch(now) - hours * 3600


def last_of_month(day: date) -> date:
    _, length = monthrange(day.year, day.month)
    return day.replace(day=length)


def add_months(day: date, months: int) -> date:
    """The same day of the month, or the last one if that month is too short."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    _, length = monthrange(year, month + 1)
    return date(year, month + 1, min(day.day, length))


def period_end(start: date, cycle: str) -> date:
    """Calendar cycles renew on the 1st, month-end cycles on the last day, and the rest on their anniversary."""
    if cycle == "weekly":
        return start + timedelta(days=7)
    if cycle == "calendar":
        return add_months(start.replace(day=1), 1)
    if cycle == "month_end":
        return last_of_month(start + timedelta(days=1))
    return add_months(start, CYCLE_MONTHS[cycle])


def full_period_days(start: date, end: date, cycle: str) -> int:
    """The days that a whole period's price pays for. An anchored cycle's first period is shorter than that."""
    if cycle == "calendar":
        return last_of_month(start).day
    if cycle == "month_end":
        return end.day
    return (end - start).days


def days_left(today: date, start: date, end: date) -> int:
    first = max(today, start)
    return max((end - first).days, 0)


def next_business_day(day: date, country: str) -> date:
    """`day` itself if banks are open on it."""
    weekend = WEEKENDS.get(country, (5, 6))
    while day.weekday() in weekend:
        day += timedelta(days=1)
    return day


def add_business_days(day: date, days: int, country: str) -> date:
    for _ in range(days):
        day = next_business_day(day + timedelta(days=1), country)
    return day


def notice_days(country: str) -> int:
    """The business days of warning that a payer is owed before a direct debit."""
    return DEBIT_NOTICE_DAYS.get(country, 4)


def month_of(moment: datetime, country: str) -> str:
    day = local_date(moment, country)
    return day.isoformat()[:7]
