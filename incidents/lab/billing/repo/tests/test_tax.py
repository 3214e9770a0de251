from services.tax.rules import assess, is_exempt, legal_note, levies_by_country

from tests.parties import party


def test_new_york_sales_tax():
    assert levies_by_country("US", "NY") == [("Sales tax", 888)]


def test_german_vat():
    assert levies_by_country("DE", "") == [("VAT", 1900)]


def test_tax_comes_on_top():
    assert assess(10_000, [("VAT", 1900)], False, "DE")[0]["amount"] == 1900


def test_consumers_are_not_exempt():
    assert not is_exempt(party())


def test_consumers_get_no_note():
    assert legal_note(party()) is None
