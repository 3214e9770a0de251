"""Plans, prices and rate cards."""

from kit import Context, HttpError, Json, Request, Service
from shared.amounts import display
from shared.party import Party, party_of
from shared.periods import CYCLES

from services.pricebook.pricing import (
    cycle_price,
    is_listed,
    list_micros,
    local_price,
    local_unit_price,
    most_popular,
    offered_tiers,
    subscription_price,
    term_of,
)

service = Service()


async def exchange_rate(ctx: Context, currency: str) -> int:
    if currency == "USD":
        return 1_000_000
    row = await ctx.db.one("SELECT rate_micros FROM exchange_rates WHERE currency = ?", currency)
    if row is None:
        raise HttpError(422, "unsupported_currency")
    return int(row["rate_micros"])


def localised(plan: Json, currency: str, rate: int) -> Json:
    return {
        "code": plan["code"],
        "price": local_price(plan["base_cents"], currency, rate),
        "seat_price": local_price(plan["seat_cents"], currency, rate),
        "included_seats": plan["included_seats"],
        "min_seats": plan["min_seats"],
    }


async def local_plans(ctx: Context, tenant: str, currency: str) -> list[Json]:
    key = f"plans:{tenant}:{currency}"
    cached: list[Json] | None = await ctx.cache.get(key)
    if cached is not None:
        return cached
    rate = await exchange_rate(ctx, currency)
    rows = await ctx.db.all("SELECT * FROM plans WHERE tenant = ? ORDER BY position", tenant)
    plans = [localised(row, currency, rate) for row in rows]
    await ctx.cache.set(key, plans, ctx.setting("cache.plans_seconds"))
    return plans


async def plan_demand(ctx: Context, tenant: str, currency: str) -> list[Json]:
    """A year of sign-ups by plan. The warehouse reloads the table once a month."""
    key = f"demand:{tenant}:{currency}"
    cached: list[Json] | None = await ctx.cache.get(key)
    if cached is not None:
        return cached
    demand = await ctx.db.all(
        """SELECT plan,
                  SUM(signups) AS overall,
                  SUM(CASE WHEN tenant = ? THEN signups ELSE 0 END) AS of_tenant,
                  SUM(CASE WHEN tenant = ? AND currency = ? THEN signups ELSE 0 END) AS in_currency
           FROM signup_counts
           GROUP BY plan
           ORDER BY plan""",
        tenant,
        tenant,
        currency,
    )
    await ctx.cache.set(key, demand, ctx.setting("cache.demand_seconds"))
    return demand


def checked_cycle(cycle: str) -> str:
    if cycle not in CYCLES:
        raise HttpError(422, "unknown_cycle")
    return cycle


def list_entry(plan: Json, cycle: str, party: Party) -> Json:
    price = cycle_price(plan["price"], cycle, party["tenant"], plan["code"])
    return {
        "code": plan["code"],
        "price": price,
        "seat_price": cycle_price(plan["seat_price"], cycle, party["tenant"], plan["code"]),
        "label": display(price, party["currency"], party["country"]),
    }


@service.route("GET", "/price-list")
async def price_list(ctx: Context, request: Request) -> Json:
    party = party_of(ctx)
    tenant, currency = party["tenant"], party["currency"]
    cycle = checked_cycle(request.query["cycle"])
    plans = await local_plans(ctx, tenant, currency)
    entries = [list_entry(plan, cycle, party) for plan in plans if is_listed(plan, tenant)]
    popular = most_popular(await plan_demand(ctx, tenant, currency), [entry["code"] for entry in entries])
    ctx.log.info(
        "price list served",
        currency=currency,
        popular=popular,
        prices=" ".join(f"{entry['code']}={entry['price']}+{entry['seat_price']}" for entry in entries),
        top_label=entries[-1]["label"],
    )
    ctx.metrics.observe("list_price_entry_minor", entries[0]["price"], currency=currency)
    return {"currency": currency, "cycle": cycle, "plans": entries, "most_popular": popular}


def check_on_sale(ctx: Context, term: str) -> None:
    if term not in ctx.setting("terms.on_sale"):
        raise HttpError(422, "term_not_on_sale")


@service.route("POST", "/prices")
async def price_subscription(ctx: Context, request: Request) -> Json:
    party, order = party_of(ctx), request.body
    cycle = term_of(order["cycle"])
    check_on_sale(ctx, cycle)
    for plan in await local_plans(ctx, party["tenant"], party["currency"]):
        if plan["code"] == order["plan"]:
            return subscription_price(plan, order["seats"], cycle, party["tenant"])
    raise HttpError(404, "no_such_plan")


async def load_rate_card(ctx: Context, plan: str, tenant: str, currency: str) -> Json:
    rate = await exchange_rate(ctx, currency)
    rows = await ctx.db.all(
        "SELECT meter, up_to, unit_micros FROM meter_tiers WHERE plan = ? ORDER BY meter, position", plan
    )
    meters: dict[str, list[Json]] = {}
    for row in rows:
        price = local_unit_price(list_micros(row, tenant), currency, rate, tenant)
        meters.setdefault(row["meter"], []).append({"up_to": row["up_to"], "unit_micros": price})
    return {
        "plan": plan,
        "meters": {name: offered_tiers(plan, name, tiers) for name, tiers in meters.items()},
    }


@service.route("GET", "/rate-cards/{plan}")
async def rate_card(ctx: Context, request: Request, plan: str) -> Json:
    party = party_of(ctx)
    key = f"rates:{party['tenant']}:{plan}:{party['currency']}"
    card: Json | None = await ctx.cache.get(key)
    if card is None:
        card = await load_rate_card(ctx, plan, party["tenant"], party["currency"])
        await ctx.cache.set(key, card, 600)
    return card
