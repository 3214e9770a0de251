"""An open invoice, as it is to be paid by one method."""

from datetime import date

from kit import Json
from shared.contracts import terms_of
from shared.party import Party
from shared.periods import add_business_days, notice_days

STATEMENT_NAMES = {
    "marrowlabs": "MARROW LABORATORIES",
}
FEE_FREE_METHODS = {
    "DE": ("corporate_card", "wallet"),
    "GB": ("corporate_card", "wallet"),
    "CH": ("corporate_card", "wallet"),
}


def bank_descriptor(tenant: str) -> str:
    """What the customer's bank statement shows."""
    if tenant in STATEMENT_NAMES:
        return STATEMENT_NAMES[tenant]
    return terms_of(tenant).trading_name.upper()


def billed_in(invoice: Json, party: Party) -> str:
    """Imported invoices are all in their account's currency."""
    currency: str = invoice["currency"]
    return party["currency"] if invoice["facts"] is None else currency


def fee_base(total: int, method: str, country: str) -> int:
    """The part of the invoice on which the cost of a payment may be passed on."""
    if method in FEE_FREE_METHODS.get(country, ()):
        return 0
    return total


def earliest_collection(today: date, method: str, country: str) -> date:
    if method == "direct_debit":
        return add_business_days(today, notice_days(country), country)
    return today


def expense_data(invoice: Json, method: str) -> Json | None:
    """Companies reconcile their card statements by it."""
    if method == "corporate_card":
        return {"order": invoice["number"], "tax": invoice["tax"]}
    return None


def payable_view(invoice: Json, method: str, today: date, party: Party) -> Json:
    return {
        **{field: invoice[field] for field in ("id", "number", "total", "tax")},
        "currency": billed_in(invoice, party),
        "descriptor": bank_descriptor(party["tenant"]),
        "fee_base": fee_base(invoice["total"], method, party["country"]),
        "not_before": earliest_collection(today, method, party["country"]).isoformat(),
        "expense_data": expense_data(invoice, method),
    }
