"""Corvopay's sandbox. A source that starts with `tok_empty` is declined."""

from kit import Context, HttpError, Json, Request, Service

service = Service()

CURRENCIES = ("USD", "EUR", "GBP", "JPY", "CAD", "INR", "CHF", "BHD")
SCHEMES = {"EUR": "sepa", "GBP": "bacs", "USD": "ach", "CAD": "pad"}
SOURCE_PREFIXES = {"card": "tok_", "wallet": "wal_", "debit": "MD"}
REASONS = ("requested_by_customer", "duplicate", "service_issue")


def expect(condition: bool, code: str) -> None:
    if not condition:
        raise HttpError(400, code)


def check_amount(body: Json) -> None:
    amount = body.get("amount")
    expect(body.get("currency") in CURRENCIES, "invalid_currency")
    expect(isinstance(amount, int) and amount > 0, "invalid_amount")
    expect(body["currency"] != "BHD" or body["amount"] % 10 == 0, "invalid_amount_precision")


@service.route("POST", "/v3/charges")
async def charge(ctx: Context, request: Request) -> Json:
    body = request.body
    check_amount(body)
    rail, source = body.get("rail"), str(body.get("source"))
    expect(rail in SOURCE_PREFIXES, "invalid_rail")
    expect(source.startswith(SOURCE_PREFIXES[body["rail"]]) and " " not in source, "invalid_source")
    expect(0 < len(body.get("descriptor", "")) <= 22, "invalid_descriptor")
    expect(
        body.get("scheme") == (SCHEMES.get(body["currency"], "local") if rail == "debit" else None),
        "invalid_scheme",
    )
    expect(not source.startswith("tok_corp") or bool(body.get("purchase")), "purchase_data_required")
    if body.get("country") == "IN" and rail == "card":
        expect(body.get("mandate_ceiling", 0) >= body["amount"], "mandate_required")
    answer = {"id": f"ch_{body['reference'][4:]}"}
    if source.startswith("tok_empty"):
        answer["decline_code"] = "insufficient_funds"
    return answer


@service.route("POST", "/v3/refunds")
async def refund(ctx: Context, request: Request) -> Json:
    check_amount(request.body)
    expect(bool(request.body.get("charge")), "charge_required")
    expect(request.body.get("reason") in REASONS, "invalid_reason")
    return {"id": f"re_{request.body['reference'][4:]}"}
