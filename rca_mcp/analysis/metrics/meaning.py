"""What one metric measures."""

from dataclasses import dataclass

from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT, Direction, MetricRole, MetricType, MetricUnit, Side

SIZES: tuple[MetricUnit, ...] = ("bytes", "kilobytes", "megabytes", "gigabytes")
HARM_ROLES: tuple[MetricRole, ...] = ("up", "errors", "success", "latency")
RESOURCES: tuple[MetricRole, ...] = ("cpu", "memory", "disk", "saturation")

BAD_DIRECTION: dict[MetricRole, Direction] = {
    **dict.fromkeys(("errors", "latency", "restarts", "retries", "rejections", "slo"), "up"),
    **dict.fromkeys(RESOURCES, "up"),
    **dict.fromkeys(("success", "up", "cache"), "down"),
}
"""The usual one for each role. Free memory and cache misses go the other way."""


@dataclass(frozen=True)
class Meaning:
    """A metric's type, unit and role, and which way is bad."""

    type: MetricType | None = None
    """None until the metric's behaviour has decided it."""
    unit: MetricUnit | None = None
    role: MetricRole = "other"
    bad: Direction | None = None
    side: Side = "server"
    quantile: float | None = None
    subject: frozenset[str] = frozenset()
    """The words of its name that narrow it: `charge` in `charge_error_rate`. Empty for a whole service."""

    def percent(self, value: float) -> float | None:
        """A share as a percentage, counted so that more is worse. None if the metric is no share."""
        if self.unit not in PERCENT_PER_UNIT:
            return None
        percent = value * PERCENT_PER_UNIT[self.unit]
        return 100 - percent if self.bad == "down" else percent


UNKNOWN = Meaning()
