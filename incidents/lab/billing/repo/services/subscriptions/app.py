"""Quotes, sign-ups, changes, cancellations and renewals."""

from datetime import date

from kit import Context, HttpError, Json, Request, Service
from shared.keys import derived_id
from shared.party import Party, act_for, party_of
from shared.periods import days_left, epoch, local_date, period_end

from services.subscriptions.lifecycle import (
    bundled_meters,
    cancellation_date,
    collection_deadline,
    cycle_in,
    first_period,
    gets_unused_time_back,
    line_item,
    perks_of,
    plan_code,
    public_view,
    renewal_time,
    seats_for,
    setup_fee,
)
from services.subscriptions.orders import check_seats, concession, invoice_order, priced_as, whole_packs
from services.subscriptions.proration import prorate, prorate_in_integers
from services.subscriptions.store import (
    due_for_renewal,
    earlier_outcome,
    load_subscription,
    oldest_running,
    save_outcome,
    save_subscription,
)

service = Service()


def unused_part(ctx: Context, amount: int, subscription: Json, party: Party) -> int:
    today = local_date(ctx.now, party["country"])
    start = date.fromisoformat(subscription["period_start"])
    end = date.fromisoformat(subscription["period_end"])
    if ctx.flag("integer_proration"):
        return prorate_in_integers(amount, today, start, end, subscription["cycle"], party["tenant"])
    return prorate(amount, today, start, end, subscription["cycle"], party["tenant"])


async def fetch_price(ctx: Context, plan: str, seats: int, cycle: str) -> Json:
    check_seats(seats, ctx.setting("orders.most_seats"))
    order = {
        "plan": plan,
        "seats": whole_packs(seats, plan, ctx.headers["qm-tenant"]),
        "cycle": priced_as(cycle),
    }
    return await ctx.call("pricebook", "POST", "/prices", order)


def opening_items(ctx: Context, subscription: Json, price: Json, party: Party) -> list[Json]:
    plan, cycle = subscription["plan"], subscription["cycle"]
    if subscription["status"] == "trialing":
        return [line_item("plan", f"{plan} trial", 0)]
    items = [line_item("plan", f"{plan} plan", unused_part(ctx, price["base"], subscription, party))]
    amount = unused_part(ctx, price["for_seats"], subscription, party)
    items.append(line_item("seats", f"{price['seats']} seats", amount))
    fee = setup_fee(party["tenant"], plan, price["base"], cycle)
    if fee > 0:
        items.append(line_item("setup", "set-up", fee))
    return items


async def draft(ctx: Context, order: Json, party: Party) -> tuple[Json, list[Json]]:
    """A new subscription without an id, and the items of its first invoice."""
    plan, cycle = plan_code(order), cycle_in(order)
    price = await fetch_price(ctx, plan, seats_for(order, plan), cycle)
    today = local_date(ctx.now, party["country"])
    status, end = first_period(today, party["tenant"], plan, cycle)
    subscription = {
        "account_id": party["account"],
        "plan": plan,
        "cycle": cycle,
        "seats": price["seats"],
        "status": status,
        "price": price["price"],
        "period_start": today.isoformat(),
        "period_end": end.isoformat(),
    }
    return subscription, opening_items(ctx, subscription, price, party)


async def bill(ctx: Context, subscription: Json, items: list[Json], key: str, coupon: str | None) -> Json:
    order = invoice_order(items, coupon, subscription["cycle"], party_of(ctx))
    return await ctx.call("invoicing", "POST", "/invoices", {"key": key, **order})


def next_renewal(subscription: Json, country: str) -> int | None:
    if subscription["status"] in ("cancelled", "ending"):
        return None
    return renewal_time(date.fromisoformat(subscription["period_end"]), country)


async def announce(ctx: Context, subscription: Json, party: Party) -> None:
    message = {
        "party": party,
        "subscription": public_view(subscription),
        "extras": {
            "collect_until": collection_deadline(subscription),
            "perks": perks_of(subscription["cycle"]),
        },
        "at": epoch(ctx.now),
    }
    await ctx.publish("subscription.changed", message)


async def commit(ctx: Context, subscription: Json, invoice: Json | None, key: str, party: Party) -> Json:
    outcome = {**public_view(subscription), "invoice": invoice}
    async with ctx.db.transaction():
        await save_subscription(ctx, subscription, next_renewal(subscription, party["country"]))
        await save_outcome(ctx, party["account"], key, outcome)
    await announce(ctx, subscription, party)
    return outcome


async def replayed(ctx: Context, key: str, party: Party) -> Json | None:
    """The first attempt may have ended before its event went out, so that is sent again."""
    outcome = await earlier_outcome(ctx, party["account"], key)
    if outcome is not None:
        await announce(ctx, outcome, party)
    return outcome


async def running_subscription(ctx: Context, subscription_id: str, party: Party) -> Json:
    subscription = await load_subscription(ctx, subscription_id, party["account"])
    if subscription["status"] == "cancelled":
        raise HttpError(409, "subscription_cancelled")
    return subscription


def note_quote(ctx: Context, account: str, total: int) -> None:
    """Quotes aren't stored, and sales sometimes asks what a customer has just been told."""
    quotes = ctx.memory.setdefault("recent_quotes", {})
    quotes[account] = total
    if len(quotes) > ctx.setting("quotes.remembered"):
        del quotes[next(iter(quotes))]


@service.route("POST", "/quotes")
async def quote(ctx: Context, request: Request) -> Json:
    party = party_of(ctx)
    subscription, items = await draft(ctx, request.body, party)
    order = {"items": items, "coupon": request.body.get("coupon"), **concession(party)}
    totals = await ctx.call("invoicing", "POST", "/previews", order)
    note_quote(ctx, party["account"], totals["total"])
    ctx.log.info(
        "quote made",
        account=party["account"],
        seats=subscription["seats"],
        price=subscription["price"],
        period_end=subscription["period_end"],
        **totals,
    )
    ctx.metrics.count("quotes_total", tenant=party["tenant"])
    return {
        "seats": subscription["seats"],
        "price": subscription["price"],
        "period_end": subscription["period_end"],
        **totals,
    }


@service.route("POST", "/subscriptions")
async def subscribe(ctx: Context, request: Request) -> Json:
    party, key = party_of(ctx), request.body["key"]
    earlier = await replayed(ctx, key, party)
    if earlier is not None:
        return earlier
    subscription, items = await draft(ctx, request.body, party)
    subscription["id"] = derived_id("sub", party["account"], key)
    invoice = await bill(ctx, subscription, items, key, request.body.get("coupon"))
    ctx.log.info(
        "subscription started",
        subscription=subscription["id"],
        status=subscription["status"],
        seats=subscription["seats"],
        price=subscription["price"],
        period_start=subscription["period_start"],
        period_end=subscription["period_end"],
    )
    ctx.metrics.count("subscriptions_started_total", plan=subscription["plan"])
    ctx.metrics.observe("subscription_price_minor", subscription["price"], currency=party["currency"])
    return await commit(ctx, subscription, invoice, key, party)


@service.route("GET", "/subscriptions/{subscription_id}")
async def get_subscription(ctx: Context, request: Request, subscription_id: str) -> Json:
    party = party_of(ctx)
    subscription = await load_subscription(ctx, subscription_id, party["account"])
    start = date.fromisoformat(subscription["period_start"])
    end = date.fromisoformat(subscription["period_end"])
    left = days_left(local_date(ctx.now, party["country"]), start, end)
    ctx.log.info(
        "subscription shown", subscription=subscription_id, period_end=end.isoformat(), days_left=left
    )
    return {**public_view(subscription), "days_left": left}


@service.route("GET", "/metered-plan")
async def metered_plan(ctx: Context, request: Request) -> Json:
    """Usage is rated by the account's oldest running subscription."""
    party = party_of(ctx)
    subscription = await oldest_running(ctx, party["account"])
    if subscription is None:
        raise HttpError(404, "no_running_subscription")
    return {
        "plan": subscription["plan"],
        "seats": subscription["seats"],
        "bundled": bundled_meters(party["tenant"]),
    }


def change_items(ctx: Context, subscription: Json, price: Json, party: Party) -> list[Json]:
    """More is charged at once. Less is credited only where unused time is."""
    difference = unused_part(ctx, price["price"] - subscription["price"], subscription, party)
    if difference == 0 or subscription["status"] == "trialing":
        return []
    if difference < 0 and not gets_unused_time_back(party, subscription["cycle"]):
        return []
    return [line_item("proration", f"change to {price['plan']}, {price['seats']} seats", difference)]


@service.route("POST", "/subscriptions/{subscription_id}/changes")
async def change(ctx: Context, request: Request, subscription_id: str) -> Json:
    party, order, key = party_of(ctx), request.body, request.body["key"]
    earlier = await replayed(ctx, key, party)
    if earlier is not None:
        return earlier
    subscription = await running_subscription(ctx, subscription_id, party)
    plan = plan_code(order, subscription["plan"])
    price = await fetch_price(ctx, plan, seats_for(order, plan), subscription["cycle"])
    items = change_items(ctx, subscription, price, party)
    invoice = await bill(ctx, subscription, items, key, order.get("coupon")) if items else None
    prorated = items[0]["amount"] if items else 0
    ctx.log.info(
        "subscription changed",
        subscription=subscription_id,
        seats=price["seats"],
        previous_seats=subscription["seats"],
        price=price["price"],
        previous_price=subscription["price"],
        prorated=prorated,
        period_start=subscription["period_start"],
        period_end=subscription["period_end"],
    )
    ctx.metrics.observe("proration_minor", prorated, currency=party["currency"])
    subscription.update(plan=plan, seats=price["seats"], price=price["price"])
    return await commit(ctx, subscription, invoice, key, party)


def cancellation_credit(ctx: Context, subscription: Json, party: Party) -> int:
    if subscription["status"] == "trialing" or not gets_unused_time_back(party, subscription["cycle"]):
        return 0
    return unused_part(ctx, subscription["price"], subscription, party)


@service.route("POST", "/subscriptions/{subscription_id}/cancellation")
async def cancel(ctx: Context, request: Request, subscription_id: str) -> Json:
    party, key = party_of(ctx), request.body["key"]
    earlier = await replayed(ctx, key, party)
    if earlier is not None:
        return earlier
    subscription = await running_subscription(ctx, subscription_id, party)
    when = request.body["when"]
    today = local_date(ctx.now, party["country"])
    ends = cancellation_date(when, subscription, today)
    credit = cancellation_credit(ctx, subscription, party) if ends <= today else 0
    invoice = None
    if credit > 0:
        invoice = await bill(ctx, subscription, [line_item("proration", "unused time", -credit)], key, None)
    ctx.log.info(
        "subscription cancelled",
        subscription=subscription_id,
        ends=ends.isoformat(),
        paid_until=subscription["period_end"],
        price=subscription["price"],
        credit=credit,
    )
    ctx.metrics.count("cancellations_total", tenant=party["tenant"])
    subscription.update(status="cancelled" if ends <= today else "ending", period_end=ends.isoformat())
    return await commit(ctx, subscription, invoice, key, party)


async def renew(ctx: Context, subscription: Json) -> None:
    act_for(ctx, await ctx.call("identity", "GET", f"/profiles/{subscription['account_id']}"))
    party = party_of(ctx)
    start = date.fromisoformat(subscription["period_end"])
    end = period_end(start, subscription["cycle"])
    key = f"renewal:{subscription['id']}:{start}"
    items = [line_item("plan", f"{subscription['plan']} plan", subscription["price"])]
    invoice = await bill(ctx, subscription, items, key, None)
    subscription.update(status="active", period_start=start.isoformat(), period_end=end.isoformat())
    await commit(ctx, subscription, invoice, key, party)
    ctx.metrics.count("renewals_total", tenant=party["tenant"])


@service.job("renew-subscriptions")
async def renew_subscriptions(ctx: Context) -> None:
    due = await due_for_renewal(ctx, epoch(ctx.now), ctx.setting("renewals.batch_size"))
    for subscription in due:
        await renew(ctx, subscription)
    ctx.log.info("renewals run", renewed=len(due))
