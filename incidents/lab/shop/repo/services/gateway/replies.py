"""Shapes the services' answers for each client."""

from kit import Json
from shared.money import as_decimal

from services.gateway.clients import Client, is_old_android, is_old_web

QUOTE_FIELDS = (
    "currency",
    "subtotal",
    "discount",
    "shipping",
    "wrapping",
    "tax",
    "rounding",
    "total",
    "coupon",
    "arrives",
    "ships_to",
)
OLD_STATUS_NAMES = {"awaiting_payment": "pending", "confirmed": "open", "delivered": "closed"}
PHONE_TITLE_LENGTH = 18


def short_title(title: str) -> str:
    if len(title) <= PHONE_TITLE_LENGTH:
        return title
    return title[: PHONE_TITLE_LENGTH - 1].rstrip() + "…"


def with_legal_terms(page: Json) -> Json:
    """The app stores don't let us advertise cover for a licence."""
    if page["kind"] == "digital":
        return {**page, "warranty_months": 0}
    return page


def availability(stock: Json, page: Json) -> Json:
    """What weighs nothing comes from nowhere, and never sells out."""
    if page["weight"] is None:
        return {"available": True, "ships_from": None}
    return stock


def present_product(product: Json, client: Client) -> Json:
    shown = dict(product)
    if is_old_android(client):
        shown["title"] = short_title(product["title"])
    if client.platform == "partner":
        shown["price"] = as_decimal(product["price"], product["currency"])
        del shown["price_text"]
    return shown


def present_listing(listing: Json, client: Client) -> Json:
    shown = {**listing, "products": [present_product(one, client) for one in listing["products"]]}
    if is_old_web(client):
        shown["has_more"] = listing.get("next_page") is not None
    return shown


def present_quote(quote: Json, client: Client) -> Json:
    """Android 3 has no rows for wrapping or rounding, so they are shown as part of shipping."""
    shown = {name: quote[name] for name in QUOTE_FIELDS}
    if is_old_android(client):
        shown["shipping"] += shown.pop("wrapping") + shown.pop("rounding")
    return shown


def present_order(order: Json, client: Client) -> Json:
    shown = dict(order)
    if is_old_web(client):
        shown["status"] = OLD_STATUS_NAMES.get(order["status"], order["status"])
    if client.platform == "partner":
        shown["total"] = as_decimal(order["total"], order["currency"])
    return shown
