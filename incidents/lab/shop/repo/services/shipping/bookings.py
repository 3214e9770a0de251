"""Consignments for Parcelwing, our carrier."""

from kit import Json
from shared.money import allocate, as_decimal, divide_up
from shared.tenants import order_number

from services.shipping.rates import parse_label, physical_items, total_grams

PARCEL_GRAMS = {"locker": 10_000, "freight": 500_000}
PRODUCTS = {"standard": "GROUND", "express": "AIR", "locker": "BOX", "freight": "PALLET"}
WAREHOUSE_COUNTRIES = {"ohio": "US", "saxony": "DE", "midlands": "GB", "kansai": "JP"}
NOTE_LENGTH = 60


def pack(grams: int, delivery: str) -> list[int]:
    """The weights of as few parcels as will do, each of 20 kg at most (10 kg for a locker)."""
    count = divide_up(grams, PARCEL_GRAMS.get(delivery, 20_000))
    return allocate(grams, [1] * count)


def new_shipment(order: Json) -> Json:
    grams = total_grams(physical_items(order["items"]))
    return {
        "tenant": order["tenant"],
        "delivery": order["delivery"],
        "address": parse_label(order["contact"]["address"]),
        "origin": WAREHOUSE_COUNTRIES[order["warehouse"]],
        "parcels": pack(grams, order["delivery"]),
        "arrives": order["arrives"],
    }


def recipient(address: Json, delivery: str) -> Json:
    """The carrier texts a locker's code, and rings before it brings freight."""
    to = {name: address[name] for name in ("name", "lines", "city", "country")}
    if address["postcode"]:
        to["postcode"] = address["postcode"]
    if delivery in ("locker", "freight"):
        to["phone"] = address["phone"].replace(" ", "")
    return to


def customs_declaration(order: Json) -> Json:
    value = order["subtotal"] - order["discount"]
    purpose = "gift" if order["gift_note"] else "sale"
    return {"value": as_decimal(value, order["currency"]), "currency": order["currency"], "purpose": purpose}


def is_declared(order: Json, shipment: Json) -> bool:
    return order["lane"] is not None or shipment["origin"] != shipment["address"]["country"]


def card_text(text: str) -> str:
    """As much as the carrier's printer fits on a card."""
    overflow = len(text) - NOTE_LENGTH
    return text[:-overflow] if overflow > 0 else text


def consignment(order: Json, shipment: Json) -> Json:
    address = shipment["address"]
    body = {
        "reference": order_number(order["tenant"], order["id"]),
        "product": PRODUCTS[shipment["delivery"]],
        "origin": shipment["origin"],
        "to": recipient(address, shipment["delivery"]),
        "parcels": shipment["parcels"],
    }
    if is_declared(order, shipment):
        body["customs"] = customs_declaration(order)
    if order["gift_note"]:
        body["note"] = card_text(order["gift_note"])
    if order["tenant"] == "voltnest" and shipment["delivery"] != "locker":
        body["signature"] = True
    return body
