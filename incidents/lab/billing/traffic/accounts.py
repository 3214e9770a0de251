"""A customer's ids, key and seats, which follow from their id and traits."""

from rca_mcp.lab.customers import Customer

from .catalogue import PLANS

SEATS = {"small": (3, 4), "medium": (14, 22), "large": (60, 90)}


def account_id(customer: Customer) -> str:
    return f"acct_{customer.id}"


def subscription_id(customer: Customer) -> str:
    return f"sub_{customer.id}"


def api_token(customer: Customer) -> str:
    return f"qm_{customer.id}"


def tax_id_of(customer: Customer) -> str | None:
    if customer.traits["tax_status"] != "business":
        return None
    digits = f"{int(customer.id, 16) % 10**9:09}"
    return f"{customer.traits['country'].lower()} {digits[:3]} {digits[3:]}"


def wanted_seats(customer: Customer) -> int:
    low, high = SEATS[customer.traits["account_size"]]
    return low + int(customer.id, 16) % (high - low + 1)


def current_seats(customer: Customer) -> int:
    traits = customer.traits
    seats = max(wanted_seats(customer), PLANS[traits["plan"]][3])
    in_packs = traits["tenant"] == "brightkiln" and traits["plan"] != "starter"
    return seats + -seats % 5 if in_packs else seats
