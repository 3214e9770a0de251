"""`rca-mcp list`: lists the built-in incidents, or those of a suite."""

from typing import Annotated

import typer

from rca_mcp.cli.options import SUITE_HELP, JsonOption
from rca_mcp.cli.output import print_json, print_table, say


def command(
    suite: Annotated[str | None, typer.Argument(metavar="SUITE", help=SUITE_HELP)] = None,
    as_json: JsonOption = False,
) -> None:
    """List the incidents and their suites."""
    from rca_mcp import catalogue
    from rca_mcp.frozen_set import built_in_sets, load_frozen_set

    entries = catalogue.entries() if suite is None else catalogue.suite(suite)
    columns = ["incident", "suite", "description"]
    rows: list[list[object]] = [[entry.name, entry.suite, entry.description] for entry in entries]
    if any(entry.frozen_seeds for entry in entries):
        columns.append("instances")
        rows = [[*row, len(entry.frozen_seeds)] for row, entry in zip(rows, entries, strict=True)]
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print_table(columns, rows)
        for name, path in built_in_sets().items() if suite is None else ():
            frozen = load_frozen_set(path)
            say(f"{name} is a frozen set of {len(frozen.instances)} instances. {frozen.description}".rstrip())
