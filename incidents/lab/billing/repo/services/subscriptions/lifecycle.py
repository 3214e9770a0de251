"""The rules for starting, changing and ending a subscription."""

from datetime import date, timedelta

from kit import HttpError, Json
from shared.contracts import terms_of
from shared.party import Party
from shared.periods import CYCLE_MONTHS, CYCLES, epoch, local_midnight, period_end

MINIMUM_SEATS = {
    "scale": 5,
    "enterprise": 10,
}
WITHDRAWAL_COUNTRIES = ("DE", "GB")
RENEWAL_GRACE_HOURS = 6
COLLECTION_WINDOWS = {
    "weekly": timedelta(hours=24),
    "quarterly": timedelta(weeks=1),
    "annual": timedelta(weeks=2),
}


def plan_code(order: Json, current: str | None = None) -> str:
    code = order.get("plan", current)
    if not code:
        raise HttpError(422, "plan_required")
    return str(code).lower()


def cycle_in(order: Json) -> str:
    cycle = str(order.get("cycle", "monthly")).lower()
    if cycle not in CYCLES:
        raise HttpError(422, "unknown_cycle")
    return cycle


def seats_for(order: Json, plan: str) -> int:
    seats = int(order.get("seats") or 1)
    return max(seats, MINIMUM_SEATS.get(plan, 1))


def trial_days(tenant: str, plan: str, cycle: str) -> int:
    """There is no trial of a negotiated plan, and none is longer than a week on a weekly cycle."""
    if plan in ("enterprise", "legacy"):
        return 0
    days = terms_of(tenant).trial_days
    if tenant == "fernhost" and plan == "starter":
        days = 30
    if cycle == "weekly":
        return min(days, 7)
    return days


def first_period(today: date, tenant: str, plan: str, cycle: str) -> tuple[str, date]:
    """The status that a new subscription has, and the end of its first period."""
    days = trial_days(tenant, plan, cycle)
    if days > 0:
        return "trialing", today + timedelta(days=days)
    return "active", period_end(today, cycle)


def renewal_time(end: date, country: str) -> int:
    """Some hours into the new period, so that late usage reports are in."""
    midnight = local_midnight(end, country)
    return epoch(midnight) + RENEWAL_GRACE_HOURS * 3600


def setup_fee(tenant: str, plan: str, base: int, cycle: str) -> int:
    """Marrow charges a tenth of the first base price to set up its two largest plans, unless paid by the year."""
    if tenant != "marrowlabs" or cycle == "annual":
        return 0
    return base // 10 if plan in ("scale", "enterprise") else 0


def has_withdrawal_right(party: Party) -> bool:
    return party["tax_status"] == "consumer" and party["country"] in WITHDRAWAL_COUNTRIES


def gets_unused_time_back(party: Party, cycle: str) -> bool:
    """Consumer law comes before the tenant's terms. Otherwise weekly plans are never credited."""
    if has_withdrawal_right(party):
        return True
    if cycle == "weekly":
        return False
    return terms_of(party["tenant"]).refunds_unused_time


def must_run_to_term(plan: str, cycle: str) -> bool:
    """An annual Enterprise contract is a commitment."""
    return plan == "enterprise" and cycle == "annual"


def cancellation_date(when: str, subscription: Json, today: date) -> date:
    end = date.fromisoformat(subscription["period_end"])
    if when == "period_end" or must_run_to_term(subscription["plan"], subscription["cycle"]):
        return end
    return min(today, end)


def collection_deadline(subscription: Json) -> str | None:
    """The day on which we give up on the next renewal, where the cycle has a window of its own."""
    window = COLLECTION_WINDOWS.get(subscription["cycle"])
    if window is None:
        return None
    return (date.fromisoformat(subscription["period_end"]) + window).isoformat()


def perks_of(cycle: str) -> list[str]:
    """What a customer gets for paying a year ahead."""
    return ["priority_support"] if CYCLE_MONTHS.get(cycle) == 12 else []


def bundled_meters(tenant: str) -> list[str]:
    """Meters whose use the subscription's price covers."""
    if tenant == "fernhost":
        return ["storage"]
    return []


def line_item(kind: str, description: str, amount: int) -> Json:
    return {"kind": kind, "description": description, "amount": amount}


def public_view(subscription: Json) -> Json:
    fields = ("id", "plan", "cycle", "seats", "status", "price", "period_start", "period_end")
    return {field: subscription[field] for field in fields}
