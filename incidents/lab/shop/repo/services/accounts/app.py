"""Customers, their addresses, their loyalty points and their inbox."""

import json

from kit import Context, HttpError, Json, Request, Service
from shared.checks import found
from shared.clock import hours_ago, stamp
from shared.shopper import shopper_of

from services.accounts.addresses import ADDRESS_COLUMNS, build_label, checked_address, mailbox
from services.accounts.loyalty import build_statement, points_for, statement_view

service = Service()


@service.route("POST", "/sessions/verify")
async def verify_session(ctx: Context, request: Request) -> Json:
    customer = await ctx.db.one(
        "SELECT id, plan, country, currency FROM customers WHERE token = ? AND tenant = ?",
        request.body["token"],
        request.body["tenant"],
    )
    if customer is None:
        raise HttpError(401, "not_signed_in")
    return customer


@service.route("GET", "/contact")
async def get_contact(ctx: Context, request: Request) -> Json:
    """Where to deliver to and where to write to."""
    shopper = shopper_of(ctx)
    key = f"contact:{shopper.tenant}:{shopper.customer_id}"
    contact: Json | None = await ctx.cache.get(key)
    if contact is None:
        contact = await load_contact(ctx, shopper.customer_id)
        await ctx.cache.set(key, contact, ctx.setting("contact.cache_seconds"))
    return contact


async def load_contact(ctx: Context, customer_id: str) -> Json:
    stored = await ctx.db.one(
        "SELECT a.*, c.email, c.vat_id FROM addresses a JOIN customers c ON c.id = a.customer_id "
        "WHERE a.customer_id = ?",
        customer_id,
    )
    row = found(stored, "no_address")
    # Addresses that were imported from a shop's earlier platform have no label yet.
    label = json.loads(row["label"]) if row["label"] else build_label(row)
    return {"address": label, "email": mailbox(row["email"]), "vat_id": row["vat_id"]}


@service.route("PUT", "/address")
async def put_address(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    address = checked_address(request.body, shopper.country)
    await ctx.db.execute(
        "INSERT OR REPLACE INTO addresses (customer_id, name, kind, street, unit, company, city, region, "
        "postcode, country, phone, label, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        shopper.customer_id,
        *[address[name] for name in ADDRESS_COLUMNS],
        json.dumps(build_label(address)),
        stamp(ctx.now),
    )
    await ctx.cache.delete(f"contact:{shopper.tenant}:{shopper.customer_id}")
    ctx.log.info("address saved", customer_id=shopper.customer_id, kind=address["kind"], city=address["city"])
    ctx.metrics.count("addresses_saved_total", country=shopper.country)
    return {"name": address["name"], "kind": address["kind"], "city": address["city"]}


@service.route("GET", "/loyalty")
async def get_loyalty(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    row = await ctx.db.one("SELECT document FROM statements WHERE customer_id = ?", shopper.customer_id)
    if row is None:
        statement = build_statement(
            await load_entries(ctx, shopper.customer_id), shopper.tenant, shopper.country
        )
    else:
        statement = json.loads(row["document"])
    view = statement_view(statement, shopper, ctx.setting("loyalty.cents_per_point"))
    ctx.log.info("loyalty shown", customer_id=shopper.customer_id, **view)
    return view


@service.route("GET", "/inbox")
async def get_inbox(ctx: Context, request: Request) -> Json:
    messages = await ctx.db.all(
        "SELECT subject, body FROM inbox WHERE customer_id = ? ORDER BY kind, reference LIMIT 20",
        shopper_of(ctx).customer_id,
    )
    return {"messages": messages}


async def load_entries(ctx: Context, customer_id: str) -> list[Json]:
    return await ctx.db.all(
        "SELECT points, earned_at FROM points WHERE customer_id = ? ORDER BY earned_at", customer_id
    )


async def write_statement(ctx: Context, customer_id: str, tenant: str, country: str) -> None:
    statement = build_statement(await load_entries(ctx, customer_id), tenant, country)
    await ctx.db.execute(
        "INSERT OR REPLACE INTO statements (customer_id, document, updated_at) VALUES (?, ?, ?)",
        customer_id,
        json.dumps(statement),
        stamp(ctx.now),
    )


@service.consumer("order.placed")
async def award_points(ctx: Context, order: Json) -> None:
    points = points_for(order)
    await ctx.db.execute(
        "INSERT OR IGNORE INTO points (customer_id, order_id, points, earned_at) VALUES (?, ?, ?, ?)",
        order["customer_id"],
        order["id"],
        points,
        order["placed_at"],
    )
    await write_statement(ctx, order["customer_id"], order["tenant"], order["country"])
    ctx.log.info("points awarded", order_id=order["id"], points=points)
    ctx.metrics.observe("loyalty_points_awarded", points, tenant=order["tenant"])


@service.consumer("order.cancelled")
async def withdraw_points(ctx: Context, order: Json) -> None:
    await ctx.db.execute(
        "DELETE FROM points WHERE customer_id = ? AND order_id = ?", order["customer_id"], order["id"]
    )
    await write_statement(ctx, order["customer_id"], order["tenant"], order["country"])


@service.job("rebuild-loyalty-statements")
async def rebuild_statements(ctx: Context) -> None:
    customers = await ctx.db.all(
        "SELECT c.id, c.tenant, c.country FROM statements s JOIN customers c ON c.id = s.customer_id "
        "WHERE s.updated_at >= ?",
        hours_ago(ctx.now, ctx.setting("rebuild.hours")),
    )
    for customer in customers:
        await write_statement(ctx, customer["id"], customer["tenant"], customer["country"])
    ctx.log.info("statements rebuilt", count=len(customers))


@service.job("rebuild-address-labels")
async def rebuild_labels(ctx: Context) -> None:
    addresses = await ctx.db.all(
        "SELECT a.*, c.tenant FROM addresses a JOIN customers c ON c.id = a.customer_id WHERE a.updated_at >= ?",
        hours_ago(ctx.now, ctx.setting("rebuild.hours")),
    )
    for address in addresses:
        label = json.dumps(build_label(address))
        await ctx.db.execute(
            "UPDATE addresses SET label = ? WHERE customer_id = ?", label, address["customer_id"]
        )
        await ctx.cache.delete(f"contact:{address['tenant']}:{address['customer_id']}")
    ctx.log.info("labels rebuilt", count=len(addresses))
