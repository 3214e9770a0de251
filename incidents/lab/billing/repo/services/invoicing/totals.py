"""From items to a total: the discount comes first, then tax, then cash rounding, then the account's credit."""

from datetime import date, timedelta

from kit import Json
from shared.amounts import minor_per_major, share, to_step
from shared.contracts import terms_of
from shared.party import Party
from shared.periods import last_of_month, next_business_day

NONPROFIT_DISCOUNT = 3000
CASH_STEPS = {
    "CHF": 5,
    "INR": 100,
    "BHD": 10,
}
FIXED_COUPON_FACTORS = {
    "JPY": 150,
    "INR": 50,
}
DESCRIPTOR_LENGTH = 22


def coupon_code(code: str | None) -> str | None:
    if not code:
        return None
    return code.strip().upper()


def discountable(items: list[Json]) -> int:
    """Set-up fees and credits take no discount."""
    amounts = [item["amount"] for item in items if item["kind"] != "setup"]
    return max(int(sum(amounts)), 0)


def fixed_coupon_value(units: int, currency: str) -> int:
    """A fixed coupon is worth its face value in major units, scaled up where those are small."""
    scaled = units * FIXED_COUPON_FACTORS.get(currency, 1)
    return scaled * minor_per_major(currency)


def coupon_discount(coupon: Json, base: int, currency: str) -> int:
    if coupon["percent_bps"] is not None:
        return share(base, coupon["percent_bps"])
    return min(fixed_coupon_value(coupon["fixed_units"], currency), base)


def discount_for(items: list[Json], coupon: Json | None, party: Party) -> int:
    """Discounts don't add up: the customer gets the larger one."""
    base = discountable(items)
    standing = share(base, NONPROFIT_DISCOUNT) if party["segment"] == "nonprofit" else 0
    if coupon is None:
        return standing
    return max(standing, coupon_discount(coupon, base, party["currency"]))


def gross_amount(net: int, assessment: Json) -> int:
    if assessment["inclusive"]:
        return net
    return net + int(assessment["tax"])


def cash_rounding(gross: int, currency: str) -> int:
    step = CASH_STEPS.get(currency, 1)
    return to_step(gross, step) - gross


def credit_to_apply(payable: int, available: int) -> int:
    if payable <= 0:
        return 0
    return min(payable, available)


def settle(subtotal: int, discount: int, assessment: Json, available: int, currency: str) -> Json:
    gross = gross_amount(subtotal - discount, assessment)
    rounding = cash_rounding(gross, currency)
    credit = credit_to_apply(gross + rounding, available)
    return {
        "currency": currency,
        "subtotal": subtotal,
        "discount": discount,
        "tax": assessment["tax"],
        "rounding": rounding,
        "credit": credit,
        "total": gross + rounding - credit,
    }


def opening_status(total: int) -> str:
    if total < 0:
        return "credited"
    return "open" if total > 0 else "paid"


def due_date(issued: date, party: Party) -> date:
    """Consumers get at most 14 days. Nothing falls due while banks are shut."""
    days = terms_of(party["tenant"]).net_days
    if party["tax_status"] == "consumer":
        days = min(days, 14)
    due = issued + timedelta(days=days)
    if party["country"] == "JP" and party["tax_status"] == "business":
        # Japanese companies pay at the end of the month.
        due = last_of_month(due)
    return next_business_day(due, party["country"])


def fiscal_year(issued: date, country: str) -> str:
    if country == "IN":
        # It runs from April to March.
        first = issued.year if issued.month >= 4 else issued.year - 1
        return f"{first % 100}{(first + 1) % 100}"
    return str(issued.year)


def invoice_number(invoice_id: str, issued: date, total: int, party: Party) -> str:
    prefix = terms_of(party["tenant"]).invoice_prefix
    if total < 0:
        prefix += "C"
    return f"{prefix}-{fiscal_year(issued, party['country'])}-{invoice_id[-6:].upper()}"


def bank_descriptor(tenant: str) -> str:
    """What the customer's bank statement shows."""
    name = terms_of(tenant).trading_name.upper()
    return name[:DESCRIPTOR_LENGTH]
