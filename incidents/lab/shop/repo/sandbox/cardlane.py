"""Cardlane's test mode. A token that ends in `_declined` is declined."""

import re

from kit import Context, HttpError, Json, Request, Service

service = Service()
DECIMALS = {"usd": 2, "eur": 2, "gbp": 2, "cad": 2, "aud": 2, "chf": 2, "jpy": 0, "kwd": 3}
NETWORKS = {"KW": "knet", "JP": "jcb", "AU": "eftpos", "CA": "interac"}


def check_amount(amount: object, currency: str) -> None:
    if currency not in DECIMALS:
        raise HttpError(400, "currency_not_supported")
    if not isinstance(amount, int) or amount <= 0:
        raise HttpError(400, "amount_invalid")
    if currency == "kwd" and amount % 10:
        raise HttpError(400, "amount_not_chargeable")


def check_intent(body: Json) -> None:
    if body.get("network") != NETWORKS.get(body.get("country", "")):
        raise HttpError(400, "network_invalid")
    is_converted = body.get("payout") in ("usd", "eur") and body.get("conversion")
    if body.get("currency") in ("chf", "kwd", "jpy") and not is_converted:
        raise HttpError(400, "payout_not_supported")
    if body.get("source") == "wallet":
        if body.get("verify") != "device":
            raise HttpError(400, "verification_invalid")
    elif body.get("country") == "US" and body.get("verify") != "address":
        raise HttpError(400, "verification_invalid")


def decide(body: Json) -> Json:
    if not re.fullmatch(r"[A-Z0-9 ]{1,22}", body.get("descriptor") or ""):
        raise HttpError(400, "descriptor_invalid")
    token = body.get("token") or ""
    if not body.get("key") or not token.startswith(f"{body.get('source')}_"):
        raise HttpError(400, "source_invalid")
    if (
        body["source"] == "card"
        and body.get("country") in ("DE", "GB", "CH")
        and not body.get("authentication")
    ):
        return {"approved": False, "reason": "authentication_required"}
    if token.endswith("_declined"):
        return {"approved": False, "reason": "insufficient_funds"}
    return {"approved": True}


@service.route("POST", "/v1/charges")
async def charge(ctx: Context, request: Request) -> Json:
    check_amount(request.body.get("amount"), request.body.get("currency", ""))
    return decide(request.body)


@service.route("POST", "/v2/intents")
async def intent(ctx: Context, request: Request) -> Json:
    currency = request.body.get("currency", "")
    major, _, minor = str(request.body.get("value")).partition(".")
    if not (major + minor).isdigit() or len(minor) != DECIMALS.get(currency, len(minor)):
        raise HttpError(400, "value_invalid")
    check_amount(int(major + minor), currency)
    check_intent(request.body)
    return decide(request.body)


@service.route("POST", "/v1/refunds")
async def refund(ctx: Context, request: Request) -> Json:
    check_amount(request.body.get("amount"), request.body.get("currency", ""))
    return {"approved": True}
