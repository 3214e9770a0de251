"""A run's progress, on stderr: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rca_mcp.cli.output import console, inert
from rca_mcp.evals.play import Outcome, Played
from rca_mcp.evals.runner import Observer, Tally

SECONDS_BETWEEN_LINES = 30


@contextmanager
def showing_progress() -> Iterator[Observer]:
    """Yields the runner's observer. Each distinct trouble is told once."""
    screen = console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("episodes"), TimeRemainingColumn()
    bar = Progress(*columns, console=screen, transient=True, redirect_stdout=False)
    task, told, last_line = bar.add_task("", total=None), set[str](), time.monotonic()

    def observe(tally: Tally, outcome: Outcome | None) -> None:
        nonlocal last_line
        scored = tally.planned - tally.unscored
        bar.update(task, total=tally.planned, completed=scored)
        if (trouble := _trouble(outcome)) and trouble not in told:
            told.add(trouble)
            screen.print(inert(trouble), soft_wrap=True)
        if not screen.is_terminal and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            screen.print(f"{scored} of {tally.planned} episodes")

    if screen.is_terminal:
        with bar:
            yield observe
    else:
        yield observe


def _trouble(outcome: Outcome | None) -> str | None:
    if isinstance(outcome, Played):
        result = outcome.result
        return result.error and f"{result.agent} stopped early, and was graded as it stood: {result.error}"
    if outcome is None or (outcome.lasting and outcome.cause == "incident"):
        return None
    return f"{outcome.agent}: {outcome.cause} failure, not scored: {outcome.message}"
