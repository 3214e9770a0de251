"""Payments, refunds and dunning."""

from kit import Context, HttpError, Json, Request, Service
from shared.documents import dump
from shared.keys import derived_id
from shared.party import Party, party_of
from shared.periods import epoch, hours_ago, local_date

from services.collections.acquirers import give_back, take_payment
from services.collections.fees import (
    chargeable,
    checked_method,
    late_fee,
    next_reminder,
    refundable,
    surcharge,
    value_date,
)
from services.collections.receipts import read_receipt, receipt_document

service = Service()

COLUMNS = """id, invoice, invoice_number, status, method, instrument, country, currency,
             amount, surcharge, late_fee, value_date, acquirer_ref, receipt"""


async def find_payment(ctx: Context, payment_id: str, account: str) -> Json | None:
    return await ctx.db.one(
        f"SELECT {COLUMNS} FROM payments WHERE id = ? AND account_id = ?", payment_id, account
    )


async def load_payment(ctx: Context, payment_id: str, account: str) -> Json:
    payment = await find_payment(ctx, payment_id, account)
    if payment is None:
        raise HttpError(404, "no_such_payment")
    return payment


async def insert_payment(ctx: Context, payment: Json, account: str) -> None:
    await ctx.db.execute(
        """INSERT OR IGNORE INTO payments
               (id, account_id, invoice, invoice_number, status, method, instrument, country, currency,
                amount, surcharge, late_fee, value_date, acquirer_ref, receipt, created_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        payment["id"],
        account,
        payment["invoice"],
        payment["invoice_number"],
        payment["status"],
        payment["method"],
        payment["instrument"],
        payment["country"],
        payment["currency"],
        payment["amount"],
        payment["surcharge"],
        payment["late_fee"],
        payment["value_date"],
        payment["acquirer_ref"],
        dump(receipt_document(payment)),
        epoch(ctx.now),
    )


def payment_view(payment: Json) -> Json:
    fields = (
        "id",
        "invoice",
        "status",
        "method",
        "currency",
        "amount",
        "surcharge",
        "late_fee",
        "value_date",
    )
    return {field: payment[field] for field in fields}


def vault_token(order: Json) -> str:
    token: str = order["instrument"]
    return "".join(token.split()) if order["method"] == "direct_debit" else token


def settlement_currency(invoice: Json) -> str:
    code: str = invoice["currency"]
    return code.upper()


def new_payment(ctx: Context, payment_id: str, order: Json, invoice: Json, party: Party) -> Json:
    method = checked_method(order["method"])
    penalty = late_fee(invoice["total"], invoice["days_overdue"], party)
    extra = surcharge(invoice["fee_base"], method, party)
    today = local_date(ctx.now, party["country"])
    return {
        "id": payment_id,
        "invoice": invoice["id"],
        "invoice_number": invoice["number"],
        "status": "awaiting_transfer" if method == "bank_transfer" else "settled",
        "method": method,
        "instrument": vault_token(order),
        "country": party["country"],
        "currency": settlement_currency(invoice),
        "amount": invoice["total"] + extra + penalty,
        "surcharge": extra,
        "late_fee": penalty,
        "value_date": max(value_date(today, method, party["country"]).isoformat(), invoice["not_before"]),
        "acquirer_ref": None,
    }


def note_attempt(ctx: Context, payment: Json) -> None:
    """A charge that timed out leaves no row, so treasury looks here."""
    attempts = ctx.memory.setdefault("recent_attempts", {})
    attempts[payment["id"]] = payment["amount"]
    while len(attempts) > ctx.setting("attempts.remembered"):
        del attempts[next(iter(attempts))]


async def start_dunning(ctx: Context, payment: Json, reason: str, party: Party) -> None:
    await ctx.db.execute(
        "INSERT OR IGNORE INTO dunning_cases (invoice, account_id, reminders_sent, remind_at) VALUES (?, ?, 0, ?)",
        payment["invoice"],
        party["account"],
        next_reminder(0, epoch(ctx.now)),
    )
    ctx.log.warning("payment declined", invoice=payment["invoice"], amount=payment["amount"], reason=reason)
    ctx.metrics.count("payments_declined_total", method=payment["method"])
    await ctx.publish("payment.overdue", {"party": party, "invoice": payment["invoice"], "reminder": 0})


async def announce(ctx: Context, payment: Json, party: Party) -> None:
    if payment["status"] == "settled":
        await ctx.publish("payment.settled", {"party": party, "payment": payment_view(payment)})


@service.route("POST", "/payments")
async def pay(ctx: Context, request: Request) -> Json:
    party, order = party_of(ctx), request.body
    payment_id = derived_id("pay", party["account"], order["key"])
    earlier = await find_payment(ctx, payment_id, party["account"])
    if earlier is not None:
        await announce(ctx, earlier, party)
        return payment_view(earlier)
    invoice = await ctx.call(
        "invoicing", "GET", f"/invoices/{order['invoice']}/payable", query={"method": order["method"]}
    )
    payment = new_payment(ctx, payment_id, order, invoice, party)
    note_attempt(ctx, payment)
    if payment["method"] != "bank_transfer":
        payment["acquirer_ref"], declined = await take_payment(ctx, payment, invoice, party["country"])
        if declined is not None:
            await start_dunning(ctx, payment, declined, party)
            raise HttpError(402, declined)
    await insert_payment(ctx, payment, party["account"])
    await announce(ctx, payment, party)
    ctx.log.info(
        "payment taken",
        payment=payment_id,
        invoice=invoice["id"],
        status=payment["status"],
        amount=payment["amount"],
        surcharge=payment["surcharge"],
        late_fee=payment["late_fee"],
        days_overdue=invoice["days_overdue"],
        currency=payment["currency"],
        value_date=payment["value_date"],
    )
    ctx.metrics.count("payments_total", method=payment["method"])
    ctx.metrics.observe("payment_amount_minor", payment["amount"], currency=payment["currency"])
    ctx.metrics.count(
        "payment_fees_minor_total", payment["surcharge"] + payment["late_fee"], currency=payment["currency"]
    )
    return payment_view(payment)


@service.route("GET", "/payments/{payment_id}")
async def show_receipt(ctx: Context, request: Request, payment_id: str) -> Json:
    payment = await load_payment(ctx, payment_id, party_of(ctx)["account"])
    receipt = read_receipt(payment)
    ctx.log.info(
        "receipt shown",
        payment=payment_id,
        paid_with=receipt["paid_with"],
        amount_text=receipt["amount_text"],
        reference=receipt.get("reference"),
        mandate=receipt.get("mandate"),
    )
    return {**payment_view(payment), **receipt}


async def refunded_otherwise(ctx: Context, payment_id: str, refund_id: str) -> int:
    rows = await ctx.db.all(
        "SELECT amount FROM refunds WHERE payment_id = ? AND id != ?", payment_id, refund_id
    )
    return sum(row["amount"] for row in rows)


@service.route("POST", "/payments/{payment_id}/refunds")
async def refund(ctx: Context, request: Request, payment_id: str) -> Json:
    party, order = party_of(ctx), request.body
    payment = await load_payment(ctx, payment_id, party["account"])
    if payment["status"] != "settled":
        raise HttpError(409, "payment_not_settled")
    refund_id = derived_id("ref", party["account"], order["key"])
    amount = chargeable(order["amount"], payment["currency"])
    left = refundable(payment, await refunded_otherwise(ctx, payment_id, refund_id))
    if amount <= 0 or amount > left:
        raise HttpError(422, "invalid_refund_amount")
    await give_back(ctx, refund_id, payment, amount, order.get("reason") or "requested_by_customer")
    await ctx.db.execute(
        "INSERT OR IGNORE INTO refunds (id, payment_id, amount) VALUES (?, ?, ?)",
        refund_id,
        payment_id,
        amount,
    )
    outcome = {
        "id": refund_id,
        "amount": amount,
        "refundable": left - amount,
        "currency": payment["currency"],
    }
    await ctx.publish(
        "payment.refunded", {"party": party, "refund": {**outcome, "method": payment["method"]}}
    )
    ctx.log.info(
        "payment refunded",
        payment=payment_id,
        amount=amount,
        refundable=left - amount,
        currency=payment["currency"],
    )
    ctx.metrics.count("refunds_minor_total", amount, currency=payment["currency"])
    return outcome


@service.consumer("payment.settled")
async def close_dunning(ctx: Context, message: Json) -> None:
    await ctx.db.execute("DELETE FROM dunning_cases WHERE invoice = ?", message["payment"]["invoice"])


@service.job("send-reminders")
async def send_reminders(ctx: Context) -> None:
    now = epoch(ctx.now)
    cases = await ctx.db.all(
        "SELECT * FROM dunning_cases WHERE remind_at <= ? ORDER BY remind_at LIMIT ?",
        now,
        ctx.setting("dunning.batch_size"),
    )
    for case in cases:
        party = await ctx.call("identity", "GET", f"/profiles/{case['account_id']}")
        sent = case["reminders_sent"] + 1
        await ctx.publish("payment.overdue", {"party": party, "invoice": case["invoice"], "reminder": sent})
        await ctx.db.execute(
            "UPDATE dunning_cases SET reminders_sent = ?, remind_at = ? WHERE invoice = ?",
            sent,
            next_reminder(sent, now),
            case["invoice"],
        )
    ctx.log.info("reminders sent", reminders=len(cases))


@service.job("rebuild-receipts")
async def rebuild_receipts(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    payments = await ctx.db.all(f"SELECT {COLUMNS} FROM payments WHERE created_at >= ?", since)
    for payment in payments:
        await ctx.db.execute(
            "UPDATE payments SET receipt = ? WHERE id = ?", dump(receipt_document(payment)), payment["id"]
        )
    ctx.log.info("receipts rebuilt", payments=len(payments))
