"""A seed's git history: the application's features, the wished slips, and rewrites that keep behaviour."""

from rca_mcp.lab.history.build import build_history
from rca_mcp.lab.history.git_repository import write_repository
from rca_mcp.lab.history.record import RepositoryHistory, reverted
from rca_mcp.lab.history.schedule import colliding_slips, working_time
from rca_mcp.lab.history.wishes import HistoryError, Wish

__all__ = [
    "HistoryError",
    "RepositoryHistory",
    "Wish",
    "build_history",
    "colliding_slips",
    "reverted",
    "working_time",
    "write_repository",
]
