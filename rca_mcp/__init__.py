"""Put an agent on call: open an incident, call its tools, get graded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rca_mcp.errors import InputError, RcaError

if TYPE_CHECKING:
    from rca_mcp.agents.provider import ProviderError
    from rca_mcp.agents.toolbox import Toolbox
    from rca_mcp.catalogue import open_episode
    from rca_mcp.domain.step import Step
    from rca_mcp.episode import Episode
    from rca_mcp.gym import make_env

__all__ = [
    "Episode",
    "InputError",
    "ProviderError",
    "RcaError",
    "Step",
    "Toolbox",
    "make_env",
    "open_episode",
]

# Loaded on first use, so that `rca-mcp --help` doesn't pay for DuckDB and NumPy.
_HOMES = {
    "open_episode": "catalogue",
    "make_env": "gym",
    "Episode": "episode",
    "Step": "domain.step",
    "Toolbox": "agents.toolbox",
    "ProviderError": "agents.provider",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
