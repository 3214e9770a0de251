"""`rca-mcp import`: makes a snapshot file from exports, and prints what it made of each."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rca_mcp.cli.import_options import (
    GitOption,
    NoCodeOption,
    NoMaskOption,
    ServiceOption,
    TimeZoneOption,
    role_and_field,
    zone_named,
)
from rca_mcp.cli.options import JsonOption
from rca_mcp.cli.output import console, escape_controls, note, print_json, say
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError
from rca_mcp.text import count

if TYPE_CHECKING:
    from rca_mcp.importers.summary import FileSummary

PROGRESS_STEP_BYTES = 256 * 2**20
"""Off a terminal, progress is a line for each of these."""


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The snapshot to write, NAME.duckdb.")
    ],
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders, archives, or - for stdin.")
    ] = None,
    git: GitOption = None,
    no_code: NoCodeOption = False,
    service: ServiceOption = None,
    time_zone: TimeZoneOption = None,
    year: Annotated[
        int | None, typer.Option(min=1970, max=2200, metavar="YYYY", help="The year of times that have none.")
    ] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026.")] = None,
    decimal_mark: Annotated[Literal["point", "comma"] | None, typer.Option(help="How to read 1,234.")] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="Which field holds the time, service, level, message, trace_id, metric or value.",
        ),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Leave out earlier telemetry.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Leave out all that is later.")] = None,
    onset: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the trouble began; the baseline ends there.")
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML that says what some metrics mean.")
    ] = None,
    no_mask: NoMaskOption = False,
    as_json: JsonOption = False,
) -> None:
    """Turn exports into a snapshot that an agent can search.

    Each file's format is told from its content, compressed or not. Logs: JSON lines, logfmt, plain text,
    syslog, klog, access logs, Docker, CRI, journald, OTLP, Loki, Elasticsearch, CloudWatch, Datadog, Google
    Cloud, CSV. Metrics: Prometheus, OTLP, CSV, Parquet. Traces: OTLP, Jaeger, Zipkin. Alerts and events:
    Alertmanager, PagerDuty, Kubernetes. Deploys and flags: JSON, CSV.
    """
    from rca_mcp.importers.datasets.own_incidents import refuse_suites
    from rca_mcp.importers.exports import fill
    from rca_mcp.importers.inputs import find_inputs
    from rca_mcp.importers.options import ImportOptions
    from rca_mcp.importers.output import new_snapshot
    from rca_mcp.snapshot.derived.spellings import merged_spellings

    zone = zone_named(time_zone) if time_zone else None
    start, end = _time("--since", since, zone), _time("--until", until, zone)
    if start is not None and end is not None and start > end:
        raise InputError(f"--since {since} is later than --until {until}; swap them")
    options = ImportOptions(
        service=service,
        zone=zone,
        year=year,
        date_order=date_order,
        decimal_mark=decimal_mark,
        fields=dict(map(role_and_field, field or ())),
        since=start,
        until=end,
        onset=_time("--onset", onset, zone),
        repositories=tuple(git or ()),
        metric_overrides=metrics,
        code=not no_code,
        mask=not no_mask,
    )
    refuse_suites(paths or ())
    with stopping_cleanly(), new_snapshot(output) as (snapshot, scratch), _progress() as progress:
        summaries = fill(snapshot, find_inputs(paths or (), scratch), options, scratch, progress)
        snapshot.catch_up("logs")
        spellings = merged_spellings(snapshot.connection)
    (_print_json if as_json else _print_summary)(output, summaries, spellings)


def _time(option: str, text: str | None, zone: tzinfo | None) -> int | None:
    from rca_mcp.importers.times import TimeReader

    if text is None:
        return None
    times = TimeReader(zone)
    with suppress(InputError):
        if (ts := times.read(text)) is not None and not times.assumed_year:
            return ts
    raise InputError(f"{option}: {text!r} is not a clear time; write it like 2026-03-02T09:30:00Z")


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        shown = 0

        def report(name: str, done: int, total: int) -> None:
            nonlocal shown
            if done >= shown + PROGRESS_STEP_BYTES:
                shown = done
                note(f"{done / total:4.0%} {name}")

        yield report
        return
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda name, done, total: bar.update(
            task, description=escape_controls(name), completed=done, total=total
        )


def _print_summary(output: Path, summaries: list["FileSummary"], spellings: dict[str, str]) -> None:
    for summary in summaries:
        say(f"{summary.path}: {_line(summary)}")
        for text in summary.notes if summary.format else ():
            if text in summary.warnings:
                say(f"    warning: {text}", style="yellow")
            else:
                say(f"    {text}", style="dim")
    for name in sorted(set(spellings.values())):
        others = ", ".join(repr(old) for old, new in spellings.items() if new == name)
        say(f"Service {name}: also spelled {others}, now merged")
    records, masked = sum(one.records for one in summaries), sum(one.masked for one in summaries)
    say(f"\nWrote {output}: {count(records, 'record')}, {count(masked, 'secret')} masked.", style="bold")
    if not records:
        say("Every export is empty. Check each query and its time range.", style="yellow")
    elif warned := sum(bool(one.warnings) for one in summaries):
        say(f"Files with warnings: {warned:,}. The agent is told of them too.", style="yellow")
    say(f"Next: rca-mcp investigate {shlex.quote(str(output))}")


def _line(summary: "FileSummary") -> str:
    from rca_mcp.importers.summary import time_range

    if summary.format is None:
        return f"skipped: {summary.notes[0]}"
    counts = " + ".join(f"{stored.records:,} {stored.table}" for stored in summary.tables) or "no records"
    if not summary.tables and not summary.not_understood:
        return f"{summary.format}, {counts}"
    span = time_range(summary.tables) or "no times"
    return f"{summary.format}, {counts}, {span}, {summary.not_understood:,} not understood"


def _print_json(output: Path, summaries: list["FileSummary"], spellings: dict[str, str]) -> None:
    files: list[dict[str, Any]] = [
        asdict(one) | {"records": one.records, "masked": one.masked} for one in summaries
    ]
    for stored in (stored for file in files for stored in file["tables"]):
        stored.update(
            {end: f"{stored[end]:%Y-%m-%dT%H:%M:%S.%fZ}" for end in ("first", "last") if stored[end]}
        )
    totals = {name: sum(file[name] for file in files) for name in ("records", "masked", "not_understood")}
    print_json({"version": 1, "output": output, **totals, "files": files, "merged_services": spellings})
