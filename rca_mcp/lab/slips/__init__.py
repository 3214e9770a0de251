"""Slips: small changes of behaviour that an engineer could commit by mistake, found by rule.

To add a kind, write one function that yields proposals, and add it to the `RULES` of its file. The function's
name is the kind's, and the first line of its docstring describes it.
"""

from rca_mcp.lab.slips.finding import KINDS, find_slips
from rca_mcp.lab.slips.slip import Slip

__all__ = ["KINDS", "Slip", "find_slips"]
