"""The tenants, plans, currencies and places that the rows and the requests share."""

DAY = 86_400
TENANTS = {
    "fernhost": ("FH", 100),
    "inkloom": ("INK", 80),
    "pelagio": ("PEL", 140),
    "brightkiln": ("BK", 110),
    "osterwave": ("OW", 120),
    "marrowlabs": ("ML", 170),
}
"""Each one's invoice prefix, and its prices as a percentage of those in `PLANS`."""
PLANS = {
    "starter": (1_900, 700, 1, 1),
    "team": (4_900, 900, 2, 1),
    "business": (12_900, 1_400, 3, 1),
    "scale": (29_900, 1_100, 3, 5),
    "enterprise": (74_900, 1_900, 5, 10),
    "legacy": (3_500, 500, 1, 1),
}
"""Cents a month, cents a seat, the seats included and the fewest seats."""
CURRENCIES = {
    "USD": (1_000_000, 2),
    "EUR": (921_400, 2),
    "GBP": (787_300, 2),
    "JPY": (151_270_000, 0),
    "CAD": (1_368_200, 2),
    "INR": (83_460_000, 2),
    "CHF": (884_900, 2),
    "BHD": (376_100, 3),
}
"""Millionths for a dollar, and decimals."""
PLACES = {
    "US": (-5, "410 Alder Street", "Millbrook", "12545"),
    "DE": (1, "Lindenweg 14", "Kassel", "34117"),
    "GB": (0, "7 Tanner Row", "York", "yo16jb"),
    "JP": (9, "2-8-1 Sakae", "Nagoya", "4600008"),
    "CA": (-5, "88 Rue Laurier", "Aylmer", "j9h 3r2"),
    "IN": (5, "21 Lake Road", "Rampur", "560 034"),
    "CH": (1, "Seeweg 3", "Thun", "3600"),
    "BH": (3, "Building 52, Block 317", "Manama", ""),
}
"""Rough hours ahead of UTC, and an address as a customer types it."""


def minor_units(cents: int, currency: str) -> int:
    rate, decimals = CURRENCIES[currency]
    return int(cents * rate * 10**decimals // 100_000_000)
