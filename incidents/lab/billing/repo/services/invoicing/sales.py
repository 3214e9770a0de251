"""A sale, as the tax service wants it described."""

from kit import Json
from shared.contracts import terms_of
from shared.party import Party

GROSS_PRICE_MARKETS = ("DE", "GB", "CH", "JP", "IN", "BH")


def price_basis(party: Party) -> str:
    if not terms_of(party["tenant"]).prices_include_tax:
        return "net"
    return "gross" if party["country"] in GROSS_PRICE_MARKETS else "net"


def place_of_supply(party: Party) -> str:
    """The province or state, where GST depends on it."""
    if party["country"] in ("CA", "IN"):
        return party["region"]
    return ""


def sale(amount: int, party: Party) -> Json:
    return {"amount": amount, "basis": price_basis(party), "place_of_supply": place_of_supply(party)}
