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


def wrapping_fee(lines: list[Json], shopper: Shopper) -> int:
    """Each line is wrapped by itself, at 3.50 US dollars unless the shop has its own price."""
    if shopper.plan == "plus":
        return 0
    cents = WRAPPING_CENTS.get(shopper.tenant, 350)
    return from_usd(cents * len(lines), shopper.currency)


def parcel_items(lines: list[Json]) -> list[Json]:
    physical = [line for line in lines if line["kind"] != "digital"]
    return [{"kind": line["kind"], "grams": line["grams"], "quantity": line["quantity"]} for line in physical]


def taxable_lines(lines: list[Json], discounts: list[int]) -> list[Json]:
    return [
        {"tax_class": line["tax_class"], "kind": line["kind"], "net": line["amount"] - discount}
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
        "free_shipping": offer["free_shipping"],
    }
    rate = await ctx.call("shipping", "POST", "/rates", parcel)
    wrapping = wrapping_fee(lines, shopper) if options["gift_wrap"] else 0
    sale = {
        "lines": taxable_lines(lines, offer["discounts"]),
        "fees": rate["fee"] + wrapping,
        "region": contact["address"]["region"],
        "vat_id": contact["vat_id"],
    }
    taxes = await ctx.call("tax", "POST", "/assess", sale)
    settled = settled_lines(lines, offer["discounts"], taxes["lines"])
    quote = totals(settled, rate["fee"], wrapping, taxes["fees"], shopper.currency)
    return {
        **quote,
        "lines": settled,
        "contact": contact,
        "coupon": offer["coupon"],
        "delivery": rate["delivery"],
        "arrives": rate["arrives"],
        "tax_scheme": taxes["scheme"],
    }
