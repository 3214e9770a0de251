"""What monitoring would have seen, rendered from the recording when a query asks for it.

Noise is a function of the minute, so rows don't depend on when they are taken, or in what chunks.
"""

from rca_mcp.sim.telemetry.feed import Telemetry

__all__ = ["Telemetry"]
