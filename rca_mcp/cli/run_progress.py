"""Shows the progress of `eval` on stderr: as a bar on a terminal, and otherwise as a line every 30 seconds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rca_mcp.cli.output import SECONDS_BETWEEN_LINES, console, escape_controls
from rca_mcp.evals.play import EpisodeOutcome, ScoredEpisode
from rca_mcp.evals.runner import Observer, RunStatus


@contextmanager
def showing_progress() -> Iterator[Observer]:
    """Yields the callback that `evaluate` reports to. Each distinct problem is printed only once."""
    screen = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("episodes"), TimeRemainingColumn()
    bar = Progress(*columns, console=screen, transient=True, redirect_stdout=False)
    task, told, last_line = bar.add_task("", total=None), set[str](), time.monotonic()

    def observe(status: RunStatus, outcome: EpisodeOutcome | None) -> None:
        nonlocal last_line
        scored = status.planned - status.unscored
        bar.update(task, total=status.planned, completed=scored)
        if (problem := _problem(outcome)) and problem not in told:
            told.add(problem)
            screen.print(escape_controls(problem), soft_wrap=True)
        if not screen.is_terminal and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            screen.print(f"{scored} of {status.planned} episodes")

    if screen.is_terminal:
        with bar:
            yield observe
    else:
        yield observe


def _problem(outcome: EpisodeOutcome | None) -> str | None:
    """The message for an agent's crash or a failed try, or None if there is nothing to print."""
    if isinstance(outcome, ScoredEpisode):
        result = outcome.result
        return result.error and f"{result.agent} stopped early, and was graded as it stood: {result.error}"
    if outcome is None or (outcome.lasting and outcome.cause == "incident"):
        return None
    return f"{outcome.agent}: {outcome.cause} failure, not scored: {outcome.message}"
