"""Double-entry postings. Debits are positive, credits negative, and every entry adds up to zero."""

from kit import Json
from shared.amounts import spread
from shared.documents import filled, load, require, whole
from shared.periods import CYCLE_MONTHS

CLEARING_BOOKS = {
    "card": "card_clearing",
    "corporate_card": "card_clearing",
    "prepaid_card": "card_clearing",
    "wallet": "wallet_clearing",
    "direct_debit": "bank",
}


def posting(book: str, amount: int) -> Json:
    return {"book": book, "amount": amount}


def revenue_postings(net: int, cycle: str) -> list[Json]:
    """Of a charge for several months only the first is earned now."""
    months = CYCLE_MONTHS.get(cycle, 1)
    if months == 1 or net <= 0:
        return [posting("revenue", -net)]
    earned = spread(net, months)[0]
    return [posting("revenue", -earned), posting("deferred_revenue", earned - net)]


def invoice_postings(event: Json) -> list[Json]:
    totals = event["totals"]
    net = totals["subtotal"] - totals["discount"]
    if event["inclusive"]:
        net -= totals["tax"]
    postings = [posting("receivable", totals["total"]), *revenue_postings(net, event["cycle"])]
    if totals["tax"] != 0:
        postings.append(posting("tax_payable", -totals["tax"]))
    if totals["rounding"] != 0:
        postings.append(posting("rounding", -totals["rounding"]))
    if totals["credit"] > 0:
        postings.append(posting("customer_credit", totals["credit"]))
    return postings


def payment_postings(event: Json) -> list[Json]:
    payment = event["payment"]
    fees = payment["surcharge"] + payment["late_fee"]
    postings = [
        posting(CLEARING_BOOKS[payment["method"]], payment["amount"]),
        posting("receivable", fees - payment["amount"]),
    ]
    if payment["surcharge"] > 0:
        postings.append(posting("surcharge_income", -payment["surcharge"]))
    if payment["late_fee"] > 0:
        postings.append(posting("late_fee_income", -payment["late_fee"]))
    return postings


def refund_postings(event: Json) -> list[Json]:
    refund = event["refund"]
    book = CLEARING_BOOKS[refund["method"]]
    return [posting("refunds", refund["amount"]), posting(book, -refund["amount"])]


def entry_document(kind: str, event: Json) -> Json:
    if kind == "invoice":
        return {"postings": invoice_postings(event)}
    if kind == "payment":
        return {"postings": payment_postings(event)}
    return {"postings": refund_postings(event)}


def read_postings(text: str) -> list[tuple[str, int]]:
    postings = [(filled(one, "book"), whole(one, "amount")) for one in load(text)["postings"]]
    difference = sum(amount for _, amount in postings)
    require(difference == 0, f"entry is out of balance by {difference}")
    return postings


def book_total(postings: list[tuple[str, int]], book: str) -> int:
    return sum(amount for name, amount in postings if name == book)
