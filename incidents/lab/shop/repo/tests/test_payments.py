from datetime import date

from services.payments.methods import instalment_amounts, invoice_due
from services.payments.processors import cardlane_charge
from services.payments.refunds import refund_sources, split_refund

from tests.samples import SHOPPER


def test_consumers_have_two_weeks_to_pay():
    assert invoice_due(date(2026, 3, 1), SHOPPER) == date(2026, 3, 15)


def test_even_instalments():
    assert instalment_amounts(900, 3, "USD") == [300, 300, 300]


def test_a_card_charge():
    body = cardlane_charge("ord_1", {"method": "card", "amount": 500, "token": "card_1"}, SHOPPER)
    assert (body["amount"], body["currency"], body["source"]) == (500, "usd", "card")


def test_a_card_is_refunded_to_the_card():
    assert refund_sources("card", 500, {}) == [{"to": "card", "most": 500}]


def test_no_more_is_refunded_than_was_paid():
    assert split_refund({"sources": [{"to": "card", "most": 500}]}, 400, 300) == [
        {"to": "card", "amount": 200}
    ]
