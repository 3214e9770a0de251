from datetime import date

from services.shipping.bookings import pack
from services.shipping.dates import add_working_days, order_day
from services.shipping.rates import shipping_cents, weight_cents
from services.shipping.tracking import city_line

from tests.samples import LABEL, LINE, NOON, SHOPPER


def test_a_light_parcel_costs_the_base_fee():
    assert shipping_cents("standard", [LINE], LABEL, SHOPPER, False) == 495


def test_started_kilos_count():
    assert weight_cents("standard", 3100) == 120


def test_weekends_are_skipped():
    assert add_working_days(date(2026, 3, 12), 3, "US") == date(2026, 3, 17)


def test_a_morning_order_counts_today():
    assert order_day(NOON, "standard", "US") == date(2026, 3, 10)


def test_a_small_order_is_one_parcel():
    assert pack(1600, "standard") == [1600]


def test_an_american_city_line():
    assert city_line(LABEL) == "Albany NY 12207"
