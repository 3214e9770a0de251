"""What a customer has when they arrive."""

from calendar import monthrange
from collections.abc import Mapping
from datetime import date, timedelta
from hashlib import blake2b
from typing import Any

from rca_mcp.lab.customers import Customer, Databases, Dice

from .accounts import account_id, api_token, current_seats, subscription_id, tax_id_of
from .catalogue import DAY, PLACES, PLANS, TENANTS, minor_units
from .rows import insert, opening_entry

REGIONS = {
    "US": {"consumer": "NY", "business": "TX", "exempt": "WA"},
    "CA": {"consumer": "qc", "business": "on", "exempt": "AB"},
    "IN": {"consumer": "MH", "business": "KA", "exempt": "MH"},
}
PAST_INVOICES = {"small": 2, "medium": 7, "large": 26}
CYCLE_MONTHS = {"monthly": 1, "calendar": 1, "month_end": 1, "quarterly": 3, "annual": 12}


def arrive(databases: Databases, customer: Customer, dice: Dice) -> None:
    """Inserts the customer's account, key, subscription and invoices. The newest invoice is unpaid."""
    traits, account = customer.traits, account_id(customer)
    at = int(customer.arrived.timestamp())
    today = (customer.arrived + timedelta(hours=PLACES[traits["country"]][0])).date()
    digest = blake2b(api_token(customer).encode(), digest_size=7).hexdigest()
    expires = at + 60 * DAY if traits["key_role"] in ("developer", "partner") else None
    insert(databases, "identity-db", "accounts", [_account_row(customer, at)])
    insert(databases, "identity-db", "api_keys", [(digest, account, traits["key_role"], expires, 0)])
    start, end = _period(today, traits["cycle"], dice)
    seats = current_seats(customer)
    price = _price(traits, seats)
    period = (start.isoformat(), end.isoformat(), at + (end - today).days * DAY + DAY)
    row = (
        subscription_id(customer),
        account,
        traits["plan"],
        traits["cycle"],
        seats,
        "active",
        price,
        *period,
    )
    insert(databases, "contracts-db", "subscriptions", [row])
    _arrive_invoices(databases, customer, price, today, dice)
    if traits["offer"] == "credit":
        insert(
            databases,
            "finance-db",
            "credit_balances",
            [(account, minor_units(500, traits["currency"]) // 100 * 100)],
        )


def _account_row(customer: Customer, at: int) -> tuple[Any, ...]:
    traits = customer.traits
    country, status = traits["country"], traits["tax_status"]
    # Osterwave's and Pelagio's accounts came from other billing systems, with those systems' habits.
    currency = traits["currency"].lower() if traits["tenant"] == "osterwave" else traits["currency"]
    stored_status = None if traits["tenant"] == "pelagio" and status == "consumer" else status
    return (
        account_id(customer),
        traits["tenant"],
        f"Customer {customer.id}",
        f"{customer.id}@mail.example",
        "UK" if country == "GB" else country,
        REGIONS.get(country, {}).get(status),
        currency,
        stored_status,
        tax_id_of(customer),
        "nonprofit" if traits["offer"] == "nonprofit" else "standard",
        None,
        None,
        None,
        None,
        at - 50 * DAY,
    )


def _arrive_invoices(databases: Databases, customer: Customer, price: int, today: date, dice: Dice) -> None:
    traits, account = customer.traits, account_id(customer)
    at = int(customer.arrived.timestamp())
    total = (price + price // 10) // 10 * 10
    # Businesses pay late.
    due = today + timedelta(days=-dice.between(33, 55) if traits["tax_status"] == "business" else 6)
    prefix = TENANTS[traits["tenant"]][0]
    invoices = [
        (
            f"inv_{customer.id}{age:02}",
            account,
            f"{prefix}-{customer.id.upper()}{age:02}",
            "open" if age == 0 else "void" if age == 4 else "paid",
            traits["currency"].lower()
            if traits["tenant"] in ("osterwave", "pelagio")
            else traits["currency"],
            total,
            price // 10,
            at - (60 + 30 * age) * DAY if due < today else at - (8 + 30 * age) * DAY,
            (due - timedelta(days=30 * age)).isoformat(),
            None,
            None,
        )
        for age in range(PAST_INVOICES[traits["account_size"]])
    ]
    insert(databases, "finance-db", "invoices", invoices)
    newest = invoices[0]
    insert(
        databases,
        "finance-db",
        "journal",
        [(newest[0], account, "invoice", None, opening_entry(total), newest[7])],
    )
    if traits["plan"] == "enterprise":
        insert(
            databases, "finance-db", "purchase_orders", [(row[0], f"PO-{row[2][-6:]}") for row in invoices]
        )


def _shifted(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _period(today: date, cycle: str, dice: Dice) -> tuple[date, date]:
    if cycle == "weekly":
        start = today - timedelta(days=dice.between(2, 4))
        return start, start + timedelta(days=7)
    if cycle == "calendar":
        return today.replace(day=1), _shifted(today.replace(day=1), 1)
    if cycle == "month_end":
        first = (today + timedelta(days=1)).replace(day=1)
        return first - timedelta(days=1), _shifted(first, 1) - timedelta(days=1)
    start = today - timedelta(days=dice.between(3, 22) * CYCLE_MONTHS[cycle])
    return start, _shifted(start, CYCLE_MONTHS[cycle])


def _price(traits: Mapping[str, str], seats: int) -> int:
    """What the subscription was sold for. It is near today's price, which the application works out."""
    base, seat, included, _ = PLANS[traits["plan"]]
    tenant, cycle, plan = traits["tenant"], traits["cycle"], traits["plan"]
    seat_share = (
        75 if tenant == "marrowlabs" and seats >= 10 else 80 if seats >= 50 else 90 if seats >= 10 else 100
    )
    cents = (base + max(seats - included, 0) * seat * seat_share // 100) * TENANTS[tenant][1] // 100
    cents = cents * {"INR": 60, "CHF": 110}.get(traits["currency"], 100) // 100
    if cycle == "weekly":
        return minor_units(cents * 12 // 52, traits["currency"])
    annual = {"inkloom": 80, "marrowlabs": 90}.get(tenant, 85)
    paid = 100 if plan == "legacy" else {"annual": annual, "quarterly": 95}.get(cycle, 100)
    return minor_units(cents * CYCLE_MONTHS[cycle] * paid // 100, traits["currency"])
