"""Shipping rates, delivery dates, bookings with the carrier and tracking."""

import json

from kit import Context, Json, Request, Service
from shared.checks import found
from shared.clock import hours_ago, local_time
from shared.money import from_usd
from shared.shopper import shopper_of

from services.shipping.bookings import consignment, new_shipment
from services.shipping.dates import arrival_date
from services.shipping.rates import (
    needs_freight,
    parse_label,
    passed_on,
    physical_items,
    possible_delivery,
    shipping_cents,
    total_grams,
)
from services.shipping.tracking import build_tracking, tracking_view

service = Service()


@service.route("POST", "/rates")
async def rate(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    items = physical_items(request.body["items"])
    if not items:
        return {
            "delivery": "download",
            "fee": 0,
            "ships_to": None,
            "arrives": local_time(ctx.now, shopper.country).date().isoformat(),
        }
    address = parse_label(request.body["address"])
    is_freight = needs_freight(items, request.body["unit"])
    delivery = possible_delivery(request.body["delivery"], is_freight, address)
    cost = shipping_cents(delivery, items, address, shopper, request.body["free_shipping"])
    cents = passed_on(cost, delivery)
    arrives = arrival_date(ctx, delivery, items, address, shopper)
    ships_to = ", ".join(address["lines"])
    note_promise(ctx, shopper.customer_id, delivery, arrives.isoformat())
    ctx.log.info(
        "shipping rated",
        customer_id=shopper.customer_id,
        delivery=delivery,
        grams=total_grams(items),
        usd_cents=cents,
        ships_to=ships_to,
        arrives=arrives.isoformat(),
    )
    ctx.metrics.observe("shipping_fee_usd", cents / 100, delivery=delivery)
    ctx.metrics.observe("promised_days", (arrives - ctx.now.date()).days, country=shopper.country)
    return {
        "delivery": delivery,
        "fee": from_usd(cents, shopper.currency),
        "arrives": arrives.isoformat(),
        "ships_to": ships_to,
    }


def note_promise(ctx: Context, customer_id: str, delivery: str, arrives: str) -> None:
    """Counts promises that move between a quote and the checkout, which customers complain of."""
    promises = ctx.memory.setdefault("promises", {})
    promise = {"delivery": delivery, "arrives": arrives}
    ctx.metrics.count("promises_moved_total", int(promises.setdefault(customer_id, promise) != promise))
    if len(promises) > ctx.setting("promises.remembered"):
        del promises[next(iter(promises))]


@service.consumer("order.placed")
async def book_shipment(ctx: Context, order: Json) -> None:
    if order["delivery"] == "download":
        return
    shipment = new_shipment(order)
    code = None
    if order["delivery"] != "pickup":
        booked = await ctx.call("parcelwing", "POST", "/consignments", consignment(order, shipment))
        code = booked["tracking_code"]
    shipment["code"] = code
    await ctx.db.execute(
        "INSERT OR IGNORE INTO shipments (order_id, customer_id, state, facts, tracking, booked_at) "
        "VALUES (?, ?, 'booked', ?, ?, ?)",
        order["id"],
        order["customer_id"],
        json.dumps(shipment),
        json.dumps(build_tracking(shipment)),
        order["placed_at"],
    )
    header = {
        name: order[name] for name in ("id", "customer_id", "tenant", "plan", "country", "email", "language")
    }
    await ctx.publish(
        "shipment.booked",
        {**header, "code": code, "delivery": order["delivery"], "arrives": order["arrives"]},
    )
    ctx.log.info(
        "shipment booked",
        order_id=order["id"],
        code=code,
        parcels=len(shipment["parcels"]),
        grams=sum(shipment["parcels"]),
    )
    ctx.metrics.count("parcels_booked_total", len(shipment["parcels"]), country=order["country"])


@service.consumer("order.cancelled")
async def stop_shipment(ctx: Context, order: Json) -> None:
    await ctx.db.execute("UPDATE shipments SET state = 'cancelled' WHERE order_id = ?", order["id"])


@service.route("GET", "/shipments/{order_id}")
async def track(ctx: Context, request: Request, order_id: str) -> Json:
    shopper = shopper_of(ctx)
    row = await ctx.db.one(
        "SELECT state, tracking FROM shipments WHERE order_id = ? AND customer_id = ?",
        order_id,
        shopper.customer_id,
    )
    shipment = found(row, "no_shipment")
    view = tracking_view(shipment["tracking"], shopper.country)
    ctx.log.info(
        "tracking shown",
        order_id=order_id,
        arrives=view["arrives"],
        destination=view["destination"],
        collect_by=view.get("collect_by"),
        texted=view["texted"],
        service=view["service"],
        handover=view["handover"],
        duties=view["duties"],
    )
    return {"state": shipment["state"], **view, "scans": await carrier_scans(ctx, order_id)}


async def carrier_scans(ctx: Context, order_id: str) -> list[Json]:
    return await ctx.db.all("SELECT depot, scanned_at FROM scans WHERE order_id = ?", order_id)


@service.job("hand-over-parcels")
async def hand_over(ctx: Context) -> None:
    handed = await ctx.db.execute(
        "UPDATE shipments SET state = 'in_transit' WHERE order_id IN "
        "(SELECT order_id FROM shipments WHERE state = 'booked' AND booked_at < ? LIMIT 30)",
        hours_ago(ctx.now, ctx.setting("handover.after_hours")),
    )
    ctx.log.info("parcels handed over", count=handed)


@service.job("rebuild-tracking")
async def rebuild_tracking(ctx: Context) -> None:
    rows = await ctx.db.all(
        "SELECT order_id, facts FROM shipments WHERE state IN ('booked', 'cancelled') AND booked_at >= ?",
        hours_ago(ctx.now, ctx.setting("rebuild.hours")),
    )
    for row in rows:
        tracking = json.dumps(build_tracking(json.loads(row["facts"])))
        await ctx.db.execute(
            "UPDATE shipments SET tracking = ? WHERE order_id = ?", tracking, row["order_id"]
        )
    ctx.log.info("tracking rebuilt", count=len(rows))
