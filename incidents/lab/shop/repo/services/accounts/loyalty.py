"""One point for each whole US dollar's worth of goods, after discounts. A point is worth one US cent."""

from datetime import date

from kit import Json
from shared.checks import check_fields
from shared.clock import add_months, format_date, local_date
from shared.money import format_money, from_usd, to_usd
from shared.shopper import Shopper

PLAN_MULTIPLIERS = {"plus": 2, "staff": 0}
TIERS = (("gold", 2_000), ("silver", 500), ("member", 0))
EXPIRY_MONTHS = {"brightkiln": 24, "voltnest": 6}
STATEMENT_FIELDS: dict[str, type] = {"balance": int, "tier": str, "orders": int, "to_next_tier": int}


def points_for(order: Json) -> int:
    spent = to_usd(order["subtotal"] - order["discount"], order["currency"])
    points = spent // 100 * PLAN_MULTIPLIERS.get(order["plan"], 1)
    if order["tenant"] == "paperlark" and points > 0:
        points += 25  # The reading club's bonus on every order.
    if order["payment_method"] == "gift_card":
        # Whoever bought the card has had the other half.
        return points // 2
    return points


def tier_of(balance: int) -> str:
    for name, lowest in TIERS:
        if balance >= lowest:
            return name
    return "member"


def points_to_next_tier(balance: int) -> int:
    higher = [lowest for _, lowest in TIERS if lowest > balance]
    if not higher:
        return 0
    return min(higher) - balance


def expiry_date(entries: list[Json], tenant: str, country: str) -> str | None:
    """Points lapse 12 months after the latest order, unless the shop's contract differs, and never in Canada."""
    if not entries or country == "CA":
        return None
    latest = local_date(entries[-1]["earned_at"], country)
    return add_months(latest, EXPIRY_MONTHS.get(tenant, 12)).isoformat()


def build_statement(entries: list[Json], tenant: str, country: str) -> Json:
    balance = sum(entry["points"] for entry in entries)
    return {
        "balance": balance,
        "tier": tier_of(balance),
        "orders": len(entries),
        "to_next_tier": points_to_next_tier(balance),
        "expires": expiry_date(entries, tenant, country),
    }


def statement_view(statement: Json, shopper: Shopper) -> Json:
    view = dict(check_fields(statement, STATEMENT_FIELDS))
    worth = from_usd(statement["balance"], shopper.currency)
    view["worth"] = format_money(worth, shopper.currency, shopper.country)
    if statement["expires"] is not None:
        view["expires"] = format_date(date.fromisoformat(statement["expires"]), shopper.country)
    return view
