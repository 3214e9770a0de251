"""Brings each client's requests to the form that the services take. The README lists the differences."""

from typing import NamedTuple

from kit import Json
from shared.checks import require, whole_number


class Client(NamedTuple):
    platform: str
    major: int
    minor: int


LISTING_SIZES = {"ios": 4, "android": 4, "partner": 8}
OLD_DELIVERY_NAMES = {"normal": "standard", "next_day": "express", "box": "locker", "collect": "pickup"}
IOS_PAYMENT_NAMES = {"devicePay": "wallet", "giftCard": "gift_card", "bankTransfer": "bank_transfer"}
OLD_ADDRESS_NAMES = {"zip": "postcode", "state": "region", "town": "city"}


def parse_client(header: str) -> Client:
    platform, _, version = header.partition("-")
    major, _, minor = version.partition(".")
    return Client(platform, whole_number(major, "bad_client"), whole_number(minor or "0", "bad_client"))


def is_old_android(client: Client) -> bool:
    return client.platform == "android" and client.major < 4


def is_old_web(client: Client) -> bool:
    return client.platform == "web" and client.major < 5


def listing_size(client: Client) -> int:
    return LISTING_SIZES.get(client.platform, 6)


def page_number(query: dict[str, str], client: Client) -> int:
    """Android 3 counts pages from 0."""
    if is_old_android(client):
        return whole_number(query.get("p", "0"), "bad_page") + 1
    return whole_number(query.get("page", "1"), "bad_page")


def history_size(query: dict[str, str], most: int) -> int:
    size = whole_number(query.get("size", "5"), "bad_size")
    return min(size, most)


def search_text(query: dict[str, str], client: Client) -> str:
    if is_old_web(client):
        return query.get("keywords", "").replace("+", " ")
    return query.get("q", "")


def clean_sku(sku: str) -> str:
    return sku.strip().upper()


def cart_item(sent: Json, client: Client) -> Json:
    if is_old_android(client):
        return {"sku": clean_sku(sent["product"]), "quantity": int(sent["qty"])}
    item = {**sent, "sku": clean_sku(sent["sku"])}
    item.setdefault("quantity", 1)
    return item


def merge_items(items: list[Json]) -> list[Json]:
    """Partners send one row for each of their own order lines, so a SKU can come twice."""
    merged: dict[str, Json] = {}
    for item in items:
        earlier = merged.get(item["sku"])
        if earlier is None:
            merged[item["sku"]] = dict(item)
        else:
            earlier["quantity"] += item["quantity"]
    return list(merged.values())


def cart_items(body: Json, client: Client, most: int) -> list[Json]:
    items = [cart_item(sent, client) for sent in body.get("items", [])]
    if client.platform == "partner":
        items = merge_items(items)
    for item in items:
        if item.get("quantity", 1) > most:
            item["quantity"] = most
    return items


def coupon_code(body: Json, client: Client) -> str | None:
    code = body.get("voucher") if is_old_web(client) else body.get("coupon")
    if not code:
        return None
    return str(code).strip().upper()


def delivery_choice(body: Json, client: Client) -> str:
    choice = str(body.get("delivery") or "standard")
    if is_old_android(client):
        return OLD_DELIVERY_NAMES.get(choice, choice)
    return choice


def quote_options(body: Json, client: Client) -> Json:
    return {
        "coupon": coupon_code(body, client),
        "delivery": delivery_choice(body, client),
        "gift_wrap": bool(body.get("gift_wrap")),
    }


def payment_details(body: Json, client: Client) -> Json:
    if is_old_web(client):
        payment = {"method": body.get("pay_with", "card"), "token": body.get("pay_token")}
    else:
        payment = dict(body.get("payment", {}))
    method = payment.get("method", "card")
    if client.platform == "ios":
        method = IOS_PAYMENT_NAMES.get(method, method)
    payment["method"] = method.lower()
    return payment


def idempotency_key(body: Json, client: Client) -> str:
    """Partners have no key of their own: their purchase order number serves as one."""
    key = body.get("purchase_order") if client.platform == "partner" else body.get("key")
    require(key, "missing_idempotency_key", 400)
    return str(key)


def return_request(body: Json, client: Client) -> Json:
    reason = body.get("reason", "unwanted").lower()
    item = cart_item(body["item"], client)
    return {"sku": item["sku"], "quantity": item.get("quantity", 1), "reason": reason}


def address_fields(body: Json, client: Client) -> Json:
    fields = dict(body)
    if is_old_web(client):
        fields = {OLD_ADDRESS_NAMES.get(name, name): value for name, value in body.items()}
    if client.platform == "ios":
        fields["name"] = f"{fields.pop('given_name')} {fields.pop('family_name')}"
    return fields
