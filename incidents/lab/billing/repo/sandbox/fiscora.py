"""Fiscora's sandbox: tax number look-ups and invoice filings."""

import re
from decimal import Decimal

from kit import Context, HttpError, Json, Request, Service

service = Service()

AMOUNTS = {"JPY": r"\d+", "BHD": r"\d+\.\d{3}"}
NUMBER = r"[A-Z]{2}\d{9}"


def amount_in(body: Json, field: str) -> Decimal:
    text = body.get(field)
    if not isinstance(text, str) or not re.fullmatch(AMOUNTS.get(body["currency"], r"\d+\.\d\d"), text):
        raise HttpError(422, f"malformed_{field}")
    return Decimal(text)


@service.route("POST", "/v2/registrations")
async def look_up(ctx: Context, request: Request) -> Json:
    number = str(request.body.get("number"))
    if not re.fullmatch(NUMBER, number):
        raise HttpError(422, "malformed_number")
    return {"registered": number[:2] == request.body.get("country")}


@service.route("POST", "/v2/filings")
async def file_invoice(ctx: Context, request: Request) -> Json:
    body = request.body
    if body.get("scheme") not in ("in-irn", "bh-vat", "de-b2b"):
        raise HttpError(422, "unknown_scheme")
    if body["scheme"] != "bh-vat" and not re.fullmatch(NUMBER, str(body.get("buyer"))):
        raise HttpError(422, "buyer_number_required")
    if amount_in(body, "net") + amount_in(body, "tax") != amount_in(body, "gross"):
        raise HttpError(422, "totals_do_not_reconcile")
    return {"receipt": f"F-{body['number']}"}
