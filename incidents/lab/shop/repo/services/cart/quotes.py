"""total = subtotal - discount + shipping + wrapping + tax + rounding"""

from kit import Context, Json
from shared.money import from_usd, round_to_charge
from shared.shopper import Shopper

LOGGED_FIGURES = (
    "currency",
    "subtotal",
    "discount",
    "shipping",
    "wrapping",
    "tax",
    "rounding",
    "total",
    "arrives",
)
WRAPPING_CENTS = {"brightkiln": 0, "mossberry": 250}
CARRIED_DELIVERIES = ("standard", "express", "locker", "freight")
ONE_PERSON_GRAMS = 12_000


def wrapping_fee(lines: list[Json], shopper: Shopper) -> int:
    """Each line is wrapped by itself, at 3.50 US dollars unless the shop has its own price."""
    if shopper.plan == "plus":
        return 0
    cents = WRAPPING_CENTS.get(shopper.tenant, 350)
    return from_usd(cents * len(lines), shopper.currency)


def parcel_items(lines: list[Json]) -> list[Json]:
    physical = [line for line in lines if line["kind"] != "digital"]
    return [{name: line[name] for name in ("kind", "grams", "quantity", "lead_days")} for line in physical]


def load_unit(lines: list[Json]) -> str:
    """What one person can't lift leaves the warehouse on a pallet."""
    heaviest = max(line["grams"] for line in lines)
    if heaviest > ONE_PERSON_GRAMS:
        return "pallet"
    return "carton"


def is_delivery_sponsored(offer: Json, campaign_codes: list[str]) -> bool:
    return bool(offer["free_shipping"]) or offer["coupon"] in campaign_codes


def delivery_charge(rate: Json) -> int:
    """Customers pay only for what a carrier brings them."""
    fee: int = rate["fee"]
    return fee if rate["delivery"] in CARRIED_DELIVERIES else 0


def exemption_number(contact: Json, plan: str) -> str | None:
    """An account keeps its VAT number when it leaves the business plan, but then buys privately."""
    number: str | None = contact["vat_id"]
    if number and plan != "business":
        return None
    return number


def taxable_lines(lines: list[Json], discounts: list[int]) -> list[Json]:
    return [
        {
            "tax_class": line["tax_class"],
            "commodity": line["commodity"],
            "kind": line["kind"],
            "net": line["amount"] - discount,
        }
        for line, discount in zip(lines, discounts, strict=True)
    ]


def settled_lines(lines: list[Json], discounts: list[int], taxes: list[int]) -> list[Json]:
    return [
        {**line, "discount": discount, "tax": tax}
        for line, discount, tax in zip(lines, discounts, taxes, strict=True)
    ]


def totals(lines: list[Json], shipping: int, wrapping: int, fee_tax: int, currency: str) -> Json:
    subtotal = sum(line["amount"] for line in lines)
    discount = sum(line["discount"] for line in lines)
    tax = sum(line["tax"] for line in lines) + fee_tax
    exact = subtotal - discount + shipping + wrapping + tax
    total = round_to_charge(exact, currency)
    return {
        "currency": currency,
        "subtotal": subtotal,
        "discount": discount,
        "shipping": shipping,
        "wrapping": wrapping,
        "tax": tax,
        "rounding": total - exact,
        "total": total,
    }


async def build_quote(ctx: Context, shopper: Shopper, lines: list[Json], options: Json) -> Json:
    contact = await ctx.call("accounts", "GET", "/contact")
    offer = await ctx.call("pricing", "POST", "/discounts", {"lines": lines, "coupon": options["coupon"]})
    parcel = {
        "items": parcel_items(lines),
        "address": contact["address"],
        "delivery": options["delivery"],
        "unit": load_unit(lines),
        "free_shipping": is_delivery_sponsored(offer, ctx.setting("campaigns.delivery_codes")),
    }
    rate = await ctx.call("shipping", "POST", "/rates", parcel)
    shipping = delivery_charge(rate)
    wrapping = wrapping_fee(lines, shopper) if options["gift_wrap"] else 0
    sale = {
        "lines": taxable_lines(lines, offer["discounts"]),
        "fees": shipping + wrapping,
        "region": contact["address"]["region"],
        "vat_id": exemption_number(contact, shopper.plan),
        "export": shopper.country in ctx.setting("sales.export_countries"),
    }
    taxes = await ctx.call("tax", "POST", "/assess", sale)
    settled = settled_lines(lines, offer["discounts"], taxes["lines"])
    quote = totals(settled, shipping, wrapping, taxes["fees"], shopper.currency)
    return {
        **quote,
        "lines": settled,
        "contact": contact,
        "coupon": offer["coupon"],
        "delivery": rate["delivery"],
        "arrives": rate["arrives"],
        "ships_to": rate["ships_to"],
        "tax_scheme": taxes["scheme"],
    }
