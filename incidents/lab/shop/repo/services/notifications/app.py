"""Tells customers about their orders, by email and in their inbox."""

from kit import Context, Json, Service
from shared.clock import hours_ago, stamp

from services.notifications.messages import (
    envelope,
    placed_text,
    refund_text,
    shipped_text,
    subject_line,
    wants_email,
)

service = Service()


@service.consumer("order.placed")
async def on_order_placed(ctx: Context, order: Json) -> None:
    await notify(ctx, order, "placed", order["id"], placed_text(order))


@service.consumer("shipment.booked")
async def on_shipment_booked(ctx: Context, shipment: Json) -> None:
    await notify(ctx, shipment, "shipped", shipment["id"], shipped_text(shipment))


@service.consumer("order.cancelled")
async def on_order_cancelled(ctx: Context, order: Json) -> None:
    await notify(ctx, order, "cancelled", order["id"], refund_text(order))


@service.consumer("return.opened")
async def on_return_opened(ctx: Context, order: Json) -> None:
    await notify(ctx, order, "returned", f"{order['id']}/{order['sku']}", refund_text(order))


async def notify(ctx: Context, event: Json, kind: str, reference: str, body: str) -> None:
    """Postwren sends one email for a key, however often it is asked."""
    subject = subject_line(kind, event)
    if wants_email(kind, event):
        await ctx.call(
            "postwren",
            "POST",
            "/messages",
            {"key": f"{kind}:{reference}", "subject": subject, "text": body, **envelope(event)},
        )
    await ctx.db.execute(
        "INSERT OR IGNORE INTO inbox (customer_id, kind, reference, subject, body, sent_at) VALUES (?, ?, ?, ?, ?, ?)",
        event["customer_id"],
        kind,
        reference,
        subject,
        body,
        stamp(ctx.now),
    )
    ctx.log.info("customer notified", order_id=event["id"], kind=kind, subject=subject, text=body)
    ctx.metrics.count("notifications_total", kind=kind)


@service.job("purge-inbox")
async def purge_inbox(ctx: Context) -> None:
    purged = await ctx.db.execute(
        "DELETE FROM inbox WHERE rowid IN (SELECT rowid FROM inbox WHERE sent_at < ? LIMIT 40)",
        hours_ago(ctx.now, ctx.setting("inbox.keep_days") * 24),
    )
    ctx.log.info("inbox purged", messages=purged)
