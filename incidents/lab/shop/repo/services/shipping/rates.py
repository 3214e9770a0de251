"""What delivery costs, in US cents: a base fee, a fee for each started kilo after the second, and surcharges."""

from kit import Json
from shared.checks import check_fields, require
from shared.money import divide_up
from shared.shopper import Shopper

BASE_CENTS = {"standard": 495, "express": 1_295, "locker": 295, "freight": 3_900, "pickup": 195}
KILO_CENTS = {"standard": 60, "express": 150, "locker": 60, "freight": 20, "pickup": 0}
COUNTRY_CENTS = {"CH": 400, "AU": 700, "KW": 1_200, "CA": 200}
REMOTE_POSTCODES = {
    "US": ("99",),
    "CA": ("Y",),
    "GB": ("ZE", "HS"),
    "DE": ("27498",),
    "CH": ("39",),
    "JP": ("90",),
    "AU": ("08",),
}
# How many characters come before a postcode's separator, and the separator.
POSTCODE_BREAKS = {"JP": (3, "-"), "CA": (3, " ")}
LABEL_FIELDS: dict[str, type] = {
    "name": str,
    "kind": str,
    "lines": list,
    "city": str,
    "postcode": str,
    "phone": str,
}


def sorting_code(postcode: str, country: str) -> str:
    """The form that the carrier's sorting machines read."""
    place, mark = POSTCODE_BREAKS.get(country, (0, ""))
    return postcode if mark in postcode else postcode[:place] + mark + postcode[place:]


def postal_order(line: str, country: str) -> str:
    if country in ("DE", "CH") and line[0].isdigit():
        words = line.split()
        return " ".join([*words[1:], words[0]])
    return line


def lines_to_door(label: Json) -> list[str]:
    lines: list[str] = label["lines"]
    door = label.get("door")
    if door and door not in lines:
        return [*lines, door]
    return lines


def parse_label(label: Json) -> Json:
    address = dict(check_fields(label, LABEL_FIELDS))
    address["postcode"] = sorting_code(address["postcode"].upper(), address["country"])
    address["lines"] = [postal_order(line, address["country"]) for line in lines_to_door(label)]
    address["region"] = address["region"].upper()
    return address


def physical_items(items: list[Json]) -> list[Json]:
    return [item for item in items if item["kind"] != "digital"]


def total_grams(items: list[Json]) -> int:
    return sum(item["grams"] * item["quantity"] for item in items)


def has_kind(items: list[Json], kind: str) -> bool:
    return any(item["kind"] == kind for item in items)


def is_remote(address: Json) -> bool:
    prefixes = REMOTE_POSTCODES.get(address["country"], ())
    return address.get("area") == "outlying" or address["postcode"].startswith(prefixes)


def needs_freight(items: list[Json], unit: str) -> bool:
    return unit == "pallet" or has_kind(items, "bulky")


def possible_delivery(wanted: str, is_freight: bool, address: Json) -> str:
    """Furniture goes by freight. Couriers don't serve boxes, and Kuwait has no lockers: those go standard."""
    require(wanted in ("standard", "express", "locker", "pickup"), "unknown_delivery")
    if wanted == "pickup":
        return wanted
    if is_freight:
        return "freight"
    if wanted == "express" and address["kind"] == "po_box":
        return "standard"
    if wanted == "locker" and address["country"] == "KW":
        return "standard"
    return wanted


def weight_cents(delivery: str, grams: int) -> int:
    extra_kilos = max(divide_up(grams, 1000) - 2, 0)
    return extra_kilos * KILO_CENTS[delivery]


def surcharge_cents(delivery: str, address: Json) -> int:
    cents = COUNTRY_CENTS.get(address["country"], 0)
    if is_remote(address) and delivery != "locker":
        cents += 850
    if delivery == "freight" and address["kind"] == "apartment":
        cents += 1_500  # A second porter.
    return cents


def base_cents(delivery: str, shopper: Shopper) -> int:
    """Plus members pay no base fee for standard delivery, and half of it for express."""
    cents = BASE_CENTS[delivery]
    if shopper.plan == "plus" and delivery == "standard":
        return 0
    if shopper.plan == "plus" and delivery == "express":
        return cents // 2
    if shopper.tenant == "mossberry" and delivery == "locker":
        return 0
    return cents


def shipping_cents(delivery: str, items: list[Json], address: Json, shopper: Shopper, free: bool) -> int:
    """A free-shipping coupon covers all but the surcharges, and doesn't apply to freight."""
    surcharge = surcharge_cents(delivery, address)
    if free and delivery != "freight":
        return surcharge
    return base_cents(delivery, shopper) + weight_cents(delivery, total_grams(items)) + surcharge


def passed_on(cents: int, delivery: str) -> int:
    """The shop bears the cost of stocking its own counter."""
    if delivery == "pickup":
        return 0
    return cents
