"""The rows of a cohort view, which `check_traces` and `check_logs` share."""

from typing import Literal

from pydantic import Field

from rca_mcp.results.base import Item

CohortOutcome = Literal["failing", "slow"]


class CohortItem(Item):
    """The records of `service`, or of its calls to `callee`, whose `field` has one value or lies in one range.

    They are bad (failing or slow) far more often than the rest. Shares and rates run from 0 to 1.
    """

    outcome: CohortOutcome
    service: str | None
    callee: str | None
    field: str
    relation: Literal["=", ">=", "<"]
    value: str
    found_on: str | None
    """The service whose span or access log has the field, where it is on another record of the same trace."""
    records: int
    bad: int
    share_of_bad: float
    share_of_rest: float
    """Of the records that are not bad."""
    rate: float
    rest_rate: float
    """Of comparable records outside this cohort, and outside any stronger one of the same service."""
    baseline_rate: float | None
    """The cohort's own rate before the onset, if it was there."""
    concurrent: bool
    """False if the value took another's place at the onset. Only before and after are then compared: weak evidence."""
    equivalents: list[str] = Field(default_factory=list)
    """Other conditions that pick nearly the same records, so that the data can't tell which one matters."""
    operations: list[str] = Field(default_factory=list)
    """The routes or operations that the figures are about, where the service's others have no bad records."""


class SpreadItem(Item):
    """A service, or its calls to `callee`, with more bad records than before and nothing that sets them apart."""

    outcome: CohortOutcome
    service: str | None
    callee: str | None
    records: int
    bad: int
    baseline_rate: float | None
    fields: int
    """How many fields vary among the records, and were compared."""
