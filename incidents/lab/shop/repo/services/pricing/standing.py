"""Discounts that need no code. A line gets the better of its plan's rate and its volume rate, never both."""

from kit import Context, Json
from shared.money import apply_rate
from shared.shopper import Shopper

VOLUME_STEPS = ((20, 1_000), (10, 500))


def volume_rate(quantity: int, tenant: str) -> int:
    """5% from 10 units and 10% from 20. Oxbowgear's club terms add two points to either."""
    for fewest, rate in VOLUME_STEPS:
        if quantity >= fewest:
            return rate + 200 if tenant == "oxbowgear" else rate
    return 0


def has_fixed_price(line: Json, country: str) -> bool:
    return line["tax_class"] == "books" and country in ("DE", "JP")


def plan_rate(line: Json, shopper: Shopper) -> int:
    """Staff get 20% (10% at Voltnest), students 10% (15% on books), business 7% (not on downloads), Plus 3%."""
    if shopper.plan == "staff":
        return 1_000 if shopper.tenant == "voltnest" else 2_000
    if shopper.plan == "student":
        return 1_500 if line["tax_class"] == "books" else 1_000
    if shopper.plan == "business" and line["kind"] != "digital":
        return 700
    if shopper.plan == "plus":
        return 300
    return 0


def line_discount(line: Json, rate: int, shopper: Shopper) -> int:
    if has_fixed_price(line, shopper.country):
        return 0
    best = max(rate, volume_rate(line["quantity"], shopper.tenant))
    return apply_rate(line["amount"], best)


PLAN_RATES = {"staff": 2_000, "student": 1_000, "business": 700, "plus": 300}
TENANT_RATES = {("voltnest", "staff"): 1_000}


def rate_card(shopper: Shopper) -> dict[str, int]:
    """The shopper's rate for each group of goods, worked out once per cart."""
    usual = TENANT_RATES.get((shopper.tenant, shopper.plan), PLAN_RATES.get(shopper.plan, 0))
    card = {"goods": usual, "books": usual, "downloads": usual}
    if shopper.plan == "student":
        card["books"] = 1_500
    if shopper.plan == "business":
        card["downloads"] = 0
    return card


def goods_group(line: Json) -> str:
    if line["kind"] == "digital":
        return "downloads"
    if line["tax_class"] == "books":
        return "books"
    return "goods"


def standing_discounts(ctx: Context, lines: list[Json], shopper: Shopper) -> list[int]:
    if ctx.flag("pricing_rate_cards"):
        card = rate_card(shopper)
        return [line_discount(line, card[goods_group(line)], shopper) for line in lines]
    return [line_discount(line, plan_rate(line, shopper), shopper) for line in lines]
