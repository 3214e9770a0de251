"""Taking and refunding money. An order has one payment, and a repeated call answers as the first did."""

import json

from kit import Context, Json, Request, Service
from shared.checks import found
from shared.clock import hours_ago, stamp
from shared.money import in_major_units, to_usd
from shared.paging import placeholders
from shared.shopper import shopper_of

from services.payments.methods import checked_charge, collect
from services.payments.processors import refund_at_processor
from services.payments.refunds import PROCESSED_TARGETS, build_refund_plan, parse_refund_plan, split_refund
from services.payments.store import find_payment, recent_payments, save_payment

service = Service()


@service.route("PUT", "/payments/{order_id}")
async def pay(ctx: Context, request: Request, order_id: str) -> Json:
    shopper = shopper_of(ctx)
    earlier = await find_payment(ctx, order_id)
    if earlier is not None:
        return dict(json.loads(earlier["outcome"]))
    charge = checked_charge(request.body, shopper)
    outcome = await collect(ctx, order_id, charge, shopper)
    payment = {
        "order_id": order_id,
        **shopper._asdict(),
        "method": charge["method"],
        "amount": charge["amount"],
        "outcome": json.dumps(outcome),
    }
    await save_payment(ctx, payment, build_refund_plan(payment))
    ctx.log.info(
        "payment taken", order_id=order_id, amount=charge["amount"], currency=shopper.currency, **outcome
    )
    ctx.metrics.observe(
        "charged_now_usd", to_usd(outcome["charged"], shopper.currency) / 100, method=charge["method"]
    )
    return outcome


@service.route("PUT", "/payments/{order_id}/refunds/{reference}")
async def refund(ctx: Context, request: Request, order_id: str, reference: str) -> Json:
    payment = found(await find_payment(ctx, order_id), "no_such_payment")
    # Payments that were imported from a shop's earlier platform have no plan.
    plan = parse_refund_plan(payment["refund_plan"] or json.dumps(build_refund_plan(payment)))
    others = await ctx.db.all(
        "SELECT amount FROM refunds WHERE order_id = ? AND reference != ?", order_id, reference
    )
    parts = split_refund(plan, request.body["amount"], sum(row["amount"] for row in others))
    for part in parts:
        if part["to"] in PROCESSED_TARGETS:
            await refund_at_processor(ctx, f"{order_id}-{reference}", part["amount"], payment["currency"])
    amount = sum(part["amount"] for part in parts)
    await ctx.db.execute(
        "INSERT OR IGNORE INTO refunds (order_id, reference, amount, made_at) VALUES (?, ?, ?, ?)",
        order_id,
        reference,
        amount,
        stamp(ctx.now),
    )
    targets = " ".join(f"{part['to']}={part['amount']}" for part in parts)
    ctx.log.info(
        "refund made",
        order_id=order_id,
        amount=amount,
        currency=payment["currency"],
        parts=targets,
        days=plan["days"],
    )
    ctx.metrics.observe(
        "refund_value", in_major_units(amount, payment["currency"]), currency=payment["currency"]
    )
    return {"amount": amount, "parts": parts, "days": plan["days"]}


@service.job("settle-payments")
async def settle_payments(ctx: Context) -> None:
    due = await ctx.db.all(
        "SELECT order_id FROM payments WHERE settled = 0 AND made_at < ? LIMIT 20",
        hours_ago(ctx.now, ctx.setting("settlement.after_hours")),
    )
    order_ids = [row["order_id"] for row in due]
    if order_ids:
        await ctx.db.execute(
            f"UPDATE payments SET settled = 1 WHERE order_id IN ({placeholders(len(order_ids))})", *order_ids
        )
    ctx.log.info("payments settled", count=len(order_ids))


@service.job("rebuild-refund-plans")
async def rebuild_refund_plans(ctx: Context) -> None:
    payments = await recent_payments(ctx, hours_ago(ctx.now, ctx.setting("rebuild.hours")))
    for payment in payments:
        plan = json.dumps(build_refund_plan(payment))
        await ctx.db.execute(
            "UPDATE payments SET refund_plan = ? WHERE order_id = ?", plan, payment["order_id"]
        )
    ctx.log.info("refund plans rebuilt", count=len(payments))


@service.job("drop-unsettled-payments")
async def drop_unsettled(ctx: Context) -> None:
    dropped = await ctx.db.execute("DELETE FROM payments WHERE settled = 0")
    ctx.log.warning("unsettled payments dropped", count=dropped)
