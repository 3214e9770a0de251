"""The range that the shops sell, by category."""

from typing import NamedTuple


class Category(NamedTuple):
    """Sixteen products of one kind. Weights are in grams, and prices in US cents."""

    prefix: str
    kind: str
    tax_class: str
    grams: tuple[int, int] | None
    cents: tuple[int, int]
    nouns: tuple[str, ...]
    hazard: str | None = None
    """Of the last two products, which no visit buys."""


CATEGORIES = {
    "home": Category(
        "HOM", "regular", "standard", (300, 1800), (1500, 7000), ("lamp", "vase", "rug", "clock")
    ),
    "kitchen": Category(
        "KIT", "regular", "standard", (200, 1500), (1200, 6000), ("kettle", "pan", "bowl", "slicer"), "blade"
    ),
    "outdoors": Category(
        "OUT",
        "regular",
        "standard",
        (200, 2200),
        (1500, 8000),
        ("flashlight", "flask", "tent", "planter"),
        "seeds",
    ),
    "books": Category(
        "BOK", "regular", "books", (200, 900), (900, 3500), ("novel", "cookbook", "journal", "guide")
    ),
    "pantry": Category(
        "PAN", "regular", "food", (150, 900), (600, 2400), ("tea", "honey", "coffee", "cordial"), "alcohol"
    ),
    "downloads": Category(
        "DIG", "digital", "standard", None, (900, 4000), ("album", "course", "font", "game")
    ),
    "furniture": Category(
        "FUR", "bulky", "standard", (14000, 38000), (14000, 48000), ("desk", "shelf", "bench", "sofa")
    ),
    "upcoming": Category(
        "PRE", "preorder", "standard", (300, 1500), (3000, 9000), ("radio", "camera", "puzzle", "speaker")
    ),
}
COLOURS = ("gray", "amber", "midnight blue", "weathered green")
BASKET_CATEGORIES = {
    "books": "books",
    "groceries": "pantry",
    "digital": "downloads",
    "furniture": "furniture",
    "preorder": "upcoming",
}
