"""Takes in usage, and rates it. Usage months are calendar months in the account's time zone."""

from datetime import UTC, datetime

from kit import Context, HttpError, Json, Request, Service
from shared.party import Party, party_of
from shared.periods import epoch, hours_ago, month_of

from services.metering.intake import check_quantities, reserved_quantity, stored_events
from services.metering.rating import rated_line
from services.metering.rollups import read_rollup, write_rollup

service = Service()


def event_month(event: Json, country: str) -> str:
    return month_of(datetime.fromtimestamp(event["at"], UTC), country)


async def insert_events(ctx: Context, events: list[Json], party: Party) -> list[str]:
    """Returns the months that they fall in."""
    values: list[str | int] = []
    months: dict[str, None] = {}
    for event in events:
        month = event_month(event, party["country"])
        months[month] = None
        quantity = reserved_quantity(event, party["tenant"])
        values += [party["account"], event["id"], month, event["meter"], quantity, event["at"]]
    rows = ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(events))
    await ctx.db.execute(
        f"INSERT OR IGNORE INTO usage_events (account_id, id, month, meter, quantity, at) VALUES {rows}",
        *values,
    )
    return sorted(months)


def note_batch(ctx: Context, account: str, events: list[Json]) -> None:
    """The last few batches, for answering "did you get my usage?"."""
    batches = ctx.memory.setdefault("recent_batches", {})
    batches[f"{account}:{events[0]['id']}"] = [event["id"] for event in events]
    while len(batches) > ctx.setting("intake.remembered_batches"):
        del batches[next(iter(batches))]


@service.route("POST", "/events")
async def record_events(ctx: Context, request: Request) -> Json:
    party, now = party_of(ctx), epoch(ctx.now)
    if len(request.body["events"]) > ctx.setting("intake.largest_batch"):
        raise HttpError(413, "batch_too_large")
    events = stored_events(request.body["events"], now)
    check_quantities(events, ctx.setting("intake.largest_quantity"))
    for month in await insert_events(ctx, events, party):
        await write_rollup(ctx, party["account"], month, party["tenant"], now)
    note_batch(ctx, party["account"], events)
    units = sum(event["quantity"] for event in events)
    ctx.log.info("usage recorded", account=party["account"], events=len(events), units=units)
    ctx.metrics.count("usage_events_total", len(events), tenant=party["tenant"])
    ctx.metrics.count("usage_units_total", units, tenant=party["tenant"])
    return {"accepted": len(events)}


async def month_totals(ctx: Context, party: Party, month: str) -> dict[str, int]:
    row = await ctx.db.one(
        "SELECT document FROM usage_rollups WHERE account_id = ? AND month = ?", party["account"], month
    )
    if row is None:
        return {}
    return read_rollup(row["document"], party["tenant"])


async def goodwill_credit(ctx: Context, account: str, month: str) -> int:
    """What the tenant's support has taken off this month's usage."""
    rows = await ctx.db.all(
        "SELECT amount FROM usage_credits WHERE account_id = ? AND month = ?", account, month
    )
    return sum(row["amount"] for row in rows)


@service.route("GET", "/charges")
async def usage_charges(ctx: Context, request: Request) -> Json:
    party = party_of(ctx)
    month = month_of(ctx.now, party["country"])
    totals = await month_totals(ctx, party, month)
    terms = await ctx.call("subscriptions", "GET", "/metered-plan")
    card = await ctx.call("pricebook", "GET", f"/rate-cards/{terms['plan']}")
    lines = [
        rated_line(meter, used, terms, card["meters"][meter], party["tenant"])
        for meter, used in totals.items()
    ]
    goodwill = await goodwill_credit(ctx, party["account"], month)
    total = max(sum(line["amount"] for line in lines) - goodwill, 0)
    ctx.log.info(
        "usage rated",
        account=party["account"],
        month=month,
        meters="; ".join(
            "{meter} used={used} billable={billable} amount={amount}".format(**line) for line in lines
        ),
        goodwill=goodwill,
        total=total,
        currency=party["currency"],
    )
    ctx.metrics.observe("usage_charge_minor", total, currency=party["currency"])
    return {"month": month, "currency": party["currency"], "meters": lines, "total": total}


@service.job("purge-old-usage")
async def purge_old_usage(ctx: Context) -> None:
    before = hours_ago(ctx.now, ctx.setting("retention.days") * 24)
    purged = await ctx.db.execute("DELETE FROM usage_events WHERE at < ?", before)
    ctx.log.info("old usage purged", events=purged)


@service.job("rebuild-usage-rollups")
async def rebuild_usage_rollups(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    rows = await ctx.db.all(
        "SELECT account_id, month, tenant, updated_at FROM usage_rollups WHERE updated_at >= ?", since
    )
    for row in rows:
        await write_rollup(ctx, row["account_id"], row["month"], row["tenant"], row["updated_at"])
    ctx.log.info("usage rollups rebuilt", rollups=len(rows))
