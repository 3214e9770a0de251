"""The `rca-mcp` command line."""

from rca_mcp.cli.app import main

__all__ = ["main"]
