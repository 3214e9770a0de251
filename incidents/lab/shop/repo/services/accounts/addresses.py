"""An address is kept as it was typed. Its label is the tidy form that tax and shipping work from."""

from kit import Json
from shared.checks import require

ADDRESS_COLUMNS = (
    "name",
    "kind",
    "street",
    "unit",
    "company",
    "city",
    "region",
    "postcode",
    "country",
    "phone",
)
COUNTRIES_WITH_REGIONS = ("US", "CA", "AU")
UNIT_WORDS = {"US": "Apt", "GB": "Flat", "DE": "Whg.", "CH": "Whg."}
BOX_WORDS = {"DE": "Postfach", "CH": "Postfach", "AU": "GPO Box"}
OUTLYING_TOWNS = ("Nome", "Dawson", "Lerwick", "Helgoland", "Zermatt", "Naha", "Katherine")
DIALLING_CODES = {
    "US": "1",
    "CA": "1",
    "GB": "44",
    "DE": "49",
    "CH": "41",
    "JP": "81",
    "AU": "61",
    "KW": "965",
}


def address_kind(fields: Json) -> str:
    if fields.get("box"):
        return "po_box"
    if fields.get("company"):
        return "company"
    if fields.get("unit"):
        return "apartment"
    return "street"


def checked_address(fields: Json, country: str) -> Json:
    """Kuwait delivers by block and street, so a postcode is optional there."""
    address = {name: fields.get(name) for name in ADDRESS_COLUMNS}
    address["kind"] = address_kind(fields)
    address["country"] = country
    if address["kind"] == "po_box":
        address["street"] = fields["box"]
    require(
        address["name"] and address["street"] and address["city"] and address["phone"], "incomplete_address"
    )
    if country != "KW":
        require(address["postcode"], "postcode_required")
    if country in COUNTRIES_WITH_REGIONS:
        require(address["region"], "region_required")
    return address


def street_line(street: str, country: str) -> str:
    """The form asks for the number first. German and Swiss post want it after the street."""
    if country in ("DE", "CH"):
        number, _, name = street.partition(" ")
        return f"{name} {number}"
    return street


def unit_line(unit: str, country: str) -> str:
    word = UNIT_WORDS.get(country, "Unit")
    return f"{word} {unit}"


def building_lines(address: Json) -> list[str]:
    lines = [street_line(address["street"], address["country"])]
    if address["kind"] == "apartment":
        lines.append(unit_line(address["unit"], address["country"]))
    return lines


def label_lines(address: Json) -> list[str]:
    country = address["country"]
    if address["kind"] == "po_box":
        return [f"{BOX_WORDS.get(country, 'PO Box')} {address['street']}"]
    lines = building_lines(address)
    if address["kind"] == "company":
        lines.insert(0, address["company"])
    return lines


def label_name(name: str, country: str) -> str:
    if country == "JP":
        given, _, family = name.rpartition(" ")
        return f"{family} {given}".strip()
    return name.strip()


def hyphenated(code: str, country: str) -> str:
    if country == "JP" and "-" not in code:
        return f"{code[:3]}-{code[3:]}"
    return code


def label_postcode(postcode: str | None, country: str) -> str:
    if postcode is None:
        return ""
    return hyphenated(postcode.strip().upper(), country)


def delivery_area(city: str) -> str:
    if city in OUTLYING_TOWNS:
        return "outlying"
    return "mainland"


def door_text(address: Json) -> str | None:
    """What the driver looks for on the bell."""
    return unit_line(address["unit"], address["country"]) if address["kind"] == "apartment" else None


def mailbox(email: str) -> str:
    return email.strip().lower()


def international_phone(phone: str, country: str) -> str:
    number = phone.replace(" ", "")
    if number.startswith("+"):
        return number
    return f"+{DIALLING_CODES[country]}{number.removeprefix('0')}"


def build_label(address: Json) -> Json:
    country = address["country"]
    region = address["region"] or ""
    return {
        "name": label_name(address["name"], country),
        "kind": address["kind"],
        "lines": label_lines(address),
        "door": door_text(address),
        "city": address["city"],
        "area": delivery_area(address["city"]),
        "region": region.upper(),
        "postcode": label_postcode(address["postcode"], country),
        "country": country,
        "phone": international_phone(address["phone"], country),
    }
