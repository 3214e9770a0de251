"""`rca-mcp pull`: makes a snapshot file from running systems, and prints what each one gave."""

import re
from contextlib import ExitStack, closing
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rca_mcp.cli import pull_output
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
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError, RcaError, ToolError

if TYPE_CHECKING:
    from rca_mcp.importers.options import ImportOptions
    from rca_mcp.sources import DataSource, TimeRange

EXIT_INCOMPLETE = 3
"""The snapshot was written, but a source failed or was cut."""

_WITHOUT_ZONE = re.compile(r"\d{4}-\d\d-\d\d|(?:[\d-]{10}[T ])?\d\d?:\d\d(?::[\d.]+)?")


def _url(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="URL", help=text)


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The snapshot to write, NAME.duckdb."),
    ] = None,
    since: Annotated[
        str, typer.Option(metavar="TIME", help="The start, such as -2h, 09:30 or 2026-03-02T09:30:00Z.")
    ] = "-2h",
    until: Annotated[str, typer.Option(metavar="TIME", help="The end, which is not included.")] = "now",
    sources_file: Annotated[
        Path | None,
        typer.Option("--sources", metavar="FILE", help="A sources.yaml, with selectors and budgets."),
    ] = None,
    prometheus: Annotated[list[str] | None, _url("Metrics and past alerts.")] = None,
    alertmanager: Annotated[list[str] | None, _url("The alerts that fire now.")] = None,
    loki: Annotated[list[str] | None, _url("Logs.")] = None,
    elasticsearch: Annotated[
        list[str] | None, _url("Logs, from Elasticsearch or OpenSearch.", "--elasticsearch", "--opensearch")
    ] = None,
    jaeger: Annotated[list[str] | None, _url("Traces.")] = None,
    tempo: Annotated[list[str] | None, _url("Traces.")] = None,
    grafana: Annotated[list[str] | None, _url("All of these that are behind this Grafana.")] = None,
    kubernetes: Annotated[
        bool, typer.Option("--kubernetes", help="Objects, events and pod logs, through your kubectl.")
    ] = False,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="kubectl's context, if not the current one.")
    ] = None,
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", metavar="NAME", help="Read only this namespace.")
    ] = None,
    git: GitOption = None,
    no_code: NoCodeOption = False,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificates to trust for the URLs above.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Test each source, and write nothing.")] = False,
    service: ServiceOption = None,
    time_zone: TimeZoneOption = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="Which field holds the time, service, level, message or trace_id."
        ),
    ] = None,
    onset: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the trouble began; the baseline ends there.")
    ] = None,
    no_mask: NoMaskOption = False,
    as_json: JsonOption = False,
) -> None:
    """Fetch an outage from your monitoring into a snapshot that an agent can search.

    It only reads, and needs no query. Credentials come from the environment: for --loki they are
    RCA_LOKI_TOKEN, or RCA_LOKI_USER and RCA_LOKI_PASSWORD, and RCA_LOKI_TENANT, and likewise for the others.

    The exit status is 3 if the snapshot was written but a source failed or was cut, and 1 if nothing was written.
    """
    from rca_mcp.importers.options import ImportOptions
    from rca_mcp.sources import TimeRange, check_sources, load_sources, make_source, source_at

    zone, clock = zone_named(time_zone) if time_zone else None, datetime.now(UTC)
    end = min(_time("--until", until, zone, clock), _time("--until", "now", zone, clock))
    window = TimeRange(_time("--since", since, zone, clock), end)
    if window.length <= 0:
        raise InputError(f"--since {since} is not earlier than --until {until}, or than now; try --since -2h")
    options = ImportOptions(
        service=service,
        zone=zone,
        fields=dict(map(role_and_field, field or ())),
        onset=_time("--onset", onset, zone, clock) if onset else None,
        code=not no_code,
        mask=not no_mask,
    )
    urls = {
        "prometheus": prometheus,
        "alertmanager": alertmanager,
        "loki": loki,
        "elasticsearch": elasticsearch,
    }
    urls |= {"jaeger": jaeger, "tempo": tempo, "grafana": grafana}
    sources = load_sources(sources_file) if sources_file else []
    for kind, given in urls.items():
        for url in given or ():
            sources.append(source_at(kind, url, [source.name for source in sources], ca_file))
    if kubernetes:
        # A log store has the pods' lines already, and they would be counted twice.
        logs = not (loki or elasticsearch)
        taken = [source.name for source in sources]
        sources.append(
            make_source("kubernetes", taken, context=context, namespaces=namespace or [], logs=logs)
        )
    elif context or namespace:
        raise InputError("--context and --namespace go with --kubernetes")
    for path in git or ():
        sources.append(make_source("git", [source.name for source in sources], path=path))
    if not sources:
        raise InputError("name a source, such as --prometheus URL, --grafana URL or --sources sources.yaml")
    with stopping_cleanly(), ExitStack() as stack:
        for source in sources:
            stack.enter_context(closing(source))
        if check:
            checks = check_sources(sources, window)
            pull_output.print_checks(checks, as_json)
            raise typer.Exit(0 if all(one.ok for one in checks) else 1)
        if output is None:
            raise InputError(
                "name the snapshot to write, with -o outage.duckdb; or test the sources with --check"
            )
        raise typer.Exit(_pull(sources, window, options, output, as_json))


def _pull(
    sources: list["DataSource[Any]"],
    window: "TimeRange",
    options: "ImportOptions",
    output: Path,
    as_json: bool,
) -> int:
    """Writes the snapshot and prints the summary. Returns the exit status."""
    from rca_mcp.importers.output import new_snapshot
    from rca_mcp.sources import Puller

    with new_snapshot(output) as (snapshot, _):
        with pull_output.progress() as progress:
            reports = Puller(sources, snapshot, options).fetch(window, progress)
        if not any(report.records for report in reports):
            pull_output.print_summary(pull_output.PullSummary(window, reports), as_json)
            raise RcaError(f"no source gave any records, so {output} was not written")
        is_whole = all(report.is_whole for report in reports)
        masked = pull_output.count_masked(snapshot)
        previous = None if is_whole else _keep_previous(output)
    pull_output.print_summary(pull_output.PullSummary(window, reports, output, masked, previous), as_json)
    return 0 if is_whole else EXIT_INCOMPLETE


def _keep_previous(output: Path) -> Path | None:
    """Gives the file that an incomplete snapshot is about to replace a second name, as it may hold more."""
    from itertools import count
    from shutil import copy2

    if not output.exists() or not output.stat().st_size:
        return None
    numbered = (output.with_suffix(f".{number}{output.suffix}") for number in count(1))
    previous = next(path for path in numbered if not path.exists())
    try:
        previous.hardlink_to(output.resolve())
    except OSError:
        copy2(output, previous)
    return previous


def _time(option: str, text: str, zone: tzinfo | None, clock: datetime) -> int:
    from rca_mcp.analysis.window import to_micros
    from rca_mcp.tools.times import parse_time

    meant = zone if zone and _WITHOUT_ZONE.fullmatch(text.strip()) else UTC
    try:
        time = parse_time(option, text, clock.astimezone(meant).replace(tzinfo=None))
    except ToolError:
        raise InputError(
            f"{option}: {text!r} is not a time; write it like -2h or 2026-03-02T09:30:00Z"
        ) from None
    return max(0, to_micros(time.replace(tzinfo=meant).astimezone(UTC).replace(tzinfo=None)))
