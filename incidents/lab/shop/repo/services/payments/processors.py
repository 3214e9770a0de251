"""Cardlane takes our card payments. Payharbor stands by: see runbooks/card-processor.md."""

from kit import Context, HttpError, Json
from shared.money import as_decimal
from shared.shopper import Shopper

# The law there asks for strong customer authentication. A wallet has done it on the device.
AUTHENTICATING_COUNTRIES = ("DE", "GB", "CH")


def cardlane_charge(order_id: str, charge: Json, shopper: Shopper) -> Json:
    body = {
        "key": order_id,
        "amount": charge["amount"],
        "currency": shopper.currency.lower(),
        "country": shopper.country,
        "token": charge["token"],
        "source": "card",
    }
    if charge["method"] == "wallet":
        body["source"] = "wallet"
    elif shopper.country in AUTHENTICATING_COUNTRIES:
        body["authentication"] = "challenge"
    if charge["method"] == "instalments":
        body["mandate"] = "recurring"
    return body


SOURCES = {"card": "card", "wallet": "wallet", "gift_card": "card", "instalments": "card"}
MANDATES = {"instalments": "recurring"}
DOMESTIC_NETWORKS = {"KW": "knet", "JP": "jcb", "AU": "eftpos", "CA": "interac"}
PAYOUT_CURRENCIES = {"CHF": "eur", "KWD": "usd", "JPY": "usd"}


def routing_options(country: str) -> Json:
    """An intent names the country's own card network, where there is one."""
    if country in DOMESTIC_NETWORKS:
        return {"network": DOMESTIC_NETWORKS[country]}
    return {}


def payout_options(currency: str) -> Json:
    """Cardlane pays out in only some of the currencies that it charges in."""
    if currency in PAYOUT_CURRENCIES:
        return {"payout": PAYOUT_CURRENCIES[currency], "conversion": "daily"}
    return {}


def verification_options(method: str, country: str) -> Json:
    if method == "wallet":
        return {"verify": "device"}
    if country == "US":
        return {"verify": "address"}
    return {}


def source_options(method: str, country: str) -> Json:
    source = SOURCES[method]
    options = {"source": source}
    if source == "card" and country in AUTHENTICATING_COUNTRIES:
        options["authentication"] = "challenge"
    if method in MANDATES:
        options["mandate"] = MANDATES[method]
    return options


def cardlane_intent(order_id: str, charge: Json, shopper: Shopper) -> Json:
    """Cardlane's newer API, which takes the amount as a decimal."""
    value = as_decimal(charge["amount"], shopper.currency)
    options = source_options(charge["method"], shopper.country)
    return {
        "key": order_id,
        "value": value,
        "currency": shopper.currency.lower(),
        "country": shopper.country,
        "token": charge["token"],
        **options,
        **routing_options(shopper.country),
        **payout_options(shopper.currency),
        **verification_options(charge["method"], shopper.country),
    }


def cardlane_request(ctx: Context, order_id: str, charge: Json, shopper: Shopper) -> tuple[str, Json]:
    if ctx.flag("payments_intents_api"):
        return "/v2/intents", cardlane_intent(order_id, charge, shopper)
    return "/v1/charges", cardlane_charge(order_id, charge, shopper)


def payharbor_transfer(reference: str, amount: int, currency: str) -> Json:
    return {"reference": reference, "value": as_decimal(amount, currency), "currency": currency}


async def charge_at_processor(ctx: Context, order_id: str, charge: Json, shopper: Shopper) -> None:
    descriptor = charge["descriptor"]
    if ctx.flag("payments_use_payharbor"):
        body = payharbor_transfer(order_id, charge["amount"], shopper.currency)
        answer = await ctx.call(
            "payharbor", "POST", "/sales", {**body, "token": charge["token"], "text": descriptor}
        )
    else:
        path, body = cardlane_request(ctx, order_id, charge, shopper)
        answer = await ctx.call("cardlane", "POST", path, {**body, "descriptor": descriptor})
    if not answer["approved"]:
        ctx.log.warning("card declined", order_id=order_id, reason=answer["reason"])
        ctx.metrics.count("payments_declined_total", currency=shopper.currency)
        raise HttpError(402, "card_declined")


async def refund_at_processor(ctx: Context, reference: str, amount: int, currency: str) -> None:
    if ctx.flag("payments_use_payharbor"):
        await ctx.call("payharbor", "POST", "/credits", payharbor_transfer(reference, amount, currency))
    else:
        await ctx.call(
            "cardlane",
            "POST",
            "/v1/refunds",
            {"key": reference, "amount": amount, "currency": currency.lower()},
        )
