"""Options that several commands take, so that they are spelled and explained alike."""

import re
from pathlib import Path
from typing import Annotated

import typer

from rca_mcp.errors import InputError
from rca_mcp.processes import usable_cores

MAX_SEED = 2**63 - 1
MAX_SEEDS = 1_000_000
MOST_JOBS_BY_DEFAULT = 8

INCIDENT_HELP = (
    "A name from `rca-mcp list`, or a path: a snapshot, an incident's YAML, a scenario or exports."
)
SUITE_HELP = "A suite from `rca-mcp list`, an incident, a frozen set's manifest, or a data set's folder."


def parse_seeds(text: str) -> range:
    """`A:B` as the seeds from A up to B, without B. A lone `N` is that one seed."""
    found = re.fullmatch(r"\s*([0-9]{1,19})\s*(?::\s*([0-9]{1,19})\s*)?", text)
    if not found:
        raise typer.BadParameter(f"{text!r} is not a range of seeds; write A:B, such as 0:50, or one seed.")
    start = int(found[1])
    stop = int(found[2] or start + 1)
    if stop <= start:
        raise typer.BadParameter(f"{text} holds no seed: A:B leaves B out, so B must be above A.")
    if stop - start > MAX_SEEDS or stop - 1 > MAX_SEED:
        raise typer.BadParameter(f"{text} is past the limit of {MAX_SEEDS:,} seeds, none above {MAX_SEED}.")
    return range(start, stop)


def default_jobs() -> int:
    """How many processes work at once without --jobs or --ray."""
    return min(usable_cores(), MOST_JOBS_BY_DEFAULT)


def require_sources(sources: Path | None, **options: object) -> None:
    """Refuses any of `options` that is given without --sources."""
    for name, value in options.items():
        if value is not None and sources is None:
            raise InputError(
                f"--{name.replace('_', '-')} is for live sources; add --sources, or leave it out"
            )


def refuse_beside_sources(sources: Path | None, **options: object) -> None:
    """Refuses any of `options` that is given together with --sources. None and False are not given."""
    for name, value in options.items():
        if sources and value is not None and value is not False:
            raise InputError(f"--sources reads your running systems and nothing else; leave out --{name}")


SuiteArgument = Annotated[str, typer.Argument(metavar="SUITE", help=SUITE_HELP)]
IncidentOption = Annotated[str | None, typer.Option("--incident", metavar="INCIDENT", help=INCIDENT_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SeedOption = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", min=0, max=MAX_SEED, help="Which instance of a simulated incident."),
]
SeedsOption = Annotated[
    range | None,
    typer.Option("--seeds", metavar="A:B", parser=parse_seeds, help="The seeds from A up to B, without B."),
]
RubricOption = Annotated[
    str | None,
    typer.Option(
        "--rubric", metavar="FILE", help="Grade with this rubric, a YAML file or a built-in's name."
    ),
]
SourcesOption = Annotated[
    Path | None,
    typer.Option(
        "--sources", metavar="FILE", help="Read your running systems, which this sources.yaml lists."
    ),
]
EnvFileOption = Annotated[
    Path | None,
    typer.Option(
        "--env-file", metavar="FILE", help="With --sources: read their secrets from NAME=value lines."
    ),
]
KeepOption = Annotated[
    Path | None,
    typer.Option(
        "--keep", metavar="DIR", help="With --sources: save each episode's snapshot in this folder."
    ),
]
LookbackOption = Annotated[
    int | None,
    typer.Option(
        "--max-lookback",
        metavar="HOURS",
        min=1,
        max=24 * 366,
        help="With --sources: how far back an agent may read.  [default: 24]",
    ),
]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="DIR", help="Save each episode's transcript in this folder."),
]
