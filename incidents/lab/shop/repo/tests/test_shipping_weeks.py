from datetime import date

from services.shipping.dates import add_working_days, skip_working_days


def test_both_ways_agree_over_a_weekend():
    start = date(2026, 3, 12)
    assert skip_working_days(start, 3, "US") == add_working_days(start, 3, "US")
