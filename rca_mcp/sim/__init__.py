"""The simulator: a YAML file and a seed give an incident whose answer is proven.

A script (`spec`) is drawn into a draft (`drafting`), proven on the causal `model` (`proof`), and then runs
on under the agent's moves (`live`), while `telemetry` renders what monitoring would have seen.
"""

from rca_mcp.sim.generator import VERSION, fault_names, simulate

__all__ = ["VERSION", "fault_names", "simulate"]
