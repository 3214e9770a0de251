"""The promised day: working days for handling and transit, from the day on which the order counts."""

from datetime import date, datetime, timedelta

from kit import Context, Json
from shared.clock import local_time
from shared.shopper import Shopper

from services.shipping.rates import has_kind, is_remote

TRANSIT_DAYS = {"standard": 3, "express": 1, "locker": 2, "pickup": 0, "freight": 7}
CUSTOMS_DAYS = {"CH": 1, "CA": 1, "AU": 3, "KW": 4}
HANDLING_DAYS = {"brightkiln": 2, "mossberry": 1}
CUTOFF_HOURS = {"express": 16, "pickup": 18}
WEEKENDS = {"KW": (4, 5)}
PREORDER_DAYS = 15


def order_day(now: datetime, delivery: str, country: str) -> date:
    """An order after the cut-off, mostly 14:00 local time, counts as the next day's."""
    local = local_time(now, country)
    if local.hour >= CUTOFF_HOURS.get(delivery, 14):
        return local.date() + timedelta(days=1)
    return local.date()


def handling_days(items: list[Json], tenant: str) -> int:
    if has_kind(items, "preorder"):
        return PREORDER_DAYS
    return HANDLING_DAYS.get(tenant, 0)


def days_to_dispatch(items: list[Json], tenant: str) -> int:
    """An order ships whole, when its slowest item is ready."""
    slowest: int = max(item["lead_days"] for item in items)
    return max(slowest, handling_days(items, tenant))


def transit_days(delivery: str, address: Json) -> int:
    days = TRANSIT_DAYS[delivery]
    if delivery == "pickup":
        return days
    days += CUSTOMS_DAYS.get(address["country"], 0)
    if is_remote(address):
        days += 2
    return days


def is_working_day(day: date, country: str) -> bool:
    return day.weekday() not in WEEKENDS.get(country, (5, 6))


def add_working_days(start: date, days: int, country: str) -> date:
    day = start
    while not is_working_day(day, country):
        day += timedelta(days=1)
    while days > 0:
        day += timedelta(days=1)
        if is_working_day(day, country):
            days -= 1
    return day


def day_of_working_week(day: date, country: str) -> int:
    """0 for the first working day, which in Kuwait is Sunday."""
    if country == "KW":
        return (day.weekday() + 1) % 7
    return day.weekday()


def skip_working_days(start: date, days: int, country: str) -> date:
    position = day_of_working_week(start, country)
    week_start = start - timedelta(days=position)
    weeks, rest = divmod(min(position, 5) + days, 5)
    return week_start + timedelta(days=weeks * 7 + rest)


def arrival_date(ctx: Context, delivery: str, items: list[Json], address: Json, shopper: Shopper) -> date:
    start = order_day(ctx.now, delivery, shopper.country)
    days = days_to_dispatch(items, shopper.tenant) + transit_days(delivery, address)
    if ctx.flag("shipping_week_arithmetic"):
        return skip_working_days(start, days, shopper.country)
    return add_working_days(start, days, shopper.country)
