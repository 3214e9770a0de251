"""Who a request is for. The gateway signs the customer in and passes this on in headers."""

from typing import NamedTuple

from kit import Context


class Shopper(NamedTuple):
    tenant: str
    customer_id: str
    plan: str
    country: str
    currency: str


def shopper_of(ctx: Context) -> Shopper:
    headers = ctx.headers
    currency = headers["x-currency"].upper()
    return Shopper(
        headers["x-tenant"], headers["x-customer"], headers["x-plan"], headers["x-country"], currency
    )
