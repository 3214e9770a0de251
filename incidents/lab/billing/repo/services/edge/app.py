"""The public API."""

from kit import Context, Json, Request, Service
from shared.cursors import in_batches

from services.edge.admission import admit, idempotency_key
from services.edge.inbound import (
    cancellation_from,
    details_from,
    events_from,
    order_from,
    page_query,
    payment_from,
    refund_from,
)
from services.edge.outbound import shaped

service = Service()


def reply(ctx: Context, body: Json, version: str) -> Json:
    return shaped(body, version, ctx.headers["qm-currency"])


def keyed(payload: Json, request: Request) -> Json:
    return {**payload, "key": idempotency_key(request)}


@service.route("GET", "/v1/plans")
async def list_plans(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "plans:read")
    query = {"cycle": request.query.get("cycle", "monthly")}
    return reply(ctx, await ctx.call("pricebook", "GET", "/price-list", query=query), version)


@service.route("POST", "/v1/quotes")
async def create_quote(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "plans:read")
    order = order_from(request.body, version)
    return reply(ctx, await ctx.call("subscriptions", "POST", "/quotes", order), version)


@service.route("POST", "/v1/subscriptions")
async def create_subscription(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "subscriptions:write")
    order = keyed(order_from(request.body, version), request)
    return reply(ctx, await ctx.call("subscriptions", "POST", "/subscriptions", order), version)


@service.route("GET", "/v1/subscriptions/{subscription}")
async def get_subscription(ctx: Context, request: Request, subscription: str) -> Json:
    version = await admit(ctx, request, "subscriptions:read")
    return reply(ctx, await ctx.call("subscriptions", "GET", f"/subscriptions/{subscription}"), version)


@service.route("POST", "/v1/subscriptions/{subscription}/changes")
async def change_subscription(ctx: Context, request: Request, subscription: str) -> Json:
    version = await admit(ctx, request, "subscriptions:write")
    order = keyed(order_from(request.body, version), request)
    changed = await ctx.call("subscriptions", "POST", f"/subscriptions/{subscription}/changes", order)
    return reply(ctx, changed, version)


@service.route("POST", "/v1/subscriptions/{subscription}/cancellation")
async def cancel_subscription(ctx: Context, request: Request, subscription: str) -> Json:
    version = await admit(ctx, request, "subscriptions:write")
    wish = keyed(cancellation_from(request.body, version), request)
    cancelled = await ctx.call("subscriptions", "POST", f"/subscriptions/{subscription}/cancellation", wish)
    return reply(ctx, cancelled, version)


@service.route("GET", "/v1/subscriptions/{subscription}/entitlements")
async def get_entitlements(ctx: Context, request: Request, subscription: str) -> Json:
    version = await admit(ctx, request, "subscriptions:read")
    return reply(ctx, await ctx.call("entitlements", "GET", f"/grants/{subscription}"), version)


@service.route("POST", "/v1/usage")
async def report_usage(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "usage:write")
    accepted = 0
    for batch in in_batches(events_from(request.body, version), ctx.setting("usage.batch_size")):
        receipt = await ctx.call("metering", "POST", "/events", {"events": batch})
        accepted += receipt["accepted"]
    return {"accepted": accepted}


@service.route("GET", "/v1/usage")
async def get_usage(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "usage:read")
    return reply(ctx, await ctx.call("metering", "GET", "/charges"), version)


@service.route("GET", "/v1/invoices")
async def list_invoices(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "invoices:read")
    query = page_query(request.query, version, ctx.setting("paging.largest_page"))
    return reply(ctx, await ctx.call("invoicing", "GET", "/invoices", query=query), version)


@service.route("GET", "/v1/invoices/{invoice}")
async def get_invoice(ctx: Context, request: Request, invoice: str) -> Json:
    version = await admit(ctx, request, "invoices:read")
    return reply(ctx, await ctx.call("invoicing", "GET", f"/invoices/{invoice}"), version)


@service.route("POST", "/v1/invoices/{invoice}/payments")
async def pay_invoice(ctx: Context, request: Request, invoice: str) -> Json:
    version = await admit(ctx, request, "payments:write")
    payment = keyed(payment_from(request.body, version), request)
    payment["invoice"] = invoice
    return reply(ctx, await ctx.call("collections", "POST", "/payments", payment), version)


@service.route("GET", "/v1/payments/{payment}")
async def get_receipt(ctx: Context, request: Request, payment: str) -> Json:
    version = await admit(ctx, request, "invoices:read")
    return reply(ctx, await ctx.call("collections", "GET", f"/payments/{payment}"), version)


@service.route("POST", "/v1/payments/{payment}/refunds")
async def refund_payment(ctx: Context, request: Request, payment: str) -> Json:
    version = await admit(ctx, request, "payments:write")
    refund = keyed(refund_from(request.body, version, ctx.headers["qm-currency"]), request)
    return reply(ctx, await ctx.call("collections", "POST", f"/payments/{payment}/refunds", refund), version)


@service.route("GET", "/v1/statement")
async def get_statement(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "invoices:read")
    return reply(ctx, await ctx.call("ledger", "GET", "/statement"), version)


@service.route("PUT", "/v1/account")
async def update_account(ctx: Context, request: Request) -> Json:
    version = await admit(ctx, request, "account:write")
    return await ctx.call("identity", "PUT", "/details", details_from(request.body, version))


@service.route("GET", "/v1/account")
async def get_account(ctx: Context, request: Request) -> Json:
    await admit(ctx, request, "account:read")
    return await ctx.call("identity", "GET", "/details")
