"""Fetches telemetry from running systems into a snapshot.

`config` makes a `DataSource` of each entry of sources.yaml. A `Puller` gives each one a `Fetch` for every range of
time that it still lacks. The `Fetch` reads the pages with the importers' readers and stores their rows.
"""

from rca_mcp.sources.base import DataSource
from rca_mcp.sources.config import load_sources, make_source, source_at
from rca_mcp.sources.errors import SourceError
from rca_mcp.sources.fetch import Fetch
from rca_mcp.sources.probes import FiringAlerts, SourceCheck, check_sources, firing_alerts
from rca_mcp.sources.puller import Puller
from rca_mcp.sources.settings import SourceSettings
from rca_mcp.sources.state import SourceProgress, SourceReport
from rca_mcp.sources.time_ranges import TimeRange, now

__all__ = [
    "DataSource",
    "Fetch",
    "FiringAlerts",
    "Puller",
    "SourceCheck",
    "SourceError",
    "SourceProgress",
    "SourceReport",
    "SourceSettings",
    "TimeRange",
    "check_sources",
    "firing_alerts",
    "load_sources",
    "make_source",
    "now",
    "source_at",
]
