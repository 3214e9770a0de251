from datetime import date

from services.collections.fees import late_fee, next_reminder, refundable, surcharge, value_date
from services.collections.receipts import paid_with

from tests.parties import party


def test_cards_have_no_surcharge():
    assert surcharge(10_000, "card", party()) == 0


def test_no_late_fee_on_time():
    assert late_fee(10_000, 0, party()) == 0


def test_cards_are_charged_today():
    assert value_date(date(2026, 3, 3), "card", "US") == date(2026, 3, 3)


def test_first_reminder_is_a_day_later():
    assert next_reminder(0, 0) == 86_400


def test_refunds_reduce_what_is_left():
    assert refundable({"amount": 1000, "surcharge": 0, "late_fee": 0}, 300) == 700


def test_receipt_names_the_card():
    assert paid_with("card", "tok_card4242") == "Card ending 4242"
