"""The rows that are there before any customer arrives."""

from datetime import datetime, timedelta

from rca_mcp.lab.customers import Databases, Dice

from .catalogue import CURRENCIES, DAY, PLANS, TENANTS
from .rows import insert, opening_entry

PAST_ACCOUNTS = 2_000
TIERS = {
    "api_calls": ((20_000, 40_000), (100_000, 25_000), (None, 12_000)),
    "storage": ((10_000, 9_000), (None, 6_000)),
    "compute": ((5_000, 55_000), (None, 35_000)),
}


def seed(databases: Databases, dice: Dice, now: datetime) -> None:
    """Inserts the price book and the coupons, and the past of accounts that make no visit."""
    _seed_pricebook(databases, dice)
    _seed_past(databases, now)
    coupons = (
        ("WELCOME15", 1_500, None, None),
        ("TAKE10", None, 10, int(now.timestamp()) + 200 * DAY),
        ("LAUNCH25", 2_500, None, int(now.timestamp()) - 40 * DAY),
    )
    rows = [(tenant, *coupon) for tenant in TENANTS for coupon in coupons]
    insert(databases, "finance-db", "coupons", rows)


def _seed_pricebook(databases: Databases, dice: Dice) -> None:
    plans = [
        (tenant, code, position, base * level // 100, seat * level // 100, included, fewest)
        for tenant, (_, level) in TENANTS.items()
        for position, (code, (base, seat, included, fewest)) in enumerate(PLANS.items())
    ]
    tiers = [
        (plan, meter, position, up_to, micros * (20 - rank) // 20)
        for rank, plan in enumerate(PLANS)
        for meter, steps in TIERS.items()
        for position, (up_to, micros) in enumerate(steps)
    ]
    signups = [
        (tenant, currency, plan, month, usual + month * 7 % 11)
        for tenant in TENANTS
        for currency in CURRENCIES
        for plan in PLANS
        for usual in (dice.between(5, 90),)
        for month in range(12)
    ]
    insert(databases, "pricebook-db", "plans", plans)
    insert(
        databases, "pricebook-db", "exchange_rates", [(name, rate) for name, (rate, _) in CURRENCIES.items()]
    )
    insert(databases, "pricebook-db", "meter_tiers", tiers)
    insert(databases, "pricebook-db", "signup_counts", signups)


def _seed_past(databases: Databases, now: datetime) -> None:
    """These accounts have only the commonest traits, so that the jobs reach no rare branch on their own."""
    at = int(now.timestamp())
    days = [(now.date() + timedelta(days=offset)).isoformat() for offset in range(-40, 41)]
    accounts, keys, subscriptions, invoices, entries, events, cases = [], [], [], [], [], [], []
    entry = opening_entry(6_315)
    for number in range(PAST_ACCOUNTS):
        tag = f"{number:05x}"
        account, invoice = f"acct_{tag}", f"inv_{tag}"
        ahead = number * 900
        day = 40 + ahead // DAY
        past = at - 30 * DAY + ahead
        profile = ("US", "NY", "USD", "consumer", None, "standard")
        accounts.append((account, "fernhost", tag, f"{tag}@mail.example", *profile, *[None] * 4, past))
        keys.append((f"{number:014x}", account, "owner", at + ahead if number % 3 == 0 else None, 0))
        period = (days[day - 30], days[day], at + ahead)
        subscriptions.append((f"sub_{tag}", account, "team", "monthly", 3, "active", 5_800, *period))
        status = "open" if number % 10 == 0 else "paid"
        invoices.append(
            (invoice, account, f"FH-{tag}", status, "USD", 6_315, 515, past, days[day - 16], None, None)
        )
        entries.append((invoice, account, "invoice", None, entry, past))
        used_at = at - 90 * DAY + ahead
        events.append((account, f"e{tag}", days[0][:7], "api_calls", 100 + number % 900, used_at))
        if status == "open":
            cases.append((invoice, account, number % 3, at + ahead // 8))
    insert(databases, "identity-db", "accounts", accounts)
    insert(databases, "identity-db", "api_keys", keys)
    insert(databases, "contracts-db", "subscriptions", subscriptions)
    insert(databases, "finance-db", "invoices", invoices)
    insert(databases, "finance-db", "journal", entries)
    insert(databases, "finance-db", "dunning_cases", cases)
    insert(databases, "usage-db", "usage_events", events)
    insert(databases, "usage-db", "usage_credits", [(row[0], days[0][:7], 500) for row in accounts])
    insert(databases, "contracts-db", "suspensions", [(row[0], row[-1], 1) for row in accounts])
