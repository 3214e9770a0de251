"""List prices are kept in US cents a month. Everything else is worked out from them."""

from kit import Json
from shared.amounts import BASIS, divide_half_up, divide_up, minor_per_major, share, to_step
from shared.contracts import terms_of
from shared.periods import CYCLE_MONTHS

MICROS = 1_000_000
QUARTERLY_DISCOUNT = 500
PRICE_STEPS = {
    "JPY": 10,
    "INR": 100,
    "CHF": 5,
    "BHD": 10,
}
MARKET_FACTORS = {
    "INR": 6000,
    "CHF": 11000,
}
LICENCE_BLOCKS = {
    "brightkiln": 5,
}
ANCHORED_TERMS = {
    "calendar": "monthly",
    "month_end": "monthly",
}
SEAT_DISCOUNTS = ((50, 2000), (10, 1000))


def convert(cents: int, currency: str, rate_micros: int) -> int:
    scaled = cents * rate_micros * minor_per_major(currency)
    return divide_half_up(scaled, 100 * MICROS)


def local_price(cents: int, currency: str, rate_micros: int) -> int:
    """Converted, adjusted to the market, and rounded to a figure that looks natural there."""
    converted = convert(cents, currency, rate_micros)
    adjusted = share(converted, MARKET_FACTORS.get(currency, BASIS))
    return to_step(adjusted, PRICE_STEPS.get(currency, 1))


def cycle_discount(cycle: str, tenant: str, plan: str) -> int:
    """The legacy plan's price is frozen, and takes no discount for paying ahead."""
    if plan == "legacy":
        return 0
    if cycle == "annual":
        return terms_of(tenant).annual_discount
    if cycle == "quarterly":
        return QUARTERLY_DISCOUNT
    return 0


def cycle_price(monthly: int, cycle: str, tenant: str, plan: str) -> int:
    """A week is 12/52 of a month, rounded up."""
    if cycle == "weekly":
        return divide_up(monthly * 12, 52)
    gross = monthly * CYCLE_MONTHS[cycle]
    return gross - share(gross, cycle_discount(cycle, tenant, plan))


def billed_seats(plan: Json, seats: int) -> int:
    return max(seats, int(plan["min_seats"]))


def licences(seats: int, plan: str, tenant: str) -> int:
    block = 1 if plan == "starter" else LICENCE_BLOCKS.get(tenant, 1)
    return seats + -seats % block


def term_of(cycle: str) -> str:
    return ANCHORED_TERMS.get(cycle, cycle)


def seat_discount(seats: int, tenant: str) -> int:
    if tenant == "marrowlabs" and seats >= 10:
        # Their contract has one rate for every team of ten or more.
        return 2500
    for threshold, rate in SEAT_DISCOUNTS:
        if seats >= threshold:
            return rate
    return 0


def seats_charge(plan: Json, seats: int, tenant: str) -> int:
    """A month of the seats that the plan does not include."""
    extra = max(seats - plan["included_seats"], 0)
    gross = int(extra * plan["seat_price"])
    return gross - share(gross, seat_discount(seats, tenant))


def subscription_price(plan: Json, seats: int, cycle: str, tenant: str) -> Json:
    billed = licences(billed_seats(plan, seats), plan["code"], tenant)
    base = cycle_price(plan["price"], cycle, tenant, plan["code"])
    for_seats = cycle_price(seats_charge(plan, billed, tenant), cycle, tenant, plan["code"])
    return {
        "plan": plan["code"],
        "seats": billed,
        "base": base,
        "for_seats": for_seats,
        "price": base + for_seats,
    }


def is_listed(plan: Json, tenant: str) -> bool:
    """Nobody lists the legacy plan, and Inkloom sells Enterprise only through its sales team."""
    if plan["code"] == "enterprise" and tenant == "inkloom":
        return False
    return bool(plan["code"] != "legacy")


def most_popular(demand: list[Json], listed: list[str]) -> str:
    """By the tenant's sign-ups in this currency, then by all of the tenant's, then by everyone's."""
    candidates = [row for row in demand if row["plan"] in listed]
    best = max(candidates, key=lambda row: (row["in_currency"], row["of_tenant"], row["overall"]))
    return str(best["plan"])


def local_unit_price(micros: int, currency: str, rate_micros: int, tenant: str) -> int:
    """Millionths of a minor unit for one metered unit. Pelagio resells capacity with 15% off."""
    price = convert(micros, currency, rate_micros)
    if tenant == "pelagio":
        price -= share(price, 1500)
    return price


def list_micros(tier: Json, tenant: str) -> int:
    """Fernhost's own disks hold its customers' files, so there is nothing to pass on."""
    micros: int = tier["unit_micros"]
    return 0 if tenant == "fernhost" and tier["meter"] == "storage" else micros


def offered_tiers(plan: str, meter: str, tiers: list[Json]) -> list[Json]:
    """Starter promises no surprises: calls beyond the first tier are free."""
    if plan == "starter" and meter == "api_calls":
        return [tiers[0], {"up_to": None, "unit_micros": 0}]
    return tiers
