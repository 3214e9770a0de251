from kit import Context, HttpError, Json
from shared.documents import dump, load

COLUMNS = "id, account_id, plan, cycle, seats, status, price, period_start, period_end"


async def load_subscription(ctx: Context, subscription_id: str, account: str) -> Json:
    row = await ctx.db.one(
        f"SELECT {COLUMNS} FROM subscriptions WHERE id = ? AND account_id = ?", subscription_id, account
    )
    if row is None:
        raise HttpError(404, "no_such_subscription")
    return row


async def oldest_running(ctx: Context, account: str) -> Json | None:
    return await ctx.db.one(
        f"""SELECT {COLUMNS} FROM subscriptions
            WHERE account_id = ? AND status != 'cancelled'
            ORDER BY period_start LIMIT 1""",
        account,
    )


async def due_for_renewal(ctx: Context, now: int, limit: int) -> list[Json]:
    return await ctx.db.all(
        f"SELECT {COLUMNS} FROM subscriptions WHERE renews_at <= ? ORDER BY renews_at LIMIT ?", now, limit
    )


async def save_subscription(ctx: Context, subscription: Json, renews_at: int | None) -> None:
    await ctx.db.execute(
        """INSERT OR REPLACE INTO subscriptions
               (id, account_id, plan, cycle, seats, status, price, period_start, period_end, renews_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        subscription["id"],
        subscription["account_id"],
        subscription["plan"],
        subscription["cycle"],
        subscription["seats"],
        subscription["status"],
        subscription["price"],
        subscription["period_start"],
        subscription["period_end"],
        renews_at,
    )


async def earlier_outcome(ctx: Context, account: str, key: str) -> Json | None:
    row = await ctx.db.one("SELECT outcome FROM operations WHERE account_id = ? AND key = ?", account, key)
    return None if row is None else load(row["outcome"])


async def save_outcome(ctx: Context, account: str, key: str, outcome: Json) -> None:
    await ctx.db.execute(
        "INSERT OR IGNORE INTO operations (account_id, key, outcome) VALUES (?, ?, ?)",
        account,
        key,
        dump(outcome),
    )
