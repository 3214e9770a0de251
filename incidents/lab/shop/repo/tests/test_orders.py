from services.orders.checkout import order_id_for, order_status, statement_descriptor
from services.orders.receipts import build_receipt, receipt_view
from services.orders.returns import is_in_window, return_fee, returned_value

from tests.samples import LINE, NOON, ORDER


def test_a_key_always_gives_the_same_order():
    assert order_id_for("cus_1", "a") == order_id_for("cus_1", "a") != order_id_for("cus_2", "a")


def test_the_descriptor_is_the_shops_name():
    assert statement_descriptor("fernhollow") == "FERNHOLLOW"


def test_a_paid_order_is_confirmed():
    assert order_status("captured", "standard") == "confirmed"


def test_a_receipt_adds_up():
    assert receipt_view(build_receipt(ORDER, [LINE]), ORDER)["total_text"] == "$44.59"


def test_a_recent_order_can_be_returned():
    assert is_in_window(ORDER, NOON)


def test_a_returned_unit_takes_its_share():
    assert returned_value(LINE, 1) == 1960


def test_americans_pay_for_the_label():
    assert return_fee(ORDER, LINE, 1960, "unwanted") == 595
