"""Which taxes a sale bears. The rates and their reasons are in `runbooks/tax-rates.md`."""

from kit import Json
from shared.amounts import BASIS, divide_down, divide_half_up
from shared.party import Party

Levy = tuple[str, int]
"""A tax's name and rate."""

STATE_RATES = {
    "NY": 888,
    "TX": 660,
    "WA": 1025,
}
VAT_RATES = {
    "DE": 1900,
    "GB": 2000,
    "CH": 810,
    "BH": 1000,
}
REVERSE_CHARGE_COUNTRIES = ("DE", "GB")
FILING_COUNTRIES = ("DE", "IN", "BH")
INDIAN_HOME_STATE = "KA"


def registration(party: Party) -> str:
    return party["tax_id"].replace(" ", "").upper()


def is_reverse_charged(party: Party) -> bool:
    """A registered business there accounts for the VAT itself. Its number starts with its country's code."""
    if party["tax_status"] != "business" or party["country"] not in REVERSE_CHARGE_COUNTRIES:
        return False
    return registration(party).startswith(party["country"])


def is_exempt(party: Party) -> bool:
    """India and Bahrain honour no exemption certificates."""
    return party["tax_status"] == "exempt" and party["country"] not in ("IN", "BH")


def canadian_levies(province: str) -> list[Levy]:
    if province == "ON":
        return [("HST", 1300)]
    if province == "QC":
        return [("GST", 500), ("QST", 998)]
    return [("GST", 500)]


def indian_levies(state: str) -> list[Levy]:
    if state == INDIAN_HOME_STATE:
        return [("CGST", 900), ("SGST", 900)]
    return [("IGST", 1800)]


def levies_by_country(country: str, region: str) -> list[Levy]:
    if country == "US":
        rate = STATE_RATES.get(region, 0)
        return [("Sales tax", rate)] if rate else []
    if country == "CA":
        return canadian_levies(region)
    if country == "IN":
        return indian_levies(region)
    if country == "JP":
        return [("JCT", 1000)]
    return [("VAT", VAT_RATES[country])]


LEVIES: dict[str, tuple[Levy, ...]] = {
    "US": (),
    "US-NY": (("Sales tax", 888),),
    "US-TX": (("Sales tax", 660),),
    "US-WA": (("Sales tax", 1025),),
    "CA": (("GST", 500),),
    "CA-ON": (("HST", 1300),),
    "CA-QC": (("GST", 500), ("QST", 998)),
    "IN": (("IGST", 1800),),
    "IN-KA": (("CGST", 900), ("SGST", 900)),
    "JP": (("JCT", 1000),),
    "DE": (("VAT", 1900),),
    "GB": (("VAT", 2000),),
    "CH": (("VAT", 810),),
    "BH": (("VAT", 1000),),
}


def jurisdiction(country: str, region: str) -> str:
    regional = f"{country}-{region}"
    if regional in LEVIES:
        return regional
    return country


def levies_from_table(country: str, region: str) -> list[Levy]:
    return list(LEVIES[jurisdiction(country, region)])


def levy_amount(amount: int, rate: int, divisor: int, country: str) -> int:
    if country == "JP":
        # Fractions of consumption tax are dropped.
        return divide_down(amount * rate, divisor)
    return divide_half_up(amount * rate, divisor)


def assess(amount: int, levies: list[Levy], inclusive: bool, country: str) -> list[Json]:
    """With inclusive prices the tax is the part of `amount` that is not ours."""
    divisor = BASIS
    if inclusive:
        divisor += sum(rate for _, rate in levies)
    return [
        {"name": name, "rate": rate, "amount": levy_amount(amount, rate, divisor, country)}
        for name, rate in levies
    ]


def legal_note(party: Party) -> str | None:
    if is_reverse_charged(party):
        return f"Reverse charge: VAT to be accounted for by {registration(party)}"
    if is_exempt(party):
        return "Exempt: certificate on file"
    return None


def taxing_region(sale: Json, party: Party) -> str:
    """American sales tax goes by the billing address alone."""
    if party["country"] == "US":
        return party["region"]
    region: str = sale["place_of_supply"] or party["region"]
    return region


def owed(taxes: list[Json], taxable: int) -> list[Json]:
    """What is given away is no sale."""
    if taxable == 0:
        return []
    return taxes


def reported_number(party: Party) -> str | None:
    """The number under which the authority wants to hear of this sale."""
    if party["country"] in FILING_COUNTRIES and party["tax_id"]:
        return registration(party)
    return None
