"""What the caller of `build_history` asks for."""

from dataclasses import dataclass
from datetime import datetime

from rca_mcp.errors import RcaError
from rca_mcp.lab.slips import Slip


class HistoryError(RcaError):
    """The wishes can't all be met in one history. Draw others."""


@dataclass(frozen=True)
class Wish:
    """A commit that the history must have. With neither a slip nor a feature, it keeps behaviour."""

    label: str
    at: datetime
    """With its zone. Git keeps whole seconds, so a fraction is dropped."""
    slip: Slip | None = None
    feature: str | None = None
    service: str | None = None
    """For an honest commit: it changes only this service's own code."""
    near: str | None = None
    """For an honest commit: it rewrites this definition, given as `path:name`."""
