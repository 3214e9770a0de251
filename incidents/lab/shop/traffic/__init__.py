"""The shop's customers: the rows that exist before they come, and what each does on a visit."""

from .customer_rows import arrive
from .journeys import JOURNEYS
from .reference_rows import seed
from .requests import headers

__all__ = ["JOURNEYS", "arrive", "headers", "seed"]
