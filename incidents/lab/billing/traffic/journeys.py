"""The kinds of visit."""

from rca_mcp.lab.customers import ClientRequest, Customer, Dice, Journey, Requests

from .accounts import current_seats, subscription_id, tax_id_of
from .catalogue import PLACES
from .requests import (
    Body,
    get_entitlements,
    get_invoice,
    get_plans,
    get_receipt,
    get_statement,
    list_invoices,
    new_order,
    order_body,
    pay,
    payload,
    read_back,
    refund,
    usage_event,
)

EVENTS = {"small": 3, "medium": 9, "large": 27}


def compare_prices(customer: Customer, dice: Dice) -> Requests:
    """Looks at the prices twice, and asks for a quote in between."""
    if (yield get_plans(customer)).status != 200:
        return
    yield ClientRequest(
        "quote", "POST", "/v1/quotes", new_order(customer, "quote"), after=9, doing="getting a quote"
    )
    yield get_plans(customer, "monthly plans", "monthly", dice.between(5, 40))


def sign_up(customer: Customer, dice: Dice) -> Requests:
    """Takes a further subscription, reads and pays its invoice, and starts to use it."""
    yield get_plans(customer)
    order = new_order(customer, "signup")
    started = yield ClientRequest(
        "subscribe", "POST", "/v1/subscriptions", order, after=20, doing="subscribing"
    )
    invoice = started.body.get("invoice")
    if not invoice:
        return
    yield get_invoice(invoice["id"], dice)
    if invoice["status"] in ("open", "unpaid"):
        paid = yield from pay(customer, invoice["id"], dice)
        if "id" in paid.body:
            yield get_receipt(paid.body["id"], dice)
    else:
        yield get_statement(dice)
    yield get_entitlements(started.body["id"], dice)


def add_seats(customer: Customer, dice: Dice) -> Requests:
    """Grows the team. Those on the legacy plan move to Team as they do."""
    yield get_plans(customer)
    plan = "team" if customer.traits["plan"] == "legacy" else None
    order = order_body(customer, "grow", current_seats(customer) + dice.between(3, 4), plan)
    path = f"/v1/subscriptions/{subscription_id(customer)}/changes"
    changed = yield ClientRequest("add seats", "POST", path, order, after=15, doing="adding seats")
    if changed.status != 200:
        return
    if invoice := changed.body.get("invoice"):
        yield get_invoice(invoice["id"], dice)
    yield get_entitlements(subscription_id(customer), dice)
    yield get_statement(dice)


def drop_seat(customer: Customer, dice: Dice) -> Requests:
    """Gives up a seat, and looks for the credit."""
    path = f"/v1/subscriptions/{subscription_id(customer)}"
    yield get_plans(customer)
    yield ClientRequest("subscription", "GET", path, doing="looking at our subscription")
    order = order_body(customer, "shrink", current_seats(customer) - 1, None)
    changed = yield ClientRequest(
        "drop seat", "POST", f"{path}/changes", order, after=10, doing="removing a seat"
    )
    if changed.status == 200:
        yield get_statement(dice)


def cancel(customer: Customer, dice: Dice) -> Requests:
    """Cancels at once, except that a large account serves out its period."""
    path = f"/v1/subscriptions/{subscription_id(customer)}"
    yield ClientRequest("subscription", "GET", path, doing="looking at our subscription")
    waits = customer.traits["account_size"] == "large"
    version = customer.traits["client_version"]
    wish: Body = {"when": "period_end" if waits else "now"}
    if version == "2024-01":
        wish = {"at_period_end": waits}
    elif version == "2022-09" and not waits:
        wish = {}
    body = payload(customer, None, wish, "cancel")
    ended = yield ClientRequest("cancel", "POST", f"{path}/cancellation", body, after=25, doing="cancelling")
    if ended.status != 200:
        return
    if invoice := ended.body.get("invoice"):
        yield get_invoice(invoice["id"], dice)
    yield get_entitlements(subscription_id(customer), dice)


def report_usage(customer: Customer, dice: Dice) -> Requests:
    """Sends usage, and later asks what it costs. A medium account's collector sends one event twice."""
    size = customer.traits["account_size"]
    events = [usage_event(customer, number, dice) for number in range(EVENTS[size])]
    if size == "medium":
        events.insert(1, events[0])
    body: Body = {"events": events}
    if customer.traits["client_version"] == "2022-09":
        body = {
            "rows": [
                [one["id"], one["meter"], one["quantity"], one["unit"].upper(), one["at"]] for one in events
            ]
        }
    sent = yield ClientRequest("report usage", "POST", "/v1/usage", body, doing="reporting usage")
    if sent.status != 200:
        return
    yield read_back("usage", "/v1/usage", "checking what our usage costs", dice.between(20, 200))
    yield get_plans(customer)


def _settle(customer: Customer, dice: Dice, refunds: bool) -> Requests:
    listed = yield from list_invoices(customer)
    if not listed.body.get("invoices"):
        return
    paid = yield from pay(customer, listed.body["invoices"][0]["id"], dice)
    if "id" not in paid.body:
        return
    yield get_receipt(paid.body["id"], dice)
    if refunds and paid.body.get("status") == "settled":
        yield refund(customer, paid.body["id"], dice)
    yield get_statement(dice)


def pay_invoice(customer: Customer, dice: Dice) -> Requests:
    """Finds the unpaid invoice, pays it, and checks the receipt and the balance."""
    yield from _settle(customer, dice, refunds=False)


def get_refund(customer: Customer, dice: Dice) -> Requests:
    """Pays, and then gets a part of it back."""
    yield from _settle(customer, dice, refunds=True)


def update_details(customer: Customer, dice: Dice) -> Requests:
    """Saves a billing address, and reads it back."""
    version = customer.traits["client_version"]
    _, line, city, code = PLACES[customer.traits["country"]]
    email = (
        f" Billing.{customer.id}@Mail.example"
        if version == "2024-01"
        else f"billing.{customer.id}@mail.example"
    )
    fields: Body = {"name": f"Customer {customer.id}", "email": email}
    if tax_id := tax_id_of(customer):
        fields["tax_id"] = tax_id
    if version == "2022-09":
        fields |= {"street": line, "town": city, "zip": code}
    else:
        fields["address"] = {"line": line, "city": city} | ({"postal_code": code} if code else {})
    body = payload(customer, "account", fields, "details")
    saved = yield ClientRequest(
        "save details", "PUT", "/v1/account", body, doing="changing our billing address"
    )
    if saved.status != 200:
        return
    yield read_back("details", "/v1/account", "checking our billing address", dice.between(10, 180))
    yield get_plans(customer)


JOURNEYS = (
    Journey("compare prices", 17, compare_prices),
    Journey("sign up", 19, sign_up),
    Journey("add seats", 12, add_seats),
    Journey("drop a seat", 6, drop_seat),
    Journey("cancel", 7, cancel),
    Journey("report usage", 15, report_usage),
    Journey("pay an invoice", 9, pay_invoice),
    Journey("get a refund", 7, get_refund),
    Journey("update details", 8, update_details),
)
