from services.ledger.postings import book_total, entry_document, read_postings, revenue_postings
from shared.documents import dump


def test_monthly_revenue_is_earned_at_once():
    assert revenue_postings(1000, "monthly") == [{"book": "revenue", "amount": -1000}]


def test_invoice_is_receivable():
    totals = {"subtotal": 1000, "discount": 0, "tax": 100, "rounding": 0, "credit": 0, "total": 1100}
    entry = entry_document("invoice", {"totals": totals, "inclusive": False, "cycle": "monthly"})
    assert book_total(read_postings(dump(entry)), "receivable") == 1100


def test_payment_clears_the_receivable():
    payment = {"method": "card", "amount": 1100, "surcharge": 0, "late_fee": 0}
    entry = entry_document("payment", {"payment": payment})
    assert book_total(read_postings(dump(entry)), "receivable") == -1100
