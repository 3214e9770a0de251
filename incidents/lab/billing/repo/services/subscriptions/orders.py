"""What we ask of the price book and of invoicing for a subscription."""

from kit import HttpError, Json
from shared.amounts import divide_up
from shared.contracts import terms_of
from shared.party import Party

PACK_SIZE = 5
CONSUMER_DAYS = 14
WEEKLY_DAYS = 3
CHARITY_RATE = 3000


def check_seats(seats: int, most: int) -> None:
    """Larger teams go through the tenant's sales people."""
    if seats > most:
        raise HttpError(422, "too_many_seats")


def whole_packs(seats: int, plan: str, tenant: str) -> int:
    """Brightkiln sells seats in packs, except on Starter."""
    if tenant == "brightkiln" and plan != "starter":
        return divide_up(seats, PACK_SIZE) * PACK_SIZE
    return seats


def priced_as(cycle: str) -> str:
    """The day of renewal makes no difference to the price."""
    return "monthly" if cycle in ("calendar", "month_end") else cycle


def billable(items: list[Json]) -> list[Json]:
    """The plan is named even while it is free."""
    return [item for item in items if item["amount"] != 0 or item["kind"] == "plan"]


def worded(items: list[Json], tenant: str) -> list[Json]:
    """Osterwave's ERP matches lines to its articles by their text."""
    if tenant == "osterwave":
        return [{**item, "description": item["description"].upper()} for item in items]
    return items


def redeemable(coupon: str | None, items: list[Json]) -> str | None:
    """Coupons are for new subscriptions. Some SDKs send the saved one with every order."""
    if any(item["kind"] == "proration" and item["amount"] > 0 for item in items):
        return None
    return coupon


def concession(party: Party) -> Json:
    if party["segment"] == "nonprofit":
        return {"concession_bps": CHARITY_RATE}
    return {}


def agreed_days(party: Party) -> int:
    """A tenant's longer terms are trade credit."""
    days = terms_of(party["tenant"]).net_days
    return min(days, CONSUMER_DAYS) if party["tax_status"] == "consumer" else days


def days_to_pay(party: Party, cycle: str) -> int:
    if cycle == "weekly":
        return WEEKLY_DAYS
    return agreed_days(party)


def invoice_order(items: list[Json], coupon: str | None, cycle: str, party: Party) -> Json:
    return {
        "items": worded(billable(items), party["tenant"]),
        "coupon": redeemable(coupon, items),
        "cycle": cycle,
        "net_days": days_to_pay(party, cycle),
        **concession(party),
    }
