"""Sableway's sandbox. It takes decimal amounts, and currencies in lower case."""

import re

from kit import Context, HttpError, Json, Request, Service

service = Service()

VALUES = {"jpy": r"\d+", "bhd": r"\d+\.\d\d0"}


def check_value(body: Json) -> None:
    currency = str(body.get("ccy"))
    if not re.fullmatch("[a-z]{3}", currency):
        raise HttpError(400, "BAD_CCY")
    if not re.fullmatch(VALUES.get(currency, r"\d+\.\d\d"), str(body.get("value"))):
        raise HttpError(400, "BAD_VALUE")


@service.route("POST", "/api/sales")
async def sale(ctx: Context, request: Request) -> Json:
    body = request.body
    check_value(body)
    if not re.fullmatch(r"\w+", body.get("token", "")):
        raise HttpError(400, "BAD_TOKEN")
    if not 0 < len(body.get("narrative", "")) <= 22:
        raise HttpError(400, "BAD_NARRATIVE")
    result = "INSUFFICIENT_FUNDS" if body["token"].startswith("tok_empty") else "OK"
    return {"sale_id": f"S{body['merchant_ref'][4:]}", "result": result}


@service.route("POST", "/api/credits")
async def credit(ctx: Context, request: Request) -> Json:
    check_value(request.body)
    return {"result": "OK"}
