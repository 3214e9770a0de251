"""Billing details, and the address block that is printed on invoices."""

import re

from kit import HttpError, Json
from shared.documents import filled, load, require

POSTAL_CODES = {
    "US": r"\d{5}",
    "DE": r"\d{5}",
    "GB": r"[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}",
    "JP": r"\d{3}-\d{4}",
    "CA": r"[A-Z]\d[A-Z] \d[A-Z]\d",
    "IN": r"\d{6}",
    "CH": r"\d{4}",
}
COUNTRY_NAMES = {
    "US": "United States",
    "DE": "Germany",
    "GB": "United Kingdom",
    "JP": "Japan",
    "CA": "Canada",
    "IN": "India",
    "CH": "Switzerland",
    "BH": "Bahrain",
}
TAX_ID_LABELS = {
    "US": "EIN",
    "JP": "Registration no.",
    "CA": "BN",
    "IN": "GSTIN",
    "CH": "UID",
}


def check_lengths(details: Json, longest: int) -> None:
    """Each line must fit the window of an envelope."""
    for field in ("name", "line", "city"):
        if len(details[field]) > longest:
            raise HttpError(422, f"{field}_too_long")


def tidy_postal_code(code: str, country: str) -> str:
    compact = code.upper().replace(" ", "").replace("-", "")
    if country in ("GB", "CA"):
        return f"{compact[:-3]} {compact[-3:]}"
    if country == "JP":
        return f"{compact[:3]}-{compact[3:]}"
    return compact


def checked_postal_code(code: str, country: str) -> str:
    """Bahrain has block numbers instead, which go in the street line."""
    pattern = POSTAL_CODES.get(country)
    if pattern is None:
        return ""
    tidy = tidy_postal_code(code, country)
    if not re.fullmatch(pattern, tidy):
        raise HttpError(422, "invalid_postal_code")
    return tidy


def tidy_tax_id(tax_id: str | None) -> str | None:
    if not tax_id:
        return None
    return tax_id.replace(" ", "").upper()


def locality_lines(account: Json) -> list[str]:
    country, city, code = account["country"], account["city"], account["postal_code"]
    if country in ("DE", "CH"):
        return [f"{code} {city}"]
    if country == "GB":
        return [city.upper(), code]
    if country in ("US", "CA"):
        return [f"{city}, {account['region'].upper()} {code}"]
    if not code:
        return [city]
    return [f"{city} {code}"]


def address_block(account: Json) -> Json:
    lines = [account["name"], account["line"], *locality_lines(account)]
    if account["country"] == "JP":
        # From the largest unit to the smallest, and the name last.
        lines = [f"〒{account['postal_code']}", account["city"], account["line"], account["name"]]
    block: Json = {"lines": lines, "country": COUNTRY_NAMES[account["country"]]}
    if account["tax_id"]:
        label = TAX_ID_LABELS.get(account["country"], "VAT no.")
        block["registration"] = {"label": label, "number": account["tax_id"]}
    return block


def printed_address(text: str, has_tax_id: bool) -> list[str]:
    block = load(text)
    lines = [*block["lines"], filled(block, "country")]
    require(len(lines) >= 4, "an address needs a name, a street, a place and a country")
    require(all(line and line == line.strip() for line in lines), "an address line is blank or padded")
    if has_tax_id:
        registration = block["registration"]
        lines.append(f"{filled(registration, 'label')} {filled(registration, 'number')}")
    return lines
