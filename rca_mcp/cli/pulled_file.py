"""Pulls a snapshot for a command that goes on to read it, and keeps stdout free for that command's result."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rca_mcp.cli import pull_output
from rca_mcp.cli.output import note
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError, RcaError, ToolError
from rca_mcp.importers.output import new_snapshot
from rca_mcp.live import LiveRequest, LiveScope, LiveSources
from rca_mcp.live.opening import mark_alert
from rca_mcp.sources import Puller, SourceReport
from rca_mcp.text import count


@contextmanager
def pulled_file(sources_file: Path, request: LiveRequest, keep: Path | None) -> Iterator[Path]:
    """The path of a snapshot of `request`. Unless that is `keep`, a new file, it is deleted after the block."""
    if keep and keep.exists():
        raise InputError(f"{keep}: exists already; give --keep the name of a new file, such as outage.duckdb")
    with stopping_cleanly(), tempfile.TemporaryDirectory(prefix="rca-mcp-") as folder:
        path = keep or Path(folder, "live.duckdb")
        with closing(LiveSources(sources_file)) as live:
            try:
                scope = live.scope(request)
            except ToolError as error:
                raise InputError(str(error)) from error
            _pull(live, scope, path)
        if keep:
            note(f"Wrote {keep}.")
        yield path


def _pull(live: LiveSources, scope: LiveScope, path: Path) -> None:
    with new_snapshot(path) as (snapshot, _):
        mark_alert(snapshot, scope)
        with pull_output.progress() as progress:
            reports = Puller(live.sources, snapshot).fetch(scope.window, progress)
        for report in reports:
            _tell(report)
        if not any(report.records for report in reports):
            raise RcaError(
                f"no source gave any records from {scope.window}, so there is nothing to investigate"
            )


def _tell(report: SourceReport) -> None:
    records = count(sum(report.records.values()), "record")
    note(
        f"{report.name}: FAILED after {records}: {report.failure}"
        if report.failure
        else f"{report.name}: {records}"
    )
    for warning in () if report.failure else report.notes:
        note(f"    warning: {warning.text}")
