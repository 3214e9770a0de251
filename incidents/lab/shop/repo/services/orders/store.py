"""The order tables."""

from kit import Context, Json
from shared.checks import found
from shared.paging import placeholders
from shared.shopper import shopper_of

ORDER_COLUMNS = (
    "id",
    "customer_id",
    "tenant",
    "plan",
    "country",
    "currency",
    "status",
    "subtotal",
    "discount",
    "shipping",
    "wrapping",
    "tax",
    "total",
    "tax_scheme",
    "payment_method",
    "details",
    "receipt",
    "placed_at",
)
LINE_COLUMNS = ("sku", "kind", "tax_class", "grams", "quantity", "amount", "discount", "tax")


async def find_order(ctx: Context, customer_id: str, order_id: str) -> Json | None:
    return await ctx.db.one("SELECT * FROM orders WHERE id = ? AND customer_id = ?", order_id, customer_id)


async def own_order(ctx: Context, order_id: str) -> Json:
    """Somebody else's order is answered as one that doesn't exist."""
    order = await find_order(ctx, shopper_of(ctx).customer_id, order_id)
    return found(order, "no_such_order")


async def load_lines(ctx: Context, order_id: str) -> list[Json]:
    return await ctx.db.all(
        f"SELECT {', '.join(LINE_COLUMNS)} FROM order_lines WHERE order_id = ? ORDER BY sku", order_id
    )


async def save_order(ctx: Context, order: Json, lines: list[Json]) -> None:
    values: list[object] = []
    for line in lines:
        values += [order["id"], *[line[name] for name in LINE_COLUMNS]]
    rows = ", ".join(f"(?, {placeholders(len(LINE_COLUMNS))})" for _ in lines)
    async with ctx.db.transaction():
        await ctx.db.execute(
            f"INSERT INTO orders ({', '.join(ORDER_COLUMNS)}) VALUES ({placeholders(len(ORDER_COLUMNS))})",
            *[order[name] for name in ORDER_COLUMNS],
        )
        await ctx.db.execute(
            f"INSERT INTO order_lines (order_id, {', '.join(LINE_COLUMNS)}) VALUES {rows}", *values
        )


async def history_rows(ctx: Context, customer_id: str, offset: int, limit: int) -> list[Json]:
    return await ctx.db.all(
        "SELECT id, tenant, plan, country, currency, status, total, placed_at FROM orders "
        "WHERE customer_id = ? ORDER BY placed_at DESC LIMIT ? OFFSET ?",
        customer_id,
        limit,
        offset,
    )
