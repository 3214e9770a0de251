"""`rca-mcp investigate`"""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rca_mcp.cli.environment import load_env_file
from rca_mcp.cli.options import (
    INCIDENT_HELP,
    EnvFileOption,
    JsonOption,
    SeedOption,
    SourcesOption,
    refuse_beside_sources,
    require_sources,
)
from rca_mcp.cli.output import note, print_json
from rca_mcp.errors import InputError, ToolError
from rca_mcp.files.text_files import write_text

if TYPE_CHECKING:
    from rca_mcp.incident import Incident


def command(
    incident: Annotated[str | None, typer.Argument(metavar="[INCIDENT]", help=INCIDENT_HELP)] = None,
    seed: SeedOption = None,
    onset: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="When the harm began, in UTC: ISO 8601, HH:MM, or -15m from the data's end."
        ),
    ] = None,
    sources: SourcesOption = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --sources: the start, in UTC.  [default: -2h]")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --sources: the end, in UTC.  [default: now]")
    ] = None,
    alert: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --sources: the firing alert to explain, or its id."),
    ] = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --sources: save the snapshot as NAME.duckdb.")
    ] = None,
    env_file: EnvFileOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Also write a post-mortem: a .html or a .md file."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the suspect services and commits, with evidence and no language model."""
    from rca_mcp.agents.analyst import investigate
    from rca_mcp.agents.toolbox import Toolbox
    from rca_mcp.catalogue import load_incident
    from rca_mcp.cli.findings import print_findings
    from rca_mcp.episode import Episode
    from rca_mcp.web.postmortem import Postmortem, render_html, render_markdown

    writers = {
        ".html": render_html,
        ".htm": render_html,
        ".md": render_markdown,
        ".markdown": render_markdown,
    }
    if output and output.suffix.lower() not in writers:
        raise InputError(
            f"{output}: -o writes a post-mortem, so end the name with .html or .md; --json prints JSON"
        )
    require_sources(sources, since=since, until=until, alert=alert, keep=keep, env_file=env_file)
    refuse_beside_sources(sources, seed=seed)
    if (incident is None) == (sources is None):
        raise InputError("give either an INCIDENT, such as a snapshot or exports, or --sources sources.yaml")
    if env_file:
        load_env_file(env_file)
    with ExitStack() as stack:
        reference: str | Path = incident or ""
        if sources:
            from rca_mcp.cli.pulled_file import pulled_file
            from rca_mcp.live import LiveRequest

            reference = stack.enter_context(pulled_file(sources, LiveRequest(since, until, alert), keep))
        loaded = stack.enter_context(closing(load_incident(reference, seed)))
        read = _standing_still(_with_onset(loaded, onset) if onset else loaded)
        findings = investigate(Toolbox(Episode(read, exam=True)))
        postmortem = Postmortem.of(findings, read) if output else None
    # Before printing, which a pipe into `head` cuts short.
    if output and postmortem:
        write_text(output, writers[output.suffix.lower()](postmortem))
    if as_json:
        print_json(findings.model_dump(mode="json"))
    else:
        print_findings(findings)
    if output:
        note(f"Wrote {output}.")


def _standing_still(incident: "Incident") -> "Incident":
    """The incident with no grade and no step limit, and a clock that stands, so that all calls read the same data."""
    return replace(incident, key=None, capabilities=replace(incident.capabilities, minutes_per_step=0))


def _with_onset(incident: "Incident", text: str) -> "Incident":
    """An onset outside the data would leave nothing to compare, and is most often a mistake of time zone."""
    from rca_mcp.analysis.cache import TELEMETRY_TABLES, AnalysisCache
    from rca_mcp.text import iso
    from rca_mcp.tools.times import parse_time

    analysis = AnalysisCache(incident.snapshot, incident.system.clock if incident.system else None)
    try:
        onset = parse_time("--onset", text, analysis.opened)
    except ToolError as error:
        raise InputError(str(error)) from error
    start = min(filter(None, (analysis.extent(table).since for table in TELEMETRY_TABLES)), default=onset)
    if not start <= onset <= analysis.opened:
        raise InputError(
            f"--onset {iso(onset)} is outside the data, which runs from {iso(start)} to {iso(analysis.opened)}; "
            "a time with no zone is read as UTC"
        )
    return replace(incident, onset=onset)
