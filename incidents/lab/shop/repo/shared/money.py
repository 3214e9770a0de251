"""Amounts are whole numbers of a currency's minor unit. Rates are in basis points."""

EXPONENTS = {"JPY": 0, "KWD": 3}
# What 10,000 US dollars buy. Treasury fixes these rates for the year.
EXCHANGE_RATES = {
    "USD": 10_000,
    "EUR": 9_200,
    "GBP": 7_900,
    "JPY": 1_510_000,
    "CAD": 13_600,
    "AUD": 15_200,
    "CHF": 8_800,
    "KWD": 3_070,
}
SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CAD": "CA$", "AUD": "A$"}
# The smallest step in which a total may be charged, in minor units.
CHARGE_STEPS = {"CHF": 5, "KWD": 10}


def exponent(currency: str) -> int:
    """How many decimals the currency has."""
    return EXPONENTS.get(currency, 2)


def minor_per_major(currency: str) -> int:
    return int(10 ** exponent(currency))


def divide_half_up(amount: int, divisor: int) -> int:
    """Halves round away from zero, as on every document we issue."""
    if amount < 0:
        return -divide_half_up(-amount, divisor)
    return (amount + divisor // 2) // divisor


def divide_up(amount: int, divisor: int) -> int:
    return (amount + divisor - 1) // divisor


def apply_rate(amount: int, basis_points: int) -> int:
    return divide_half_up(amount * basis_points, 10_000)


def from_usd(cents: int, currency: str) -> int:
    if currency == "USD":
        return cents
    scaled = cents * EXCHANGE_RATES[currency] * minor_per_major(currency)
    return divide_half_up(scaled, 1_000_000)


def to_usd(amount: int, currency: str) -> int:
    if currency == "USD":
        return amount
    divisor = EXCHANGE_RATES[currency] * minor_per_major(currency)
    return divide_half_up(amount * 1_000_000, divisor)


def round_to_charge(amount: int, currency: str) -> int:
    """Francs are charged in steps of 5 rappen and dinars in steps of 10 fils."""
    step = CHARGE_STEPS.get(currency, 1)
    return divide_half_up(amount, step) * step


def allocate(amount: int, weights: list[int]) -> list[int]:
    """Splits an amount in proportion. The parts always add up to it: the first ones take what is left."""
    whole = sum(weights)
    if whole == 0:
        return [0 for _ in weights]
    parts = [amount * weight // whole for weight in weights]
    left = amount - sum(parts)
    for index in range(left):
        parts[index] += 1
    return parts


def as_decimal(amount: int, currency: str) -> str:
    """1999 is "19.99" in dollars, "1999" in yen and "1.999" in dinars."""
    places = exponent(currency)
    if places == 0:
        return str(amount)
    major, minor = divmod(abs(amount), minor_per_major(currency))
    sign = "-" if amount < 0 else ""
    return f"{sign}{major}.{str(minor).zfill(places)}"


def in_major_units(amount: int, currency: str) -> float:
    """For metrics only."""
    return amount / minor_per_major(currency)


def format_money(amount: int, currency: str, country: str) -> str:
    number = as_decimal(amount, currency)
    symbol = SYMBOLS.get(currency)
    if symbol is None:
        return f"{currency} {number}"
    if country == "DE":
        return f"{number.replace('.', ',')} {symbol}"
    return f"{symbol}{number}"
