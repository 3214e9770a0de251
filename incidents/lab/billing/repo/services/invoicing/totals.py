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
LONGEST_TERMS = {
    "weekly": 3,
}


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


def promotable(items: list[Json]) -> int:
    """What a promotion can take something off: whole periods, and not changes within one."""
    return discountable([item for item in items if item["kind"] != "proration"])


def standing_rate(order: Json, party: Party) -> int:
    usual = NONPROFIT_DISCOUNT if party["segment"] == "nonprofit" else 0
    rate: int = order.get("concession_bps", usual)
    return rate


def limited_discount(discount: int, subtotal: int, largest_rate: int) -> int:
    return min(discount, share(abs(subtotal), largest_rate))


def discount_for(order: Json, coupon: Json | None, party: Party) -> int:
    """Discounts don't add up: the customer gets the larger one."""
    standing = share(discountable(order["items"]), standing_rate(order, party))
    if coupon is None:
        return standing
    return max(standing, coupon_discount(coupon, promotable(order["items"]), party["currency"]))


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


def credit_period(order: Json) -> int:
    """In days. One invoice should be settled before the next goes out."""
    asked: int = order["net_days"]
    longest = LONGEST_TERMS.get(order["cycle"])
    return asked if longest is None else min(asked, longest)


def lawful_day(wanted: date, issued: date, party: Party) -> date:
    """More than a fortnight would count as a loan to a consumer."""
    latest = issued + timedelta(weeks=2)
    if party["tax_status"] == "consumer" and wanted > latest:
        return latest
    return wanted


def due_date(issued: date, days: int, party: Party) -> date:
    """Nothing falls due while banks are shut."""
    due = lawful_day(issued + timedelta(days=days), issued, party)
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
