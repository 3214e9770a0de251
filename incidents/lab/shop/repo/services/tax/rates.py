"""Rates in basis points, as Finance has filed them. See runbooks/tax-rates.md."""

from kit import Context, Json
from shared.money import apply_rate

STANDARD_RATES = {"DE": 1_900, "GB": 2_000, "CH": 810, "JP": 1_000, "AU": 1_000}
REDUCED_RATES = {
    "DE": {"books": 700, "food": 700},
    "GB": {"books": 0, "food": 0},
    "CH": {"books": 260, "food": 260},
    "JP": {"food": 800},
    "AU": {"food": 0},
}
STATE_RATES = {"NY": 888, "CA": 725, "TX": 625, "AK": 0}
PROVINCE_RATES = {"ON": 1_300, "BC": 1_200, "YT": 500}
FEDERAL_RATE = 500
SCHEMES = {"US": "sales_tax", "CA": "gst", "AU": "gst", "JP": "consumption_tax"}
UNTAXED_SCHEMES = ("none", "reverse_charge")
TARIFF_CLASSES = {"4901": "books", "4902": "books", "0902": "food", "2106": "food"}


def rate_class(line: Json) -> str | None:
    """The authorities go by the tariff heading, where goods have one."""
    return TARIFF_CLASSES.get(line["commodity"]) or line["tax_class"]


def is_trader(plan: str, vat_id: str | None) -> bool:
    return plan == "business" and vat_id is not None


def local_scheme(country: str) -> str:
    if country == "KW":
        return "none"
    return SCHEMES.get(country, "vat")


def tax_scheme(country: str, plan: str, vat_id: str | None) -> str:
    """A business in Germany or Britain that has given its VAT number accounts for the tax itself."""
    if is_trader(plan, vat_id) and country in ("DE", "GB"):
        return "reverse_charge"
    return local_scheme(country)


def state_rate(line: Json, state: str) -> int:
    """No state of ours taxes groceries, and California doesn't tax downloads."""
    if line["tax_class"] == "food":
        return 0
    if line["kind"] == "digital" and state == "CA":
        return 0
    return STATE_RATES[state]


def province_rate(line: Json, province: str) -> int:
    """Groceries are free of tax, and books bear only the federal part."""
    if line["tax_class"] == "food":
        return 0
    if line["tax_class"] == "books":
        return FEDERAL_RATE
    return PROVINCE_RATES[province]


def line_rate(line: Json, country: str, region: str) -> int:
    if country == "US":
        return state_rate(line, region)
    if country == "CA":
        return province_rate(line, region)
    return REDUCED_RATES[country].get(line["tax_class"], STANDARD_RATES[country])


def regional_schedule(country: str, region: str) -> dict[str, int]:
    if country == "CA":
        return {"standard": PROVINCE_RATES[region], "food": 0, "books": FEDERAL_RATE}
    schedule = {"standard": STATE_RATES[region], "food": 0}
    if region == "CA":
        schedule["digital"] = 0
    return schedule


def rate_schedule(country: str, region: str) -> dict[str, int]:
    """Every rate of one place, so that a cart needs one look-up."""
    if country in ("US", "CA"):
        return regional_schedule(country, region)
    schedule = dict(REDUCED_RATES[country])
    schedule["standard"] = STANDARD_RATES[country]
    return schedule


def scheduled_rate(line: Json, schedule: dict[str, int]) -> int:
    if line["kind"] == "digital" and "digital" in schedule:
        return schedule["digital"]
    return schedule.get(line["tax_class"], schedule["standard"])


def line_rates(ctx: Context, lines: list[Json], country: str, region: str) -> list[int]:
    if ctx.flag("tax_rate_schedules"):
        schedule = rate_schedule(country, region)
        return [scheduled_rate(line, schedule) for line in lines]
    return [line_rate(line, country, region) for line in lines]


def rate_on_fees(rates: list[int], country: str, region: str) -> int:
    """Shipping and wrapping follow the highest rate in the cart, but for these places."""
    if country == "US" and region == "CA":
        return 0
    if country in ("JP", "AU"):
        return STANDARD_RATES[country]
    return max(rates)


def tax_on(net: int, rate: int, country: str) -> int:
    if country == "JP":
        return net * rate // 10_000  # Consumption tax is rounded down.
    return apply_rate(net, rate)
