"""A Gymnasium environment over a suite and a range of seeds. Only this module can be imported without Gymnasium."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rca_mcp.errors import InputError

if TYPE_CHECKING:
    from rca_mcp.gym.env import IncidentEnv


def make_env(suite: str | Path, seeds: Sequence[int], *, rubric: str | Path | None = None) -> "IncidentEnv":
    """A `gymnasium.Env` whose `reset` draws one of the suite's incidents and one of `seeds`. Close it after use.

    `suite` is what `eval` takes, and `rubric` a name or a YAML file in place of the incidents' own.
    """
    if find_spec("gymnasium") is None:
        raise InputError("make_env needs Gymnasium: pip install '.[gym]' in a clone of rca-mcp")
    import gymnasium

    from rca_mcp.gym.env import ENV_ID, IncidentEnv

    # Gymnasium's own way, so that the environment has a `spec`, but with no wrapper to hide its attributes.
    return cast(IncidentEnv, gymnasium.make(ENV_ID, suite=suite, seeds=seeds, rubric=rubric).unwrapped)
