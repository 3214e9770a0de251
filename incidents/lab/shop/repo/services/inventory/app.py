"""Stock in the warehouses, and what orders have reserved of it."""

from kit import Context, Json, Request, Service
from shared.checks import require
from shared.clock import hours_ago, stamp
from shared.paging import placeholders
from shared.shopper import shopper_of

from services.inventory.warehouses import (
    WAREHOUSE_CITIES,
    can_supply,
    choose_warehouse,
    governing_kind,
    is_stocked,
    trade_lane,
)

service = Service()


@service.route("GET", "/stock/{sku}")
async def get_stock(ctx: Context, request: Request, sku: str) -> Json:
    shopper = shopper_of(ctx)
    kind = request.query["kind"]
    if not is_stocked(kind):
        return {"available": True, "ships_from": None}
    return await shelf_report(ctx, sku, kind, choose_warehouse(ctx, kind, shopper))


async def shelf_report(ctx: Context, sku: str, kind: str, warehouse: str) -> Json:
    """The last units are kept for carts that are being checked out."""
    levels = await stock_levels(ctx, warehouse, [sku])
    available = kind == "preorder" or levels.get(sku, 0) > ctx.setting("stock.safety_units")
    ctx.log.info("stock checked", sku=sku, warehouse=warehouse, available=available)
    ctx.metrics.count("stock_checks_total", warehouse=warehouse)
    return {"available": available, "ships_from": WAREHOUSE_CITIES[warehouse]}


@service.route("PUT", "/reservations/{order_id}")
async def reserve(ctx: Context, request: Request, order_id: str) -> Json:
    """An order ships whole from one warehouse. Reserving it again changes nothing."""
    lines = [line for line in request.body["lines"] if is_stocked(line["kind"])]
    if not lines:
        return {"warehouse": None, "lane": None}
    warehouse = choose_warehouse(ctx, governing_kind(lines), shopper_of(ctx))
    levels = await stock_levels(ctx, warehouse, [line["sku"] for line in lines])
    for line in lines:
        is_covered = can_supply(levels[line["sku"]], line["quantity"], line["kind"])
        require(is_covered or line.get("backorder"), "out_of_stock", 409)
    await save_reservations(ctx, order_id, warehouse, lines)
    units = sum(line["quantity"] for line in lines)
    ctx.log.info("stock reserved", order_id=order_id, warehouse=warehouse, units=units)
    ctx.metrics.count("units_reserved_total", units, warehouse=warehouse)
    return {"warehouse": warehouse, "lane": trade_lane(warehouse, shopper_of(ctx).country)}


async def stock_levels(ctx: Context, warehouse: str, skus: list[str]) -> dict[str, int]:
    rows = await ctx.db.all(
        f"SELECT sku, on_hand FROM stock WHERE warehouse = ? AND sku IN ({placeholders(len(skus))})",
        warehouse,
        *skus,
    )
    return {row["sku"]: row["on_hand"] for row in rows}


async def save_reservations(ctx: Context, order_id: str, warehouse: str, lines: list[Json]) -> None:
    values: list[object] = []
    for line in lines:
        values += [order_id, line["sku"], warehouse, line["quantity"], stamp(ctx.now)]
    rows = ", ".join("(?, ?, ?, ?, ?)" for _ in lines)
    await ctx.db.execute(
        f"INSERT OR IGNORE INTO reservations (order_id, sku, warehouse, units, made_at) VALUES {rows}",
        *values,
    )


@service.consumer("order.cancelled")
async def release_order(ctx: Context, order: Json) -> None:
    released = await ctx.db.execute("DELETE FROM reservations WHERE order_id = ?", order["id"])
    ctx.metrics.count("reservations_released_total", released, tenant=order["tenant"])


@service.job("release-reservations")
async def release_old(ctx: Context) -> None:
    released = await ctx.db.execute(
        "DELETE FROM reservations WHERE rowid IN (SELECT rowid FROM reservations WHERE made_at < ? LIMIT 40)",
        hours_ago(ctx.now, ctx.setting("reservations.hold_hours")),
    )
    ctx.log.info("reservations released", count=released)
