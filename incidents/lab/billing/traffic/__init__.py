"""Quillmeter's customers: what they have when they arrive, and what their programs ask of the API."""

from .customer_rows import arrive
from .journeys import JOURNEYS
from .reference_rows import seed
from .requests import headers

__all__ = ["JOURNEYS", "arrive", "headers", "seed"]
