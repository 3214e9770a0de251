"""Quote, reserve, charge, store. Each call can be repeated, since the order's id follows from the key."""

import json
from datetime import datetime
from hashlib import blake2b

from kit import Context, Json
from shared.clock import stamp
from shared.money import in_major_units
from shared.shopper import Shopper
from shared.tenants import order_number, shop_name

from services.orders.receipts import build_receipt
from services.orders.store import save_order

GIFT_MESSAGE_LENGTH = 60
DESCRIPTOR_LENGTH = 22
MOST_INSTALMENTS = 4
PAYMENT_STATUSES = {"captured": "confirmed", "on_account": "confirmed", "pending": "awaiting_payment"}


def order_id_for(customer_id: str, key: str) -> str:
    digest = blake2b(f"{customer_id}:{key}".encode(), digest_size=6)
    return f"ord_{digest.hexdigest()}"


def spelled_out(name: str) -> str:
    return name.replace("&", "and")


def statement_descriptor(tenant: str) -> str:
    """What the customer's bank statement shows. Banks take 22 capitals, digits and spaces."""
    name = spelled_out(shop_name(tenant)).upper()
    return name[:DESCRIPTOR_LENGTH]


def gift_note(message: str | None) -> str | None:
    if not message:
        return None
    if len(message) > GIFT_MESSAGE_LENGTH:
        return message[:GIFT_MESSAGE_LENGTH]
    return message


def within_credit_rules(payment: Json) -> Json:
    """More payments than this would be a consumer loan, for which we have no licence."""
    if payment.get("instalments", 0) > MOST_INSTALMENTS:
        return {**payment, "instalments": MOST_INSTALMENTS}
    return payment


def with_remittance(payment: Json, number: str) -> Json:
    """Accounting matches incoming transfers by the order's number."""
    if payment["method"] == "bank_transfer":
        return {**payment, "remittance": number.partition("-")[2]}
    return payment


def payment_request(payment: Json, quote: Json, tenant: str) -> Json:
    charge = {**payment, "amount": quote["total"], "descriptor": statement_descriptor(tenant)}
    if payment["method"] == "instalments":
        charge.setdefault("instalments", 3)
    return charge


def wanted_stock(line: Json) -> Json:
    """What has yet to come in is ordered from the supplier for this customer."""
    wanted = {name: line[name] for name in ("sku", "kind", "quantity")}
    if line["kind"] == "preorder":
        wanted["backorder"] = True
    return wanted


def stock_request(lines: list[Json]) -> Json:
    physical = [line for line in lines if line["kind"] != "digital"]
    return {"lines": [wanted_stock(line) for line in physical]}


def order_status(payment_state: str, delivery: str) -> str:
    """A download that has been paid for is delivered at once."""
    status = PAYMENT_STATUSES[payment_state]
    if delivery == "download" and status == "confirmed":
        return "delivered"
    return status


def new_order(order_id: str, shopper: Shopper, quote: Json, details: Json, now: datetime) -> Json:
    figures = {
        name: quote[name]
        for name in ("subtotal", "discount", "shipping", "wrapping", "tax", "total", "tax_scheme")
    }
    return {
        "id": order_id,
        **shopper._asdict(),
        **figures,
        "status": order_status(details["payment"]["state"], quote["delivery"]),
        "payment_method": details["payment"]["method"],
        "details": json.dumps(details),
        "placed_at": stamp(now),
    }


async def check_out(ctx: Context, shopper: Shopper, order_id: str, body: Json) -> tuple[Json, list[Json]]:
    options = {name: body[name] for name in ("coupon", "delivery", "gift_wrap")}
    quote = await ctx.call("cart", "POST", "/quote", options)
    lines = quote["lines"]
    stock = await ctx.call("inventory", "PUT", f"/reservations/{order_id}", stock_request(lines))
    chosen = with_remittance(within_credit_rules(body["payment"]), order_number(shopper.tenant, order_id))
    payment = await ctx.call(
        "payments", "PUT", f"/payments/{order_id}", payment_request(chosen, quote, shopper.tenant)
    )
    details = {
        "contact": quote["contact"],
        "delivery": quote["delivery"],
        "arrives": quote["arrives"],
        "warehouse": stock["warehouse"],
        "lane": stock["lane"],
        "gift_note": gift_note(body.get("gift_message")),
        "payment": payment,
    }
    order = new_order(order_id, shopper, quote, details, ctx.now)
    order["receipt"] = json.dumps(build_receipt(order, lines))
    await save_order(ctx, order, lines)
    ctx.log.info(
        "order placed",
        order_id=order_id,
        customer_id=shopper.customer_id,
        status=order["status"],
        lines=len(lines),
        delivery=quote["delivery"],
        total=order["total"],
        currency=shopper.currency,
    )
    ctx.metrics.count("orders_placed_total", tenant=shopper.tenant)
    ctx.metrics.observe(
        "order_value", in_major_units(order["total"], shopper.currency), currency=shopper.currency
    )
    return order, lines


def confirmation(order: Json) -> Json:
    details = json.loads(order["details"])
    return {
        "id": order["id"],
        "number": order_number(order["tenant"], order["id"]),
        "status": order["status"],
        "total": order["total"],
        "currency": order["currency"],
        "arrives": details["arrives"],
        "payment": details["payment"],
    }


def contract_language(country: str) -> str | None:
    """Where the law wants a sale confirmed in the local language."""
    if country in ("DE", "CH"):
        return "de"
    return "ja" if country == "JP" else None


def rewarded_amount(order: Json) -> int:
    """What counts for bonuses. Staff purchases are a benefit, and no sale."""
    if order["plan"] == "staff":
        return 0
    return int(order["subtotal"] - order["discount"])


def event_header(order: Json) -> Json:
    header = {name: order[name] for name in ("id", "customer_id", "tenant", "plan", "country", "currency")}
    header["email"] = json.loads(order["details"])["contact"]["email"]
    header["language"] = contract_language(order["country"])
    return header


def placed_event(order: Json, lines: list[Json]) -> Json:
    figures = {name: order[name] for name in ("subtotal", "discount", "total", "payment_method", "placed_at")}
    figures["rewardable"] = rewarded_amount(order)
    items = [{"kind": line["kind"], "grams": line["grams"], "quantity": line["quantity"]} for line in lines]
    return {**event_header(order), **figures, **json.loads(order["details"]), "items": items}
