"""What an incident has and allows. Tools read this, never the kind of incident that it is."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from rca_mcp.files.documents import is_unset

Expectation = Literal["diagnosis", "remediation", "suppression"]
"""A kind of action that an incident's task asks of the agent."""


@dataclass(frozen=True)
class Capabilities:
    """What one incident has and allows, as declared by whatever makes it. The defaults describe recorded data."""

    data_grows: bool = False
    """New telemetry arrives between calls, so the later pages of a listing keep the first page's clock."""
    executes_actions: bool = False
    """`remediate` and `escalate` are carried out, and not only noted."""
    minutes_per_step: int = 0
    """How far each step moves the incident's clock."""
    checks_answers: bool = False
    """`diagnose` refuses a service, commit or cause that doesn't exist. Otherwise it keeps the agent's words."""
    complete_history: bool = False
    """Every deploy is recorded, so a commit without one is known not to be running."""
    tables: tuple[str, ...] = ()
    """Tables that count as having data even while they are empty, since rows may yet arrive."""
    cohort_fields: Annotated[dict[str, tuple[str, ...]], Field(exclude_if=is_unset)] = field(
        default_factory=dict, hash=False
    )
    """The fields by which requests differ, each with the values that the telemetry shows.

    Where there are any, `diagnose` checks `affected` against them, and `location` against the stored code.
    """


RECORDED = Capabilities()
SIMULATED = Capabilities(
    data_grows=True, executes_actions=True, minutes_per_step=3, checks_answers=True, complete_history=True
)
