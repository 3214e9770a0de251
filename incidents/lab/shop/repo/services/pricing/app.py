"""Discounts. The plan's and the volume discount come first, and a coupon applies to what is left."""

from kit import Context, Json, Request, Service
from shared.money import to_usd
from shared.shopper import Shopper, shopper_of

from services.pricing.coupons import coupon_discounts, gives_free_shipping, usable_coupon
from services.pricing.standing import standing_discounts

service = Service()


@service.route("POST", "/discounts")
async def discounts(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    lines = request.body["lines"]
    standing = standing_discounts(ctx, lines, shopper)
    coupon = await usable_coupon(ctx, request.body.get("coupon"), shopper)
    extra = coupon_discounts(coupon, lines, standing, shopper)
    combined = [first + second for first, second in zip(standing, extra, strict=True)]
    code = coupon["code"] if coupon else None
    if code or any(combined):
        ctx.log.info(
            "discounts applied",
            customer_id=shopper.customer_id,
            standing=sum(standing),
            coupon=code,
            from_coupon=sum(extra),
            currency=shopper.currency,
        )
    ctx.metrics.observe("discount_usd", to_usd(sum(combined), shopper.currency) / 100, tenant=shopper.tenant)
    note_offer(ctx, shopper, combined)
    return {"discounts": combined, "coupon": code, "free_shipping": gives_free_shipping(coupon)}


def note_offer(ctx: Context, shopper: Shopper, discounts: list[int]) -> None:
    """Counts how often a customer is quoted again, for the funnel report."""
    offers = ctx.memory.setdefault("offers", {})
    if shopper.customer_id in offers:
        ctx.metrics.count("requotes_total", tenant=shopper.tenant)
    offers[shopper.customer_id] = list(discounts)
    while len(offers) > ctx.setting("offers.remembered"):
        del offers[next(iter(offers))]
