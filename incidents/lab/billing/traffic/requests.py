"""Single requests, as each version of the SDK sends them."""

from collections.abc import Generator
from datetime import timedelta
from typing import Any

from rca_mcp.lab.customers import ClientRequest, Customer, Dice, Reply

from .accounts import account_id, api_token, wanted_seats
from .catalogue import CURRENCIES, minor_units

Body = dict[str, Any]
COUPONS = {"percent_coupon": "WELCOME15", "fixed_coupon": "TAKE10", "expired_coupon": "LAUNCH25"}
INSTRUMENTS = {
    "card": "tok_card{}",
    "corporate_card": "tok_corp{}",
    "prepaid_card": "tok_empty{}",
    "wallet": "wal_{}",
    "direct_debit": "MD 4417 {}",
    "bank_transfer": "",
}
DECIMAL_VERSIONS = ("2022-09", "2024-01")


def headers(customer: Customer) -> dict[str, str]:
    """The key, as the customer's version of the SDK sends it."""
    version = customer.traits["client_version"]
    if version == "2022-09":
        sent = {"x-api-key": api_token(customer)}
    else:
        scheme = "Token" if version == "2024-01" else "Bearer"
        sent = {"authorization": f"{scheme} {api_token(customer)}", "quillmeter-version": version}
    if customer.traits["key_role"] == "partner":
        sent["on-behalf-of"] = account_id(customer)
    return sent


def payload(customer: Customer, envelope: str | None, fields: Body, key: str) -> Body:
    if customer.traits["client_version"] == "2022-09":
        return {envelope: fields} if envelope else fields
    return {**fields, "idempotency_key": f"{key}-{customer.id}"}


def order_body(
    customer: Customer, key: str, seats: int | None, plan: str | None, cycle: str | None = None
) -> Body:
    version = customer.traits["client_version"]
    fields: Body = {}
    if seats is not None:
        fields[{"2022-09": "licenses", "2026-03": "seats"}.get(version, "quantity")] = seats
    if plan:
        fields["plan"] = plan.upper() if version == "2024-01" else plan
    if cycle:
        fields["cycle"] = cycle.capitalize() if version == "2022-09" else cycle
    if coupon := COUPONS.get(customer.traits["offer"]):
        fields["promo" if version == "2024-01" else "coupon"] = (
            f"{coupon.lower()} " if version in DECIMAL_VERSIONS else coupon
        )
    return payload(customer, "subscription", fields, key)


def new_order(customer: Customer, key: str) -> Body:
    plan = customer.traits["plan"]
    seats = None if plan == "starter" else wanted_seats(customer)
    return order_body(customer, key, seats, plan, customer.traits["cycle"])


def get_plans(
    customer: Customer, name: str = "plans", cycle: str | None = None, after: float = 3
) -> ClientRequest:
    query = {"cycle": cycle or customer.traits["cycle"]}
    return ClientRequest(name, "GET", "/v1/plans", query=query, after=after, doing="looking at the prices")


def read_back(name: str, path: str, doing: str, after: float) -> ClientRequest:
    """A look at something that was stored earlier in the visit."""
    return ClientRequest(name, "GET", path, after=after, doing=doing, insists=True)


def get_entitlements(subscription: str, dice: Dice) -> ClientRequest:
    path = f"/v1/subscriptions/{subscription}/entitlements"
    return read_back("entitlements", path, "signing in to the product that we pay for", dice.between(30, 150))


def get_statement(dice: Dice) -> ClientRequest:
    return read_back("statement", "/v1/statement", "checking our balance", dice.between(30, 240))


def get_invoice(invoice: str, dice: Dice) -> ClientRequest:
    return read_back("invoice", f"/v1/invoices/{invoice}", "opening our invoice", dice.between(10, 120))


def get_receipt(payment: str, dice: Dice) -> ClientRequest:
    return read_back("receipt", f"/v1/payments/{payment}", "downloading our receipt", dice.between(10, 90))


def pay(customer: Customer, invoice: str, dice: Dice) -> Generator[ClientRequest, Reply, Reply]:
    method = customer.traits["payment_method"]
    instrument = INSTRUMENTS[method].format(dice.between(1000, 9999))
    if customer.traits["client_version"] == "2022-09":
        method = {"card": "cc", "direct_debit": "dd", "bank_transfer": "wire"}.get(method, method)
    body = payload(customer, "payment", {"method": method, "instrument": instrument}, "pay")
    return (
        yield ClientRequest(
            "pay", "POST", f"/v1/invoices/{invoice}/payments", body, after=12, doing="paying an invoice"
        )
    )


def usage_event(customer: Customer, number: int, dice: Dice) -> Body:
    traits, version = customer.traits, customer.traits["client_version"]
    meter = ("api_calls", "storage", "compute")[number % 3]
    if meter == "api_calls":
        quantity, unit = (
            (dice.between(22, 30), "thousand")
            if traits["plan"] == "scale"
            else (dice.between(22_000, 30_000), "each")
        )
    elif meter == "storage":
        unit = {"fernhost": "gb", "marrowlabs": "gib"}.get(traits["tenant"], "mb")
        quantity = dice.between(16_000, 40_000) if unit == "mb" else dice.between(16, 40)
    else:
        unit = {"brightkiln": "ms", "osterwave": "min"}.get(traits["tenant"], "s")
        quantity = dice.between(1_500_000, 3_000_000) // {"ms": 1, "s": 1_000, "min": 60_000}[unit]
    moment = customer.arrived.replace(microsecond=0) - timedelta(seconds=number)
    seconds = int(moment.timestamp())
    at = {"2026-03": moment.isoformat(), "2025-06": seconds * 1000}.get(version, seconds)
    name = meter.upper() if version == "2025-06" else meter
    return {"id": f"ev{number}-{customer.id}", "meter": name, "quantity": quantity, "unit": unit, "at": at}


def list_invoices(customer: Customer) -> Generator[ClientRequest, Reply, Reply]:
    old = customer.traits["client_version"] in DECIMAL_VERSIONS
    query = {"per_page" if old else "limit": "100"} if customer.traits["account_size"] == "large" else {}
    doing = "going through our invoices"
    first = yield ClientRequest("invoices", "GET", "/v1/invoices", query=query, doing=doing)
    if cursor := first.body.get("next_cursor"):
        query = {**query, "after" if old else "cursor": cursor}
        yield ClientRequest("invoices page 2", "GET", "/v1/invoices", query=query, doing=doing)
    return first


def refund(customer: Customer, payment: str, dice: Dice) -> ClientRequest:
    currency, version = customer.traits["currency"], customer.traits["client_version"]
    amount = minor_units(dice.between(60, 150), currency)
    decimals = CURRENCIES[currency][1]
    fields: Body = {
        "amount": f"{amount / 10**decimals:.{decimals}f}" if version in DECIMAL_VERSIONS else amount
    }
    if version != "2022-09":
        fields["reason"] = "service_issue"
    body = payload(customer, None, fields, "refund")
    return ClientRequest(
        "refund", "POST", f"/v1/payments/{payment}/refunds", body, after=40, doing="getting a refund"
    )
