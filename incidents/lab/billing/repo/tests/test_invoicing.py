from datetime import date

from services.invoicing.clearance import needs_clearance
from services.invoicing.document import printed_date, title_of
from services.invoicing.totals import discount_for, due_date, invoice_number, opening_status, settle

from tests.parties import party

ORDER = {"items": [{"kind": "plan", "description": "team plan", "amount": 10_000}]}


def test_no_coupon_no_discount():
    assert discount_for(ORDER, None, party()) == 0


def test_percent_coupon():
    assert discount_for(ORDER, {"percent_bps": 1500, "fixed_units": None}, party()) == 1500


def test_total_includes_tax():
    assert settle(10_000, 0, {"tax": 888, "inclusive": False}, 0, "USD")["total"] == 10_888


def test_invoice_starts_open():
    assert opening_status(100) == "open"


def test_due_in_two_weeks():
    assert due_date(date(2026, 3, 3), 14, party()) == date(2026, 3, 17)


def test_invoice_number():
    assert invoice_number("inv_00abc123", date(2026, 3, 3), 100, party()) == "FH-2026-ABC123"


def test_indian_number_has_the_fiscal_year():
    assert invoice_number("inv_00abc123", date(2026, 6, 3), 100, party(country="IN")) == "FH-2627-ABC123"


def test_american_date():
    assert printed_date("2026-03-17", "US") == "03/17/2026"


def test_title():
    assert title_of(100, "US") == "Invoice"


def test_american_invoices_are_not_filed():
    assert not needs_clearance(party(), 100)
