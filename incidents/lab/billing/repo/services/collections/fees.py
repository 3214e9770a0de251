"""What is added to an invoice when it is paid, and when the money arrives."""

from datetime import date

from kit import HttpError, Json
from shared.amounts import divide_up, share, to_step
from shared.contracts import terms_of
from shared.party import Party
from shared.periods import add_business_days, notice_days

METHODS = ("card", "corporate_card", "prepaid_card", "wallet", "direct_debit", "bank_transfer")
SURCHARGES = {
    "corporate_card": 250,
    "wallet": 100,
}
NO_SURCHARGE_COUNTRIES = ("DE", "GB", "CH")
LATE_MONTHS_CHARGED = 3
REMINDER_DAYS = (1, 3, 7)


def checked_method(method: str) -> str:
    if method not in METHODS:
        raise HttpError(422, "unknown_payment_method")
    return method


def chargeable(amount: int, currency: str) -> int:
    """Card networks carry two decimals at most, so dinars go in tens of fils."""
    if currency == "BHD":
        return to_step(amount, 10)
    return amount


def surcharge(amount: int, method: str, party: Party) -> int:
    if party["country"] in NO_SURCHARGE_COUNTRIES:
        return 0
    fee = share(amount, SURCHARGES.get(method, 0))
    return chargeable(fee, party["currency"])


def late_fee(amount: int, days_overdue: int, party: Party) -> int:
    """The tenant's rate for each started month of 30 days. Non-profits are spared."""
    if party["segment"] == "nonprofit":
        return 0
    months = min(divide_up(days_overdue, 30), LATE_MONTHS_CHARGED)
    fee = share(amount, terms_of(party["tenant"]).late_fee * months)
    return chargeable(fee, party["currency"])


def clearing_days(method: str, country: str) -> int:
    if method == "direct_debit":
        return notice_days(country)
    return 1 if method == "bank_transfer" else 0


def value_date(today: date, method: str, country: str) -> date:
    """When the money is expected to leave the customer's account."""
    return add_business_days(today, clearing_days(method, country), country)


def as_digits(text: str) -> int:
    return int("".join(str(int(character, 36)) for character in text))


def creditor_reference(invoice_number: str) -> str:
    """An ISO 11649 reference, which the customer quotes with a transfer."""
    body = invoice_number.replace("-", "").upper()
    check = 98 - as_digits(body + "RF00") % 97
    return f"RF{str(check).zfill(2)}{body}"


def next_reminder(reminders_sent: int, now: int) -> int | None:
    """None once they have all gone out."""
    if reminders_sent >= len(REMINDER_DAYS):
        return None
    return now + REMINDER_DAYS[reminders_sent] * 86_400


def refundable(payment: Json, refunded: int) -> int:
    """Surcharges and late fees are not given back."""
    principal = payment["amount"] - payment["surcharge"] - payment["late_fee"]
    return int(principal - refunded)
