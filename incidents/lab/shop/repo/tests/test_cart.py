from services.cart.items import cart_line, cart_summary
from services.cart.quotes import taxable_lines, totals

from tests.samples import LINE, SHOPPER


def test_a_line_is_price_times_quantity():
    assert cart_line({"quantity": 3}, {"kind": "regular", "unit_price": 500})["amount"] == 1500


def test_the_summary_adds_up():
    assert cart_summary([LINE, LINE], SHOPPER)["subtotal_text"] == "$80.00"


def test_tax_is_on_the_discounted_amount():
    assert taxable_lines([LINE], [400])[0]["net"] == 3600


def test_the_total():
    assert totals([LINE], 495, 0, 44, "USD")["total"] == 4459
