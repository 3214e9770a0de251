"""Usage is stored in each meter's base unit: calls, megabytes and seconds."""

from kit import HttpError, Json
from shared.amounts import divide_up
from shared.contracts import terms_of

UNIT_FACTORS = {
    "api_calls": {
        "each": 1,
        "thousand": 1000,
    },
    "storage": {
        "mb": 1,
        "gb": 1000,
        "gib": 1074,
    },
    "compute": {
        "s": 1,
        "min": 60,
    },
}
CLOCK_SKEW_SECONDS = 300
OLDEST_EVENT_DAYS = 35


def base_quantity(meter: str, quantity: int, unit: str) -> int:
    """Parts of a second count as a whole one."""
    if meter == "compute" and unit == "ms":
        return divide_up(quantity, 1000)
    factor = UNIT_FACTORS[meter].get(unit)
    if factor is None:
        raise HttpError(422, "unknown_unit")
    return quantity * factor


def check_time(at: int, now: int) -> None:
    if at > now + CLOCK_SKEW_SECONDS:
        raise HttpError(422, "event_in_the_future")
    if at < now - OLDEST_EVENT_DAYS * 86_400:
        raise HttpError(422, "event_too_old")


def stored_event(event: Json, now: int) -> Json:
    meter = event["meter"].lower()
    if meter not in UNIT_FACTORS:
        raise HttpError(422, "unknown_meter")
    if event["quantity"] < 0:
        raise HttpError(422, "negative_quantity")
    check_time(event["at"], now)
    quantity = base_quantity(meter, event["quantity"], event["unit"])
    return {"id": event["id"], "meter": meter, "quantity": quantity, "at": event["at"]}


def stored_events(events: list[Json], now: int) -> list[Json]:
    """The first of several events with one id is the one that counts."""
    ids: list[str] = []
    stored = []
    for event in events:
        if event["id"] in ids:
            continue
        ids.append(event["id"])
        stored.append(stored_event(event, now))
    return stored


def reserved_quantity(event: Json, tenant: str) -> int:
    """Storage is handed out in blocks, and a started one is taken."""
    quantity: int = event["quantity"]
    if event["meter"] == "storage":
        block = terms_of(tenant).storage_block_mb
        return divide_up(quantity, block) * block
    return quantity


def check_quantities(events: list[Json], largest: int) -> None:
    """A collector that reports a counter instead of its change would run up a huge bill."""
    if any(event["quantity"] > largest for event in events):
        raise HttpError(422, "quantity_too_large")
