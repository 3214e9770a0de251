"""Checkout, receipts, order history, cancellations and returns."""

import json
from datetime import timedelta

from kit import Context, Json, Request, Service
from shared.checks import found, require
from shared.clock import hours_ago, stamp
from shared.money import round_to_charge, to_usd
from shared.paging import page_offset
from shared.shopper import shopper_of

from services.orders.checkout import check_out, confirmation, event_header, order_id_for, placed_event
from services.orders.history import history_entries
from services.orders.receipts import build_receipt, parse_receipt, receipt_view
from services.orders.returns import (
    check_cancellable,
    check_returnable,
    return_fee,
    returned_value,
    send_back_by,
)
from services.orders.store import find_order, history_rows, load_lines, own_order

service = Service()


@service.route("POST", "/orders")
async def place_order(ctx: Context, request: Request) -> Json:
    """The same key gives the same order. Its event is sent again, as consumers ignore repeats."""
    shopper = shopper_of(ctx)
    order_id = order_id_for(shopper.customer_id, request.body["key"])
    order = await find_order(ctx, shopper.customer_id, order_id)
    if order is None:
        order, lines = await check_out(ctx, shopper, order_id, request.body)
    else:
        lines = await load_lines(ctx, order_id)
        ctx.log.info("checkout repeated", order_id=order_id)
    await ctx.publish("order.placed", placed_event(order, lines))
    return confirmation(order)


@service.route("GET", "/orders")
async def list_orders(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    page = int(request.query["page"])
    size = min(int(request.query["size"]), ctx.setting("history.max_page_size"))
    require(size > 0, "bad_size", 400)
    rows = await history_rows(ctx, shopper.customer_id, page_offset(page, size), size + 1)
    orders = await history_entries(ctx, rows[:size], shopper)
    ctx.log.info(
        "history listed",
        customer_id=shopper.customer_id,
        page=page,
        orders=len(orders),
        units=sum(order["units"] for order in orders),
        returnable=sum(order["returnable"] for order in orders),
    )
    return {"orders": orders, "next_page": page + 1 if len(rows) > size else None}


@service.route("GET", "/orders/{order_id}")
async def get_receipt(ctx: Context, request: Request, order_id: str) -> Json:
    order = await own_order(ctx, order_id)
    require(order["receipt"], "receipt_archived", 410)
    view = receipt_view(parse_receipt(order["receipt"]), order)
    ctx.log.info(
        "receipt shown",
        order_id=order_id,
        title=view["title"],
        issued=view["issued"],
        total=view["total_text"],
        rows=len(view["rows"]),
        notes=len(view["notes"]),
        paid_with=", ".join(view["paid_with"]),
        buyer=view["buyer"],
    )
    return view


@service.route("POST", "/orders/{order_id}/cancel")
async def cancel_order(ctx: Context, request: Request, order_id: str) -> Json:
    order = await own_order(ctx, order_id)
    check_cancellable(order, await load_lines(ctx, order_id), ctx.now)
    refund = await ctx.call(
        "payments", "PUT", f"/payments/{order_id}/refunds/cancel", {"amount": order["total"]}
    )
    await ctx.db.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
    await ctx.publish("order.cancelled", {**event_header(order), "refund": refund})
    ctx.log.info("order cancelled", order_id=order_id, refunded=refund["amount"], currency=order["currency"])
    ctx.metrics.count("orders_cancelled_total", tenant=order["tenant"])
    return {"status": "cancelled", "refund": refund}


@service.route("POST", "/orders/{order_id}/returns")
async def open_return(ctx: Context, request: Request, order_id: str) -> Json:
    """Each line can be returned once."""
    order = await own_order(ctx, order_id)
    sku = request.body["sku"].upper()
    quantity = request.body["quantity"]
    reason = request.body["reason"].lower()
    lines = {line["sku"]: line for line in await load_lines(ctx, order_id)}
    line = found(lines.get(sku), "not_in_order")
    check_returnable(order, line, quantity, reason, ctx.now)
    value = returned_value(line, quantity)
    fee = return_fee(order, line, value, reason)
    amount = round_to_charge(value - fee, order["currency"])
    refund = await ctx.call("payments", "PUT", f"/payments/{order_id}/refunds/{sku}", {"amount": amount})
    await ctx.db.execute(
        "INSERT OR IGNORE INTO returns (order_id, sku, quantity, reason, opened_at) VALUES (?, ?, ?, ?, ?)",
        order_id,
        sku,
        quantity,
        reason,
        stamp(ctx.now),
    )
    await ctx.publish("return.opened", {**event_header(order), "sku": sku, "refund": refund})
    send_by = send_back_by(order, ctx.now).isoformat()
    ctx.log.info(
        "return opened",
        order_id=order_id,
        sku=sku,
        reason=reason,
        value=value,
        fee=fee,
        send_by=send_by,
        currency=order["currency"],
    )
    ctx.metrics.observe("return_fee_usd", to_usd(fee, order["currency"]) / 100, tenant=order["tenant"])
    return {"value": value, "fee": fee, "refund": refund, "send_by": send_by}


@service.job("rebuild-receipts")
async def rebuild_receipts(ctx: Context) -> None:
    orders = await ctx.db.all(
        "SELECT * FROM orders WHERE placed_at >= ?", hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    )
    for order in orders:
        receipt = build_receipt(order, await load_lines(ctx, order["id"]))
        await ctx.db.execute("UPDATE orders SET receipt = ? WHERE id = ?", json.dumps(receipt), order["id"])
    ctx.log.info("receipts rebuilt", count=len(orders))


@service.job("report-sales")
async def report_sales(ctx: Context) -> None:
    rows = await ctx.db.all(
        "SELECT currency, total FROM orders WHERE placed_at >= ? AND status != 'cancelled' LIMIT 250",
        stamp(ctx.now - timedelta(minutes=10)),
    )
    cents = sum(to_usd(row["total"], row["currency"]) for row in rows)
    ctx.log.info("sales reported", orders=len(rows), usd_cents=cents)
