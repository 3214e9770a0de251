"""The payment tables."""

import json

from kit import Context, Json
from shared.clock import stamp

COLUMNS = "order_id, tenant, country, currency, method, amount_minor AS amount, outcome, refund_plan"


async def find_payment(ctx: Context, order_id: str) -> Json | None:
    return await ctx.db.one(f"SELECT {COLUMNS} FROM payments WHERE order_id = ?", order_id)


async def recent_payments(ctx: Context, since: str) -> list[Json]:
    return await ctx.db.all(f"SELECT {COLUMNS} FROM payments WHERE settled IN (0, 1) AND made_at >= ?", since)


async def save_payment(ctx: Context, payment: Json, refund_plan: Json) -> None:
    await ctx.db.execute(
        "INSERT OR IGNORE INTO payments (order_id, tenant, country, currency, method, amount_minor, "
        "outcome, refund_plan, settled, made_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
        *[
            payment[name]
            for name in ("order_id", "tenant", "country", "currency", "method", "amount", "outcome")
        ],
        json.dumps(refund_plan),
        stamp(ctx.now),
    )


async def gift_card_balance(ctx: Context, customer_id: str, order_id: str) -> int:
    """In US cents, leaving out what this order has taken."""
    rows = await ctx.db.all(
        "SELECT cents FROM gift_card_entries WHERE customer_id = ? AND reference != ?", customer_id, order_id
    )
    return sum(row["cents"] for row in rows)


async def debit_gift_card(ctx: Context, customer_id: str, order_id: str, cents: int) -> None:
    await ctx.db.execute(
        "INSERT OR IGNORE INTO gift_card_entries (customer_id, reference, cents) VALUES (?, ?, ?)",
        customer_id,
        order_id,
        -cents,
    )
