"""Payharbor's test mode. A token that ends in `_declined` is declined."""

import re

from kit import Context, HttpError, Json, Request, Service

service = Service()
VALUE_PATTERNS = {"JPY": r"\d+", "KWD": r"\d+\.\d\d0"}


def check_transfer(body: Json) -> None:
    currency = body.get("currency") or ""
    if not body.get("reference") or not re.fullmatch(r"[A-Z]{3}", currency):
        raise HttpError(422, "malformed_request")
    if not re.fullmatch(VALUE_PATTERNS.get(currency, r"\d+\.\d\d"), str(body.get("value"))):
        raise HttpError(422, "malformed_value")


@service.route("POST", "/sales")
async def sale(ctx: Context, request: Request) -> Json:
    check_transfer(request.body)
    if not request.body.get("token") or len(request.body.get("text") or "") > 22:
        raise HttpError(422, "malformed_request")
    if request.body["token"].endswith("_declined"):
        return {"approved": False, "reason": "insufficient_funds"}
    return {"approved": True}


@service.route("POST", "/credits")
async def credit(ctx: Context, request: Request) -> Json:
    check_transfer(request.body)
    return {"approved": True}
