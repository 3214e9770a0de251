from datetime import date

from shared.clock import add_months, format_date, stamp
from shared.money import allocate, apply_rate, divide_half_up, format_money, from_usd, round_to_charge, to_usd
from shared.paging import batches, next_page, page_of
from shared.tenants import order_number

from tests.samples import NOON


def test_halves_round_up():
    assert divide_half_up(5, 2) == 3


def test_a_rate_is_in_basis_points():
    assert apply_rate(2000, 1900) == 380


def test_dollars_convert_to_euros():
    assert from_usd(1000, "EUR") == 920


def test_euros_convert_back():
    assert to_usd(920, "EUR") == 1000


def test_an_even_allocation():
    assert allocate(90, [2, 1]) == [60, 30]


def test_dollars_are_charged_to_the_cent():
    assert round_to_charge(1999, "USD") == 1999


def test_dollars_are_shown_with_their_symbol():
    assert format_money(1905, "USD", "US") == "$19.05"


def test_stamps_are_in_utc():
    assert stamp(NOON) == "2026-03-10T16:00:00+00:00"


def test_american_dates_begin_with_the_month():
    assert format_date(date(2026, 3, 9), "US") == "03/09/2026"


def test_months_carry_into_the_next_year():
    assert add_months(date(2026, 11, 5), 3) == date(2027, 2, 5)


def test_the_second_page():
    assert page_of([1, 2, 3, 4, 5], 2, 2) == [3, 4]


def test_the_last_page_has_no_next():
    assert next_page(3, 2, 5) is None


def test_the_last_batch_is_short():
    assert batches([1, 2, 3], 2) == [[1, 2], [3]]


def test_order_numbers():
    assert order_number("fernhollow", "ord_00001234abcd") == "TW-1234ABCD"
