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
PROGRAMMES = {
    "fernhollow": "Fernhollow Friends",
    "brightkiln": "Studio Circle",
    "oxbowgear": "Trail Club",
    "paperlark": "Reading Club",
    "voltnest": "Voltnest Charge",
    "mossberry": "Mossberry Table",
}
STATEMENT_FIELDS: dict[str, type] = {
    "programme": str,
    "balance": int,
    "tier": str,
    "orders": int,
    "to_next_tier": int,
}
REWARD_FIELDS: dict[str, type] = {"name": str, "points": int}


def points_for(order: Json) -> int:
    spent = to_usd(order["rewardable"], order["currency"])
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


def term_months(tenant: str, country: str) -> int | None:
    if country == "CA":
        return None
    return EXPIRY_MONTHS.get(tenant, 12)


def expiry_date(entries: list[Json], tenant: str, country: str) -> str | None:
    """Points lapse 12 months after the latest order, unless the shop's contract differs, and never in Canada."""
    months = term_months(tenant, country)
    if not entries or months is None:
        return None
    latest = local_date(entries[-1]["earned_at"], country)
    return add_months(latest, months).isoformat()


def shop_reward(tenant: str) -> Json:
    """What the statement suggests spending points on."""
    if tenant == "oxbowgear":
        return {"name": "A day's tent hire", "points": 1_500}
    if tenant == "paperlark":
        return {"name": "A paperback", "points": 900}
    return {"name": "Money off", "points": 500}


def charity_reward(country: str) -> Json:
    if country == "GB":
        return {"name": "A Gift Aid donation", "points": 200}
    if country == "JP":
        return {"name": "A home town donation", "points": 300}
    return {"name": "A tree planted", "points": 100}


def build_statement(entries: list[Json], tenant: str, country: str) -> Json:
    balance = sum(entry["points"] for entry in entries)
    return {
        "programme": PROGRAMMES.get(tenant),
        "rewards": [shop_reward(tenant), charity_reward(country)],
        "balance": balance,
        "tier": tier_of(balance),
        "orders": len(entries),
        "to_next_tier": points_to_next_tier(balance),
        "expires": expiry_date(entries, tenant, country),
    }


def deadline_text(iso: str | None, country: str) -> str | None:
    if iso is None:
        return None
    if country == "CA":
        return None  # Provincial law forbids telling members to spend by a date.
    return format_date(date.fromisoformat(iso), country)


def statement_view(statement: Json, shopper: Shopper, cents_per_point: int) -> Json:
    view = dict(check_fields(statement, STATEMENT_FIELDS))
    view["rewards"] = [check_fields(reward, REWARD_FIELDS) for reward in statement["rewards"]]
    worth = from_usd(statement["balance"] * cents_per_point, shopper.currency)
    view["worth"] = format_money(worth, shopper.currency, shopper.country)
    view["expires"] = deadline_text(statement["expires"], shopper.country)
    return view
