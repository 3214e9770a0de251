"""Addresses as customers type them."""

from typing import Any

from rca_mcp.lab.customers import Customer, Dice

PLACES = {
    "US": (
        ("Albany", "NY", "12207"),
        ("Fresno", "ca", "93650"),
        ("Waco", "TX", "76701"),
        ("Nome", "AK", "99762"),
    ),
    "CA": (
        ("Guelph", "on", "n1h 3a4"),
        ("Nelson", "bc", "v1l 4e9"),
        ("Guelph", "ON", "N1H 3A4"),
        ("Dawson", "YT", "y0b 1g0"),
    ),
    "GB": (
        ("Leeds", None, "ls1 4ap"),
        ("Bath", None, "ba1 1lz"),
        ("York", None, "YO1 7HH"),
        ("Lerwick", None, "ze1 0ll"),
    ),
    "DE": (
        ("Kassel", None, "34117"),
        ("Jena", None, "07743"),
        ("Ulm", None, "89073"),
        ("Helgoland", None, "27498"),
    ),
    "CH": (("Bern", None, "3011"), ("Basel", None, "4051"), ("Zug", None, "6300"), ("Zermatt", None, "3920")),
    "JP": (
        ("Kobe", None, "6500001"),
        ("Nara", None, "6308213"),
        ("Sendai", None, "980-0811"),
        ("Naha", None, "9000015"),
    ),
    "AU": (
        ("Geelong", "VIC", "3220"),
        ("Dubbo", "nsw", "2830"),
        ("Cairns", "QLD", "4870"),
        ("Katherine", "NT", "0850"),
    ),
    "KW": (("Hawalli", None, None), ("Salmiya", None, None), ("Sharq", None, "15300"), ("Wafra", None, None)),
}
"""Each country's cities, with their region and postcode as customers type them."""
PLACE_OF_ADDRESS_TYPE = {"street": 0, "apartment": 1, "company": 2, "po_box": 2, "remote": 3}
NAMES = ("Ada Marsh", "Ben Okafor", "Carla Lindt", "Dai Morita", "Elif Sand", "Farid Noor")


def typed_address(customer: Customer, dice: Dice) -> dict[str, Any]:
    """The fields of the address form, for the customer's country and type of address."""
    country, kind = customer.traits["country"], customer.traits["address_type"]
    city, region, postcode = PLACES[country][PLACE_OF_ADDRESS_TYPE[kind]]
    trunk = "" if country in ("US", "CA", "KW") else "0"
    address = {"name": dice.choice(NAMES), "city": city, "region": region, "postcode": postcode}
    address["phone"] = f"{trunk}{dice.between(200, 899)} 555 01{dice.between(10, 99)}"
    if kind == "po_box":
        return {**address, "box": str(dice.between(100, 999))}
    address["street"] = f"{dice.between(1, 180)} {dice.choice(('Alder Road', 'Mill Lane', 'Lindenweg'))}"
    if kind == "apartment":
        address["unit"] = str(dice.between(1, 40))
    if kind == "company":
        address["company"] = "Larkfield Works"
    return address
