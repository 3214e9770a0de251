"""`python -m rca_mcp` is `rca-mcp`."""

from rca_mcp.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
