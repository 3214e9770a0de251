"""Coupons belong to one shop. Their fixed amounts and caps are in US cents."""

from datetime import date, datetime

from kit import Context, Json
from shared.clock import local_time
from shared.money import allocate, apply_rate, from_usd
from shared.shopper import Shopper

from services.pricing.standing import has_fixed_price

# What a kind of coupon pays for, unless that is the whole of the goods.
COVERS = {"multibuy": "one_unit", "free_shipping": "delivery"}


async def load_coupon(ctx: Context, tenant: str, code: str) -> Json | None:
    key = f"coupon:{tenant}:{code}"
    coupon: Json | None = await ctx.cache.get(key)
    if coupon is None:
        coupon = await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
        await ctx.cache.set(key, coupon, 300)
    return coupon


def refusal(coupon: Json | None, shopper: Shopper, now: datetime) -> str | None:
    """A coupon is good to the end of its last day, where the customer lives."""
    if coupon is None:
        return "unknown"
    if local_time(now, shopper.country).date() > date.fromisoformat(coupon["last_day"]):
        return "expired"
    if shopper.plan == "staff" and coupon["kind"] != "free_shipping":
        return "not_with_staff_discount"
    return None


async def barred_reason(ctx: Context, customer_id: str, code: str) -> str | None:
    """Support bars a customer from a code that they have passed around."""
    if len(code) > ctx.setting("coupons.max_length"):
        return "malformed"
    bars = await ctx.db.all("SELECT code FROM coupon_bars WHERE customer_id = ?", customer_id)
    return "barred" if {"code": code} in bars else None


async def usable_coupon(ctx: Context, typed: str | None, shopper: Shopper) -> Json | None:
    """A coupon that is refused doesn't stop the sale."""
    if not typed:
        return None
    code = typed.strip().upper()
    coupon = await load_coupon(ctx, shopper.tenant, code)
    reason = refusal(coupon, shopper, ctx.now) or await barred_reason(ctx, shopper.customer_id, code)
    if reason is not None:
        ctx.log.warning("coupon refused", code=code, reason=reason)
        ctx.metrics.count("coupons_refused_total", reason=reason)
        return None
    ctx.metrics.count("coupons_accepted_total", tenant=shopper.tenant)
    return coupon


def percent_off(coupon: Json, amounts: list[int], currency: str) -> list[int]:
    discount = apply_rate(sum(amounts), coupon["value"])
    if coupon["cap"] is not None:
        discount = min(discount, from_usd(coupon["cap"], currency))
    return allocate(discount, amounts)


def amount_off(coupon: Json, amounts: list[int], currency: str) -> list[int]:
    """It pays for half of the goods at most."""
    value = from_usd(coupon["value"], currency)
    return allocate(min(value, sum(amounts) // 2), amounts)


def cheapest_half_price(lines: list[Json], amounts: list[int]) -> list[int]:
    """Half off one unit of the cheapest line, in a cart of two lines or more."""
    discounts = [0 for _ in lines]
    if len(lines) < 2:
        return discounts
    unit_prices = [amount // line["quantity"] for line, amount in zip(lines, amounts, strict=True)]
    cheapest = min(unit_prices)
    discounts[unit_prices.index(cheapest)] = cheapest // 2
    return discounts


def eligible_amount(line: Json, standing: int, shopper: Shopper) -> int:
    if has_fixed_price(line, shopper.country):
        return 0
    if line["kind"] == "preorder" and shopper.plan != "plus":
        return 0  # Only Plus members may use a coupon on a pre-order.
    return int(line["amount"]) - standing


def coupon_discounts(
    coupon: Json | None, lines: list[Json], standing: list[int], shopper: Shopper
) -> list[int]:
    if coupon is None or coupon["kind"] == "free_shipping":
        return [0 for _ in lines]
    amounts = [eligible_amount(line, taken, shopper) for line, taken in zip(lines, standing, strict=True)]
    if coupon["kind"] == "fixed":
        return amount_off(coupon, amounts, shopper.currency)
    if coupon["kind"] == "multibuy":
        return cheapest_half_price(lines, amounts)
    return percent_off(coupon, amounts, shopper.currency)


def gives_free_shipping(coupon: Json | None) -> bool:
    return coupon is not None and COVERS.get(coupon["kind"]) == "delivery"
