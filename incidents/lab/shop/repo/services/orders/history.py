"""The list of a customer's orders, newest first."""

from datetime import datetime

from kit import Context, Json
from shared.clock import format_date, local_date
from shared.paging import placeholders
from shared.shopper import Shopper
from shared.tenants import order_number

from services.orders.returns import is_in_window
from services.orders.store import load_lines


def history_entry(order: Json, units: int, shopper: Shopper, now: datetime) -> Json:
    """An order is shown in the currency that it was paid in."""
    return {
        "id": order["id"],
        "number": order_number(order["tenant"], order["id"]),
        "placed": format_date(local_date(order["placed_at"], shopper.country), shopper.country),
        "status": order["status"],
        "total": order["total"],
        "currency": order["currency"],
        "units": units,
        "returnable": order["status"] == "delivered" and is_in_window(order, now),
    }


async def unit_counts(ctx: Context, order_ids: list[str]) -> dict[str, int]:
    if not order_ids:
        return {}
    rows = await ctx.db.all(
        "SELECT order_id, SUM(quantity) AS units FROM order_lines "
        f"WHERE order_id IN ({placeholders(len(order_ids))}) GROUP BY order_id",
        *order_ids,
    )
    return {row["order_id"]: row["units"] for row in rows}


async def history_entries(ctx: Context, orders: list[Json], shopper: Shopper) -> list[Json]:
    if ctx.flag("orders_batched_history"):
        counts = await unit_counts(ctx, [order["id"] for order in orders])
        return [history_entry(order, counts.get(order["id"], 0), shopper, ctx.now) for order in orders]
    entries = []
    for order in orders:
        units = sum(line["quantity"] for line in await load_lines(ctx, order["id"]))
        entries.append(history_entry(order, units, shopper, ctx.now))
    return entries
