"""`rca-mcp export`: writes incidents as tasks for Harbor or RootCauseBench, or as a team's own files."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rca_mcp.cli.options import JsonOption, SeedsOption, SuiteArgument
from rca_mcp.cli.output import console, note, print_json, print_table, say
from rca_mcp.cli.stopping import stopping_cleanly

if TYPE_CHECKING:
    from rca_mcp.exporters import ExportOutcome

_MOST_ROWS_SHOWN = 30


def command(
    suite: SuiteArgument,
    format_name: Annotated[
        Literal["harbor", "rootcausebench", "exports"],
        typer.Option(
            "--format",
            help="harbor: a live exam server beside the agent. rootcausebench: frozen files. "
            "exports: a lab incident's git repository and telemetry, as import reads them.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    seeds: SeedsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a task folder for each incident and seed; by default its own seed, or else a fresh one."""
    from rich.progress import track

    from rca_mcp.exporters import export, instances

    screen = console(stderr=True)
    chosen = track(
        instances(suite, seeds), "Exporting", console=screen, transient=True, disable=not screen.is_terminal
    )
    with stopping_cleanly():
        outcomes = export(chosen, format_name, output)
    if as_json:
        print_json({"format": format_name, "output": output, "incidents": [asdict(one) for one in outcomes]})
    else:
        _print(outcomes, output)


def _print(outcomes: "list[ExportOutcome]", output: Path) -> None:
    rows = [(one.task, one.incident, one.seed) for one in outcomes if one.task]
    print_table(("task", "incident", "seed"), rows[:_MOST_ROWS_SHOWN])
    rest = " --json lists them all." if len(rows) > _MOST_ROWS_SHOWN else ""
    say(f"Exported {len(rows):,} of {len(outcomes):,} to {output}.{rest}")
    left_out = [one for one in outcomes if one.left_out]
    for one in left_out[:_MOST_ROWS_SHOWN]:
        note(f"Left out: {one.incident}{'' if one.seed is None else f', seed {one.seed},'} {one.left_out}.")
    if len(left_out) > _MOST_ROWS_SHOWN:
        note(f"Left out {len(left_out) - _MOST_ROWS_SHOWN:,} more; --json lists them all.")
