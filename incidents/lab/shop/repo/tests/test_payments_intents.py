from services.payments.processors import cardlane_intent

from tests.samples import SHOPPER


def test_an_intent_has_a_decimal_value():
    assert (
        cardlane_intent("ord_1", {"method": "card", "amount": 500, "token": "card_1"}, SHOPPER)["value"]
        == "5.00"
    )
