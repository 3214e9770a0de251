"""What `prepare` and `freeze` share: their options, and the work with its progress on stderr."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from rca_mcp.cli.options import MOST_JOBS_BY_DEFAULT, default_jobs
from rca_mcp.cli.output import SECONDS_BETWEEN_LINES, console, escape_controls, log_to_stderr, note

if TYPE_CHECKING:
    from rca_mcp.catalogue import Instance
    from rca_mcp.evals.preparing import PreparedInstance


DrawJobsOption = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        metavar="N",
        min=1,
        max=1000,
        help=f"Draws at once.  [default: one for each CPU, and without --ray at most {MOST_JOBS_BY_DEFAULT}]",
    ),
]
DrawRayOption = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Draw on this Ray cluster, or `local`.")
]


def prepared_with_progress(
    instances: "Sequence[Instance]", jobs: int | None, ray: str | None
) -> "Generator[PreparedInstance, None, None]":
    """Yields each instance as it is done, and shows a bar on a terminal, or else a line every 30 seconds."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    from rca_mcp.evals.preparing import prepare

    log_to_stderr()
    if ray is None:
        jobs = jobs or default_jobs()
    screen, last_line = console(stderr=True), time.monotonic()
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("instances"), TimeRemainingColumn()
    bar = Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal)
    task = bar.add_task("", total=len(instances))
    try:
        with bar, closing(prepare(instances, jobs, ray)) as work:
            for done, one in enumerate(work, 1):
                bar.advance(task)
                if one.error:
                    seed = "" if one.seed is None else f", seed {one.seed}"
                    screen.print(escape_controls(f"{one.entry.name}{seed}: {one.error}"), soft_wrap=True)
                if not screen.is_terminal and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                    last_line = time.monotonic()
                    note(f"{done} of {len(instances)} instances")
                yield one
    except KeyboardInterrupt:
        note("Stopped. The cache keeps what has been drawn, and the same command goes on from there.")
        raise typer.Exit(130) from None
