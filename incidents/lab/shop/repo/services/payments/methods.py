"""What each way of paying collects now, and what later."""

from datetime import date, timedelta

from kit import Context, Json
from shared.checks import require
from shared.clock import add_months, local_time
from shared.money import CHARGE_STEPS, from_usd, round_to_charge, to_usd
from shared.shopper import Shopper

from services.payments.processors import charge_at_processor
from services.payments.store import debit_gift_card, gift_card_balance

METHODS = ("card", "wallet", "gift_card", "instalments", "bank_transfer", "invoice")
INVOICE_DAYS = {"oxbowgear": 45, "brightkiln": 21}
TRANSFER_DAYS = {"US": 5, "KW": 10, "JP": 3}
PLAN_LENGTHS = (2, 3, 4)


def bank_text(text: str) -> str:
    """Card networks reserve the ampersand."""
    if "&" in text:
        return "AND".join(text.split("&"))[:22]
    return text


def checked_charge(body: Json, shopper: Shopper) -> Json:
    method = body["method"]
    require(method in METHODS, "unknown_payment_method")
    require(body["amount"] > 0, "bad_amount")
    if method not in ("bank_transfer", "invoice"):
        require(body.get("token"), "missing_payment_token")
    if method == "invoice":
        require(shopper.plan != "student", "invoice_not_offered", 403)
    return {**body, "method": method, "descriptor": bank_text(body["descriptor"])}


def invoice_due(today: date, shopper: Shopper) -> date:
    """Consumers have 14 days. Businesses have 30, or what their shop has agreed."""
    days = 14
    if shopper.plan == "business":
        days = INVOICE_DAYS.get(shopper.tenant, 30)
    return today + timedelta(days=days)


def transfer_due(today: date, country: str) -> date:
    days = TRANSFER_DAYS.get(country, 7)
    return today + timedelta(days=days)


def matching_code(charge: Json, order_id: str) -> str:
    code: str = charge.get("remittance") or order_id[-8:].upper()
    return code


def transfer_reference(tail: str, country: str) -> str:
    """Swiss and Japanese banks pass on digits only."""
    if country in ("CH", "JP"):
        return str(int(tail, 16)).zfill(10)
    return f"TW{tail}"


def plan_length(wanted: int) -> int:
    """Who asks for a plan that we don't have gets the longest."""
    return wanted if wanted in PLAN_LENGTHS else PLAN_LENGTHS[-1]


def instalment_amounts(amount: int, count: int, currency: str) -> list[int]:
    """Equal parts in chargeable steps. The first, which is paid now, takes what is left over."""
    step = CHARGE_STEPS.get(currency, 1)
    later = amount // count // step * step
    return [amount - later * (count - 1), *[later] * (count - 1)]


def gift_card_share(balance_cents: int, amount: int, currency: str) -> int:
    """The gift card pays what it can, and the customer's card the rest."""
    balance = round_to_charge(from_usd(balance_cents, currency), currency)
    return min(balance, amount)


def deferred_outcome(order_id: str, charge: Json, shopper: Shopper, today: date) -> Json:
    if charge["method"] == "invoice":
        return {"state": "on_account", "due": invoice_due(today, shopper).isoformat()}
    return {
        "state": "pending",
        "due": transfer_due(today, shopper.country).isoformat(),
        "reference": transfer_reference(matching_code(charge, order_id), shopper.country),
    }


async def collect(ctx: Context, order_id: str, charge: Json, shopper: Shopper) -> Json:
    method, amount = charge["method"], charge["amount"]
    today = local_time(ctx.now, shopper.country).date()
    if method in ("invoice", "bank_transfer"):
        return {"method": method, "charged": 0, **deferred_outcome(order_id, charge, shopper, today)}
    outcome = {"method": method, "state": "captured", "charged": amount}
    if method == "instalments":
        parts = instalment_amounts(amount, plan_length(charge.get("instalments", 3)), shopper.currency)
        outcome.update(charged=parts[0], later=parts[1:], due=add_months(today, 1).isoformat())
    if method == "gift_card":
        share = gift_card_share(
            await gift_card_balance(ctx, shopper.customer_id, order_id), amount, shopper.currency
        )
        outcome.update(charged=amount - share, from_gift_card=share)
    if outcome["charged"] > 0:
        await charge_at_processor(ctx, order_id, {**charge, "amount": outcome["charged"]}, shopper)
    if method == "gift_card":
        await debit_gift_card(
            ctx, shopper.customer_id, order_id, to_usd(outcome["from_gift_card"], shopper.currency)
        )
    return outcome
