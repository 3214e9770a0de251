"""Times are stored in UTC. Dates that a customer sees are in the customer's own time zone."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

COUNTRY_ZONES = {
    "US": "America/New_York",
    "CA": "America/Toronto",
    "GB": "Europe/London",
    "DE": "Europe/Berlin",
    "CH": "Europe/Zurich",
    "JP": "Asia/Tokyo",
    "AU": "Australia/Sydney",
    "KW": "Asia/Kuwait",
}
DATE_FORMATS = {"US": "%m/%d/%Y", "CA": "%Y-%m-%d", "DE": "%d.%m.%Y", "CH": "%d.%m.%Y", "JP": "%Y/%m/%d"}


def stamp(moment: datetime) -> str:
    """The form in which every table holds a time."""
    return moment.astimezone(UTC).isoformat(timespec="seconds")


def hours_ago(now: datetime, hours: int) -> str:
    return stamp(now - timedelta(hours=hours))


def local_time(moment: datetime, country: str) -> datetime:
    zone = ZoneInfo(COUNTRY_ZONES[country])
    return moment.astimezone(zone)


def local_date(stored: str, country: str) -> date:
    moment = datetime.fromisoformat(stored)
    return local_time(moment, country).date()


def format_date(day: date, country: str) -> str:
    pattern = DATE_FORMATS.get(country, "%d/%m/%Y")
    return day.strftime(pattern)


def add_months(day: date, months: int) -> date:
    """The same day of a later month, but the 28th at the latest, which every month has."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, 28))
