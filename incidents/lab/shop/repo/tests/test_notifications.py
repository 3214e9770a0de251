from services.notifications.messages import payment_sentence, subject_line

from tests.samples import ORDER


def test_the_subject_names_the_order():
    assert subject_line("placed", ORDER) == "Your order: TW-1234ABCD"


def test_a_card_payment_is_confirmed():
    assert payment_sentence({**ORDER, "payment": {"method": "card"}}) == "You paid $44.59."
