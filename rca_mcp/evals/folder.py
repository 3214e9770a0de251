"""A run's folder: its plan, results, failures, transcripts and conversations."""

from dataclasses import dataclass
from pathlib import Path

from rca_mcp.evals import journal
from rca_mcp.evals.plan import Plan
from rca_mcp.evals.result import Failure, Result
from rca_mcp.files import read_text

PLAN = "run.json"
RESULTS = "results.jsonl"
FAILURES = "failures.jsonl"

_MAX_PLAN_BYTES = 100_000_000


@dataclass(frozen=True)
class RunFolder:
    """Safe to read while a run goes on."""

    path: Path

    def plan(self) -> Plan | None:
        """None before the first run."""
        file = self.path / PLAN
        return journal.parse(read_text(file, _MAX_PLAN_BYTES), Plan, str(file)) if file.exists() else None

    def results(self) -> list[Result]:
        """In the order in which they finished."""
        return journal.read_lines(self.path / RESULTS, Result)

    def failures(self) -> list[Failure]:
        """Also those whose episode was scored on a later try."""
        return journal.read_lines(self.path / FAILURES, Failure)
