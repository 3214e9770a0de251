"""What customers do on a visit."""

from collections.abc import Generator

from rca_mcp.lab.customers import ClientRequest, Customer, Dice, Journey, Reply, Requests

from .addresses import typed_address
from .products import BASKET_CATEGORIES, CATEGORIES
from .requests import (
    cart_item,
    cart_request,
    checkout_request,
    history_request,
    inbox_request,
    listing_request,
    loyalty_request,
    product_request,
    quote_request,
)

SEARCHES = {
    "GB": "grey torch",
    "AU": "grey billy",
    "DE": "Lampe grau",
    "CH": "Lampe",
    "JP": "\uff4c\uff41\uff4d\uff50",
}


def _category(customer: Customer, dice: Dice) -> str:
    return BASKET_CATEGORIES.get(customer.traits["basket"]) or dice.choice(("home", "kitchen", "outdoors"))


def _pay(customer: Customer) -> Generator[ClientRequest, Reply, str | None]:
    """Checks out, and returns the order's id if there is one. A prepaid card is declined, and another is used."""
    if customer.traits["payment_method"] == "prepaid_card":
        yield checkout_request(customer, "checkout with prepaid card", declined=True)
    reply = yield checkout_request(customer, "checkout")
    return reply.body.get("id") if reply.status == 200 else None


def _track(customer: Customer, order_id: str) -> Requests:
    if customer.traits["basket"] != "digital":
        path = f"/v1/orders/{order_id}/tracking"
        yield ClientRequest("tracking", "GET", path, after=120, doing="tracking my parcel", insists=True)


def browse(customer: Customer, dice: Dice) -> Requests:
    """Two pages of a category, and one product."""
    category = _category(customer, dice)
    reply = yield listing_request(customer, category)
    if reply.body.get("next_page"):
        reply = yield listing_request(customer, category, 2)
    if reply.body.get("products"):
        yield product_request(dice.choice(reply.body["products"])["sku"])


def search_and_compare(customer: Customer, dice: Dice) -> Requests:
    """Searches, fills a cart and leaves at the total."""
    text = SEARCHES.get(customer.traits["country"], "the gray lamps")
    query = (
        {"keywords": text.replace(" ", "+")}
        if customer.traits["client_version"] == "web-4.9"
        else {"q": text}
    )
    reply = yield ClientRequest("search", "GET", "/v1/search", query=query, doing="searching for a product")
    if reply.body.get("products"):
        yield product_request(dice.choice(reply.body["products"])["sku"])
    if (yield cart_request(customer, dice, _category(customer, dice))).status == 200:
        yield quote_request(customer)


def buy(customer: Customer, dice: Dice) -> Requests:
    """Buys, and then reads the receipt, the tracking page and the points."""
    category = _category(customer, dice)
    yield listing_request(customer, category)
    if (yield cart_request(customer, dice, category)).status != 200:
        return
    yield quote_request(customer)
    if order_id := (yield from _pay(customer)):
        yield ClientRequest(
            "receipt", "GET", f"/v1/orders/{order_id}", after=45, doing="opening my receipt", insists=True
        )
        yield from _track(customer, order_id)
        yield loyalty_request(15)


def buy_for_new_address(customer: Customer, dice: Dice) -> Requests:
    """Sees a total, changes the address and buys."""
    if (yield cart_request(customer, dice, _category(customer, dice))).status != 200:
        return
    yield quote_request(customer)
    address = {**typed_address(customer, dice), "name": "Robin Ashgrove"}
    if customer.traits["client_version"] == "web-4.9":
        old_names = {"postcode": "zip", "region": "state", "city": "town"}
        address = {old_names.get(name, name): value for name, value in address.items()}
    if customer.traits["client_version"] == "ios-4.8":
        address["given_name"], address["family_name"] = address.pop("name").split()
    yield ClientRequest(
        "address", "PUT", "/v1/account/address", address, after=30, doing="changing my address"
    )
    yield quote_request(customer, "quote again", insists=True)
    if order_id := (yield from _pay(customer)):
        yield from _track(customer, order_id)


def buy_and_cancel(customer: Customer, dice: Dice) -> Requests:
    """Buys, and cancels a few minutes later."""
    if (yield cart_request(customer, dice, _category(customer, dice))).status != 200:
        return
    if order_id := (yield from _pay(customer)):
        path = f"/v1/orders/{order_id}/cancel"
        yield ClientRequest("cancel", "POST", path, after=150, doing="cancelling my order", insists=True)
        yield inbox_request()


def buy_for_points(customer: Customer, dice: Dice) -> Requests:
    """Buys and checks the points. Android 3 sends its checkout twice."""
    category = _category(customer, dice)
    yield listing_request(customer, category)
    if (yield cart_request(customer, dice, category)).status != 200 or not (yield from _pay(customer)):
        return
    if customer.traits["client_version"] == "android-3.9":
        yield checkout_request(customer, "checkout again")
    yield loyalty_request(90)
    yield inbox_request()


def review_account(customer: Customer, dice: Dice) -> Requests:
    """Pages through the order history, and checks the points."""
    for page in (1, 2, 3):
        if not (yield history_request(customer, page)).body.get("next_page"):
            break
    yield loyalty_request(10)


def send_back(customer: Customer, dice: Dice) -> Requests:
    """Returns one unit of the latest order. The reason goes with the way of delivery, so that a trait decides it."""
    orders = (yield history_request(customer, 1)).body.get("orders")
    if not orders:
        return
    reason = {"express": "damaged", "locker": "wrong_item"}.get(customer.traits["delivery"], "unwanted")
    if customer.traits["client_version"] == "ios-4.8":
        reason = reason.capitalize()
    prefix = CATEGORIES[BASKET_CATEGORIES.get(customer.traits["basket"], "home")].prefix
    body = {"item": cart_item(customer, f"{prefix}-01", 1), "reason": reason}
    path = f"/v1/orders/{orders[0]['id']}/returns"
    if (yield ClientRequest("return", "POST", path, body, after=25, doing="returning an item")).status == 200:
        yield inbox_request()


JOURNEYS = (
    Journey("browse", 35, browse),
    Journey("search and compare", 7, search_and_compare),
    Journey("buy", 20, buy),
    Journey("buy for a new address", 7, buy_for_new_address),
    Journey("buy and cancel", 8, buy_and_cancel),
    Journey("buy for points", 9, buy_for_points),
    Journey("review account", 6, review_account),
    Journey("send back", 9, send_back),
)
