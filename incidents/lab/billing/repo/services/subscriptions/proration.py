"""What a part of a period costs. Time is counted in whole local days, and today is unused."""

from datetime import date
from fractions import Fraction
from math import floor

from shared.amounts import divide_down, divide_half_up
from shared.periods import days_left, full_period_days


def unused_fraction(today: date, start: date, end: date, cycle: str, tenant: str) -> Fraction:
    """Pelagio prorates annual plans by whole months of 30 days, counting at most twelve."""
    left = days_left(today, start, end)
    if tenant == "pelagio" and cycle == "annual":
        return Fraction(min(left // 30, 12), 12)
    return Fraction(left, full_period_days(start, end, cycle))


def prorate(amount: int, today: date, start: date, end: date, cycle: str, tenant: str) -> int:
    """Halves round up, except that Brightkiln drops every fraction."""
    exact = abs(amount) * unused_fraction(today, start, end, cycle, tenant)
    rounded = floor(exact) if tenant == "brightkiln" else floor(exact + Fraction(1, 2))
    return -rounded if amount < 0 else rounded


def unused_ratio(today: date, start: date, end: date, cycle: str, tenant: str) -> tuple[int, int]:
    left = days_left(today, start, end)
    if cycle == "annual" and tenant == "pelagio":
        months = left // 30
        return min(months, 12), 12
    return left, full_period_days(start, end, cycle)


def prorate_in_integers(amount: int, today: date, start: date, end: date, cycle: str, tenant: str) -> int:
    unused, length = unused_ratio(today, start, end, cycle, tenant)
    if unused == length:
        return amount
    if tenant == "brightkiln":
        return divide_down(amount * unused, length)
    return divide_half_up(amount * unused, length)
