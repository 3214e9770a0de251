"""What `pull` prints: progress on stderr, and the summary or the checks on stdout."""

import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rca_mcp.cli.output import console, escape_controls, note, print_json, say
from rca_mcp.text import count

if TYPE_CHECKING:
    from rca_mcp.snapshot import Snapshot
    from rca_mcp.sources import SourceCheck, SourceProgress, SourceReport, TimeRange

PROGRESS_STEP_SECONDS = 5
"""Off a terminal, a source's progress is a line this often."""


@dataclass(frozen=True)
class PullSummary:
    """`output` is None if nothing was written. `previous` is where the file that it replaced was kept."""

    window: "TimeRange"
    reports: list["SourceReport"]
    output: Path | None = None
    masked: int = 0
    previous: Path | None = None


@contextmanager
def progress() -> Iterator[Callable[["SourceProgress"], None]]:
    """A function for `Puller.fetch` that shows each source's progress."""
    if not sys.stderr.isatty():
        shown: dict[str, float] = {}
        lock = threading.Lock()

        def print_line(step: "SourceProgress") -> None:
            with lock:
                if step.source not in shown or time.monotonic() > shown[step.source] + PROGRESS_STEP_SECONDS:
                    shown[step.source] = time.monotonic()
                    note(f"{step.done:4.0%} {step.source}: {step.records:,} records")

        yield print_line
        return
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    name, records = (
        TextColumn("{task.description}", markup=False),
        TextColumn("{task.fields[records]:,} records"),
    )
    with Progress(
        name, BarColumn(), records, TimeElapsedColumn(), console=console(stderr=True), transient=True
    ) as bars:
        tasks: dict[str, TaskID] = {}

        def move_bar(step: "SourceProgress") -> None:
            if step.source not in tasks:
                tasks[step.source] = bars.add_task(escape_controls(step.source), total=1, records=0)
            bars.update(tasks[step.source], completed=step.done, records=step.records)

        yield move_bar


def count_masked(snapshot: "Snapshot") -> int:
    """How many secrets were masked in the snapshot's records."""
    from rca_mcp.snapshot import TABLES
    from rca_mcp.snapshot.masking import MASKED_COLUMNS, masks_in

    sums = [
        f"(SELECT coalesce(sum({masks_in(column)}), 0) FROM {name})"
        for name, table in TABLES.items()
        for column in table.columns
        if column in MASKED_COLUMNS and not table.descriptive
    ]
    return int(snapshot.rows(f"SELECT {' + '.join(sums)}")[0][0])


def print_checks(checks: list["SourceCheck"], as_json: bool) -> None:
    """One line for each source."""
    if as_json:
        print_json({"version": 1, "sources": list(map(asdict, checks))})
        return
    for check in checks:
        say(
            f"{check.name}: {'ok' if check.ok else 'FAILED'}: {check.text}", style=None if check.ok else "red"
        )


def print_summary(summary: PullSummary, as_json: bool) -> None:
    """What each source gave, what is missing, and what was written."""
    records = sum(sum(report.records.values()) for report in summary.reports)
    if as_json:
        _print_json(summary, records)
        return
    for report in summary.reports:
        counts = " + ".join(f"{number:,} {table}" for table, number in sorted(report.records.items()))
        if report.failure:
            say(f"{report.name}: FAILED{f' after {counts}' if counts else ''}: {report.failure}", style="red")
        else:
            say(f"{report.name}: {counts or 'no records'}")
        for warning in report.notes:
            if not (report.failure and warning.text.endswith(report.failure)):
                say(f"    warning: {warning.text}", style="yellow")
        for remark in report.remarks:
            say(f"    {remark}", style="dim")
    if not summary.output:
        return
    masked = count(summary.masked, "secret")
    say(
        f"\nWrote {summary.output}: {count(records, 'record')}, {summary.window}, {masked} masked.",
        style="bold",
    )
    if incomplete := [report.name for report in summary.reports if not report.is_whole]:
        say(f"Incomplete: {', '.join(incomplete)}. The agent is told what is missing.", style="yellow")
    if summary.previous:
        say(f"The file that it replaced is kept as {summary.previous}.")
    say(f"Next: rca-mcp investigate {shlex.quote(str(summary.output))}")


def _print_json(summary: PullSummary, records: int) -> None:
    from rca_mcp.sources.time_ranges import rfc_3339

    sources = [
        asdict(report) | {"notes": [one._asdict() for one in report.notes], "whole": report.is_whole}
        for report in summary.reports
    ]
    times = {"since": rfc_3339(summary.window.start), "until": rfc_3339(summary.window.end)}
    files = {"output": summary.output, "previous": summary.previous}
    print_json(
        {"version": 1, **files, **times, "records": records, "masked": summary.masked, "sources": sources}
    )
