"""Turns quantities into money. A tier's `up_to` is its last unit, and the last tier has none."""

from kit import Json
from shared.amounts import divide_half_up, divide_up

MICROS = 1_000_000
ALLOWANCES = {
    "starter": {"api_calls": 1_000},
    "team": {"api_calls": 5_000, "storage": 1_000},
    "business": {"api_calls": 10_000, "storage": 2_000, "compute": 600},
    "enterprise": {"api_calls": 20_000, "storage": 5_000, "compute": 1_200},
}
PACKAGE_SIZE = 1_000
SPENDING_LIMITS = {
    "starter": {"api_calls": 20_000},
}


def allowance(plan: str, meter: str, seats: int, tenant: str) -> int:
    included = ALLOWANCES.get(plan, {}).get(meter, 0)
    if tenant == "osterwave" and meter == "api_calls":
        # Osterwave adds a hundred calls for each seat.
        included += seats * 100
    return included


def graduated(quantity: int, tiers: list[Json]) -> int:
    """Each unit at the price of the tier that it falls in."""
    micros, rated = 0, 0
    for tier in tiers:
        ceiling = quantity if tier["up_to"] is None else min(quantity, tier["up_to"])
        micros += (ceiling - rated) * tier["unit_micros"]
        rated = ceiling
    return micros


def by_volume(quantity: int, tiers: list[Json]) -> int:
    """Every unit at the price of the tier that the last one falls in."""
    for tier in tiers:
        if tier["up_to"] is None or quantity <= tier["up_to"]:
            return int(quantity * tier["unit_micros"])
    raise ValueError("the last tier must be open-ended")


def by_package(quantity: int, tiers: list[Json]) -> int:
    """Started packages, at the first tier's price."""
    packages = divide_up(quantity, PACKAGE_SIZE)
    return int(packages * PACKAGE_SIZE * tiers[0]["unit_micros"])


def usage_charge(plan: str, quantity: int, tiers: list[Json]) -> int:
    """Scale is priced by volume, the legacy plan by package, and the others by graduated tiers."""
    if plan == "scale":
        micros = by_volume(quantity, tiers)
    elif plan == "legacy":
        micros = by_package(quantity, tiers)
    else:
        micros = graduated(quantity, tiers)
    return divide_half_up(micros, MICROS)


def priced_units(billable: int, plan: str, meter: str) -> int:
    limits = SPENDING_LIMITS.get(plan, {})
    if meter in limits:
        return min(billable, limits[meter])
    return billable


def rated_line(meter: str, quantity: int, terms: Json, tiers: list[Json], tenant: str) -> Json:
    included = allowance(terms["plan"], meter, terms["seats"], tenant)
    billable = max(quantity - included, 0)
    priced = priced_units(billable, terms["plan"], meter)
    return {
        "meter": meter,
        "used": quantity,
        "billable": billable,
        "amount": 0 if meter in terms["bundled"] else usage_charge(terms["plan"], priced, tiers),
    }
