"""Invoices, credit notes, coupons and credit balances."""

from datetime import date

from kit import Context, HttpError, Json, Request, Service
from shared.cursors import split_page
from shared.documents import dump, load
from shared.keys import derived_id
from shared.party import Party, party_of
from shared.periods import epoch, hours_ago, local_date

from services.invoicing.clearance import clear
from services.invoicing.document import invoice_document, read_document
from services.invoicing.payables import payable_view
from services.invoicing.sales import sale
from services.invoicing.store import (
    available_credit,
    find_invoice,
    insert_invoice,
    invoice_rows,
    load_invoice,
    purchase_orders,
    spend_credit,
)
from services.invoicing.totals import (
    coupon_code,
    credit_period,
    discount_for,
    due_date,
    invoice_number,
    limited_discount,
    opening_status,
    settle,
)

service = Service()


async def find_coupon(ctx: Context, tenant: str, code: str) -> Json | None:
    key = f"coupon:{tenant}:{code}"
    cached: Json | None = await ctx.cache.get(key)
    if cached is not None:
        return cached
    coupon = await ctx.db.one("SELECT * FROM coupons WHERE tenant = ? AND code = ?", tenant, code)
    if coupon is not None:
        await ctx.cache.set(key, coupon, 300)
    return coupon


async def usable_coupon(ctx: Context, given: str | None, party: Party) -> Json | None:
    """An expired coupon is passed over. One that never existed is the customer's typing error."""
    code = coupon_code(given)
    if code is None:
        return None
    if len(code) > ctx.setting("coupons.longest_code"):
        raise HttpError(422, "malformed_coupon")
    coupon = await find_coupon(ctx, party["tenant"], code)
    if coupon is None:
        raise HttpError(422, "unknown_coupon")
    if coupon["expires_at"] is not None and coupon["expires_at"] <= epoch(ctx.now):
        ctx.log.warning("coupon has expired", account=party["account"], coupon=code)
        return None
    return coupon


async def work_out(ctx: Context, order: Json, party: Party) -> tuple[Json, Json]:
    """The totals, and the tax assessment behind them."""
    subtotal = sum(item["amount"] for item in order["items"])
    coupon = await usable_coupon(ctx, order.get("coupon"), party)
    discount = limited_discount(
        discount_for(order, coupon, party), subtotal, ctx.setting("discounts.largest_bps")
    )
    assessment = await ctx.call("tax", "POST", "/assessments", sale(subtotal - discount, party))
    available = await available_credit(ctx, party["account"])
    return settle(subtotal, discount, assessment, available, party["currency"]), assessment


def summary(invoice: Json) -> Json:
    shown = {field: invoice[field] for field in ("id", "number", "status", "currency", "total", "due_on")}
    return {**shown, "currency": invoice["currency"].upper()}


@service.route("POST", "/previews")
async def preview(ctx: Context, request: Request) -> Json:
    totals, _ = await work_out(ctx, request.body, party_of(ctx))
    return totals


def new_invoice(ctx: Context, invoice_id: str, order: Json, totals: Json, party: Party) -> Json:
    today = local_date(ctx.now, party["country"])
    return {
        "id": invoice_id,
        "number": invoice_number(invoice_id, today, totals["total"], party),
        "status": opening_status(totals["total"]),
        "currency": totals["currency"],
        "total": totals["total"],
        "issued_at": epoch(ctx.now),
        "due_on": due_date(today, credit_period(order), party).isoformat(),
    }


async def announce(ctx: Context, invoice: Json, facts: Json) -> None:
    """An invoice for nothing, as at the start of a trial, is not booked or mailed."""
    if facts["totals"]["subtotal"] == 0:
        return
    await ctx.publish(
        "invoice.issued",
        {
            "party": facts["party"],
            "invoice": summary(invoice),
            "totals": facts["totals"],
            "inclusive": facts["assessment"]["inclusive"],
            "cycle": facts["cycle"],
        },
    )


def measure(ctx: Context, totals: Json, party: Party) -> None:
    ctx.metrics.count("invoices_issued_total", tenant=party["tenant"])
    ctx.metrics.observe("invoice_total_minor", totals["total"], currency=totals["currency"])
    ctx.metrics.observe("invoice_tax_minor", totals["tax"], currency=totals["currency"])
    if totals["discount"] > 0:
        ctx.metrics.count("discounts_minor_total", totals["discount"], currency=totals["currency"])
    if totals["credit"] > 0:
        ctx.metrics.count("credit_applied_minor_total", totals["credit"], currency=totals["currency"])


@service.route("POST", "/invoices")
async def issue(ctx: Context, request: Request) -> Json:
    party, order = party_of(ctx), request.body
    invoice_id = derived_id("inv", party["account"], order["key"])
    earlier = await find_invoice(ctx, invoice_id, party["account"])
    if earlier is not None:
        # The first attempt may have ended before its event went out.
        await announce(ctx, earlier, load(earlier["facts"]))
        return summary(earlier)
    totals, assessment = await work_out(ctx, order, party)
    invoice = new_invoice(ctx, invoice_id, order, totals, party)
    await clear(ctx, invoice["number"], totals, assessment, party)
    facts = {
        "party": party,
        "items": order["items"],
        "cycle": order["cycle"],
        "totals": totals,
        "assessment": assessment,
        "due_on": invoice["due_on"],
    }
    async with ctx.db.transaction():
        inserted = await insert_invoice(ctx, invoice, facts, invoice_document(facts))
        if inserted and totals["credit"] > 0:
            await spend_credit(ctx, party["account"], totals["credit"])
    await announce(ctx, invoice, facts)
    ctx.log.info(
        "invoice issued", invoice=invoice_id, number=invoice["number"], due_on=invoice["due_on"], **totals
    )
    measure(ctx, totals, party)
    return summary(invoice)


def days_overdue(invoice: Json, today: date) -> int:
    if invoice["status"] != "open":
        return 0
    late = today - date.fromisoformat(invoice["due_on"])
    return max(late.days, 0)


def page_size(query: dict[str, str], largest: int) -> int:
    asked = int(query.get("limit", "10"))
    return max(min(asked, largest), 1)


@service.route("GET", "/invoices")
async def list_invoices(ctx: Context, request: Request) -> Json:
    party = party_of(ctx)
    limit = page_size(request.query, ctx.setting("paging.largest_page"))
    rows = await invoice_rows(ctx, party["account"], party["tenant"], request.query.get("cursor"), limit)
    page, cursor = split_page(rows, limit)
    references = await purchase_orders(ctx, [row["id"] for row in page])
    today = local_date(ctx.now, party["country"])
    entries = [
        {
            **summary(row),
            "days_overdue": days_overdue(row, today),
            "purchase_order": references.get(row["id"]),
        }
        for row in page
    ]
    overdue = max((entry["days_overdue"] for entry in entries), default=0)
    ctx.log.info(
        "invoices listed",
        account=party["account"],
        invoices=len(entries),
        purchase_orders=len(references),
        days_overdue=overdue,
        next_cursor=cursor,
    )
    return {"invoices": entries, "next_cursor": cursor}


@service.route("GET", "/invoices/{invoice_id}")
async def show_invoice(ctx: Context, request: Request, invoice_id: str) -> Json:
    party = party_of(ctx)
    invoice = await load_invoice(ctx, invoice_id, party["account"])
    if invoice["document"] is None:
        # Imported invoices have only their figures.
        return summary(invoice)
    document = read_document(invoice["document"], invoice["total"], party)
    ctx.log.info(
        "invoice shown",
        invoice=invoice_id,
        title=document["title"],
        buyer=document["buyer"],
        rows=" | ".join(row["text"] for row in document["rows"]),
        total_text=document["total_text"],
        pay_by=document["pay_by"],
        notes=len(document["notes"]),
    )
    return {**summary(invoice), **document}


@service.route("GET", "/invoices/{invoice_id}/payable")
async def payable(ctx: Context, request: Request, invoice_id: str) -> Json:
    party = party_of(ctx)
    invoice = await load_invoice(ctx, invoice_id, party["account"])
    if invoice["status"] != "open":
        raise HttpError(409, "invoice_not_open")
    today = local_date(ctx.now, party["country"])
    view = payable_view(invoice, request.query["method"], today, party)
    return {**view, "days_overdue": days_overdue(invoice, today)}


@service.consumer("payment.settled")
async def mark_paid(ctx: Context, message: Json) -> None:
    await ctx.db.execute(
        "UPDATE invoices SET status = 'paid' WHERE id = ? AND status = 'open'", message["payment"]["invoice"]
    )


@service.job("rebuild-invoice-documents")
async def rebuild_invoice_documents(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    rows = await ctx.db.all(
        "SELECT id, facts FROM invoices WHERE issued_at >= ? AND facts IS NOT NULL", since
    )
    for row in rows:
        document = invoice_document(load(row["facts"]))
        await ctx.db.execute("UPDATE invoices SET document = ? WHERE id = ?", dump(document), row["id"])
    ctx.log.info("invoice documents rebuilt", invoices=len(rows))


@service.job("void-open-invoices")
async def void_open_invoices(ctx: Context) -> None:
    voided = await ctx.db.execute("UPDATE invoices SET status = 'void' WHERE status = 'open'")
    ctx.log.warning("all open invoices voided", invoices=voided)
