from datetime import date

from shared.amounts import display, divide_half_up, from_decimal, share, spread, to_decimal
from shared.cursors import in_batches, split_page
from shared.keys import derived_id
from shared.periods import add_months, days_left, next_business_day, period_end


def test_halves_round_up():
    assert divide_half_up(5, 2) == 3


def test_share_is_in_basis_points():
    assert share(20_000, 1500) == 3000


def test_spread_loses_nothing():
    assert sum(spread(100, 3)) == 100


def test_dollars_have_two_decimals():
    assert to_decimal(1250, "USD") == "12.50"


def test_decimal_text_is_read():
    assert from_decimal("12.50", "USD") == 1250


def test_display_groups_thousands():
    assert display(123_456, "USD", "US") == "$1,234.56"


def test_display_groups_lakhs():
    assert display(12_345_600, "INR", "IN") == "₹1,23,456.00"


def test_months_cross_the_year():
    assert add_months(date(2025, 12, 10), 1) == date(2026, 1, 10)


def test_monthly_period_ends_on_its_anniversary():
    assert period_end(date(2026, 3, 10), "monthly") == date(2026, 4, 10)


def test_today_is_unused():
    assert days_left(date(2026, 3, 30), date(2026, 3, 1), date(2026, 4, 1)) == 2


def test_saturday_moves_to_monday():
    assert next_business_day(date(2026, 3, 7), "US") == date(2026, 3, 9)


def test_short_list_has_no_cursor():
    assert split_page([{"id": "a"}], 10) == ([{"id": "a"}], None)


def test_batches_keep_their_order():
    assert in_batches([1, 2, 3], 2) == [[1, 2], [3]]


def test_ids_differ_between_accounts():
    assert derived_id("inv", "acct_1", "k") != derived_id("inv", "acct_2", "k")
