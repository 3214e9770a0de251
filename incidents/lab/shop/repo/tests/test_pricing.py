from services.pricing.coupons import coupon_discounts, percent_off, refusal
from services.pricing.standing import plan_rate, volume_rate

from tests.samples import LINE, NOON, SHOPPER


def test_the_basic_plan_has_no_discount():
    assert plan_rate(LINE, SHOPPER) == 0


def test_a_few_units_get_no_volume_discount():
    assert volume_rate(3, "fernhollow") == 0


def test_a_percentage_is_spread_over_the_lines():
    assert percent_off({"value": 1000, "cap": None}, [3000, 1000], "USD") == [300, 100]


def test_an_old_coupon_is_refused():
    assert refusal({"last_day": "2025-12-31", "kind": "percent"}, SHOPPER, NOON) == "expired"


def test_no_coupon_takes_nothing_off():
    assert coupon_discounts(None, [LINE], [0], SHOPPER) == [0]
