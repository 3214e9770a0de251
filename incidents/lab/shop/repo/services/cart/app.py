"""Each customer's cart, and the quote for it."""

from kit import Context, Json, Request, Service
from shared.checks import require
from shared.clock import hours_ago
from shared.money import in_major_units
from shared.shopper import shopper_of

from services.cart.items import cart_summary, load_items, priced_lines, save_item, wanted_item
from services.cart.quotes import LOGGED_FIGURES, build_quote

service = Service()


@service.route("PUT", "/items")
async def put_items(ctx: Context, request: Request) -> Json:
    """Sets the quantity of each SKU that is sent. A quantity of 0 removes it."""
    shopper = shopper_of(ctx)
    items = [wanted_item(sent, ctx.setting("cart.max_quantity")) for sent in request.body["items"]]
    require(items, "no_items")
    lines = await priced_lines(ctx, items)
    async with ctx.db.transaction():
        for item in items:
            await save_item(ctx, shopper.customer_id, item)
    summary = cart_summary(lines, shopper)
    ctx.log.info(
        "cart updated",
        customer_id=shopper.customer_id,
        lines=len(lines),
        units=summary["units"],
        subtotal=summary["subtotal"],
        currency=shopper.currency,
    )
    ctx.metrics.count("cart_units_added_total", summary["units"], tenant=shopper.tenant)
    return summary


@service.route("POST", "/quote")
async def quote_cart(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    items = await load_items(ctx, shopper.customer_id)
    require(items, "empty_cart", 409)
    quote = await build_quote(ctx, shopper, await priced_lines(ctx, items), request.body)
    ctx.log.info(
        "cart quoted", customer_id=shopper.customer_id, **{name: quote[name] for name in LOGGED_FIGURES}
    )
    ctx.metrics.observe(
        "quote_total", in_major_units(quote["total"], shopper.currency), currency=shopper.currency
    )
    return quote


@service.consumer("order.placed")
async def clear_cart(ctx: Context, order: Json) -> None:
    await ctx.db.execute(
        "DELETE FROM cart_items WHERE customer_id = ? AND updated_at <= ?",
        order["customer_id"],
        order["placed_at"],
    )


@service.job("expire-carts")
async def expire_carts(ctx: Context) -> None:
    removed = await ctx.db.execute(
        "DELETE FROM cart_items WHERE rowid IN (SELECT rowid FROM cart_items WHERE updated_at < ? LIMIT 40)",
        hours_ago(ctx.now, ctx.setting("cart.keep_days") * 24),
    )
    ctx.log.info("carts expired", items=removed)


@service.job("empty-all-carts")
async def empty_all_carts(ctx: Context) -> None:
    removed = await ctx.db.execute("DELETE FROM cart_items")
    ctx.log.warning("all carts emptied", items=removed)
