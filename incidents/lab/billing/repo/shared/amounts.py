"""Money is a whole number of the currency's minor unit. Rates are in basis points."""

BASIS = 10_000
EXPONENTS = {
    "USD": 2,
    "EUR": 2,
    "GBP": 2,
    "JPY": 0,
    "CAD": 2,
    "INR": 2,
    "CHF": 2,
    "BHD": 3,
}
SYMBOLS = {
    "USD": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "CAD": "CA$",
    "INR": "₹",
}
SEPARATORS = {
    "DE": (".", ","),
    "CH": ("'", "."),
}


def minor_per_major(currency: str) -> int:
    return int(10 ** EXPONENTS[currency])


def divide_half_up(numerator: int, denominator: int) -> int:
    """Halves go away from zero, so that a credit mirrors its charge."""
    quotient = (abs(numerator) * 2 + denominator) // (denominator * 2)
    return -quotient if numerator < 0 else quotient


def divide_down(numerator: int, denominator: int) -> int:
    """Towards zero."""
    quotient = abs(numerator) // denominator
    return -quotient if numerator < 0 else quotient


def divide_up(numerator: int, denominator: int) -> int:
    return (numerator + denominator - 1) // denominator


def share(amount: int, rate: int) -> int:
    return divide_half_up(amount * rate, BASIS)


def to_step(amount: int, step: int) -> int:
    """The nearest multiple of `step`."""
    steps = divide_half_up(amount, step)
    return steps * step


def spread(amount: int, parts: int) -> list[int]:
    """Equal parts that add up to `amount`. The first ones take what is left over."""
    each, left_over = divmod(amount, parts)
    return [each + 1 if index < left_over else each for index in range(parts)]


def to_decimal(amount: int, currency: str) -> str:
    """With exactly the currency's number of decimals: 1250 is 12.50 USD, 1250 JPY and 1.250 BHD."""
    places = EXPONENTS[currency]
    if places == 0:
        return str(amount)
    major, minor = divmod(abs(amount), 10**places)
    sign = "-" if amount < 0 else ""
    return f"{sign}{major}.{str(minor).zfill(places)}"


def from_decimal(text: str, currency: str) -> int:
    places = EXPONENTS[currency]
    major, _, minor = text.strip().partition(".")
    if len(minor) > places:
        raise ValueError(f"{text} has too many decimals for {currency}")
    return int(major + minor.ljust(places, "0"))


def group_digits(digits: str, separator: str, country: str) -> str:
    width = 3
    groups: list[str] = []
    while len(digits) > width:
        groups.insert(0, digits[-width:])
        digits = digits[:-width]
        if country == "IN":
            # Lakhs and crores: 12,34,567.
            width = 2
    return separator.join([digits, *groups])


def display(amount: int, currency: str, country: str) -> str:
    """As a reader in `country` writes it."""
    thousands, point = SEPARATORS.get(country, (",", "."))
    major, _, minor = to_decimal(abs(amount), currency).partition(".")
    number = group_digits(major, thousands, country)
    if minor:
        number = f"{number}{point}{minor}"
    sign = "-" if amount < 0 else ""
    symbol = SYMBOLS.get(currency)
    if symbol is None:
        return f"{sign}{currency} {number}"
    if country == "DE":
        return f"{sign}{number} {symbol}"
    return f"{sign}{symbol}{number}"
