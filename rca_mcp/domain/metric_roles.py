"""The allowed values for describing a metric: its type, role, unit, direction and side. Tools and users share them."""

from typing import Literal

MetricType = Literal["counter", "gauge", "histogram", "summary"]
MetricRole = Literal[
    "requests",
    "errors",
    "success",
    "latency",
    "up",
    "cpu",
    "memory",
    "disk",
    "saturation",
    "restarts",
    "retries",
    "rejections",
    "cache",
    "slo",
    "throughput",
    "limit",
    "runtime",
    "internal",
    "other",
]
MetricUnit = Literal[
    "seconds",
    "milliseconds",
    "microseconds",
    "nanoseconds",
    "bytes",
    "kilobytes",
    "megabytes",
    "gigabytes",
    "percent",
    "ratio",
    "per_second",
    "per_minute",
    "cores",
]
Direction = Literal["up", "down"]
Side = Literal["server", "client"]
"""Whether a metric is about the requests that a service answers, or about the calls that it makes."""
SignalName = Literal["requests", "errors", "latency", "saturation", "up"]

SECONDS_PER_UNIT: dict[str | None, float] = {
    "seconds": 1.0,
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
    "nanoseconds": 1e-9,
}
"""For each unit of time, the seconds in one."""
PERCENT_PER_UNIT: dict[str | None, float] = {"percent": 1.0, "ratio": 100.0}
"""For each unit of a share, the percentage points in one."""
