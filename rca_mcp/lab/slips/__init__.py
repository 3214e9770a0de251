"""Slips: small changes of behaviour that an engineer could commit by mistake, found by rule."""

from rca_mcp.lab.slips.slip import Slip

__all__ = ["Slip"]
