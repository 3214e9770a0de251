"""`rca-mcp report`: shows or exports the results of runs and transcripts."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rca_mcp.cli.options import JsonOption, RubricOption
from rca_mcp.cli.output import note, print_table, say
from rca_mcp.errors import InputError

if TYPE_CHECKING:
    from rca_mcp.evals.loading import LoadedResults
    from rca_mcp.evals.report import Report

Format = Literal["table", "json", "markdown", "csv", "html", "chat", "atif"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {".html": "html", ".json": "json", ".md": "markdown", ".csv": "csv"}


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Runs' folders, transcripts or folders of either.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a .html, .md, .csv or .json file."),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", help="chat (a file) and atif (a folder) hold the episodes, not their figures."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Split by difficulty, cause, fault or incident. Repeatable."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Compare each agent with this one, incident by incident."),
    ] = None,
    rubric: RubricOption = None,
    passed: Annotated[
        bool, typer.Option("--passed", help="For chat and atif: only episodes that passed.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the scores of runs, with 95% intervals, or export their episodes.

    Two agents, or two runs, are also compared incident by incident. --rubric regrades the saved transcripts,
    and leaves the runs as they are.
    """
    from rca_mcp.evals.loading import load_results
    from rca_mcp.evals.report import USUAL_BREAKDOWNS, build_report
    from rca_mcp.files.text_files import write_text

    form = _format(form, output, as_json)
    if output and form != "atif":
        _check_file(output, paths)
    if passed and form not in ("chat", "atif"):
        raise InputError("--passed would flatter the figures, so it is only for --format chat and atif")
    results = load_results(paths, rubric)
    if output and form in ("chat", "atif"):
        _export(results, form, output, passed)
        return
    report = build_report(results, tuple(by or USUAL_BREAKDOWNS), against)
    if form == "table":
        print_report(report)
    elif output:
        write_text(output, _text(form, results, report, against))
        note(f"Wrote {output}.")
    else:
        say(_text(form, results, report, against).removesuffix("\n"))
    if form == "csv":  # It has no place for them.
        for line in (*(one.sentence for one in report.frozen_sets if one.comparable), *report.warnings):
            note(line)


def print_report(report: "Report") -> None:
    """Prints the report's tables, and its warnings last, where they will be seen."""
    from rca_mcp.evals.tables import METHOD, tables

    for table in tables(report):
        print_table(table.columns, table.rows, table.title)
    say(METHOD, "dim")
    for warning in report.warnings:
        say(warning, "yellow")


def _format(asked: Format | None, output: Path | None, as_json: bool) -> Format:
    if as_json and asked not in (None, "json"):
        raise InputError(f"give --json or --format {asked}, not both")
    form = "json" if as_json else asked
    if output is None:
        if form in ("html", "chat", "atif"):
            raise InputError(f"--format {form} needs -o, to say where it goes")
        return form or "table"
    form = form or _FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if form is None or form == "table":
        raise InputError(
            f"{output}: end the name with {', '.join(_FORMAT_OF_SUFFIX)}, or give a file's --format"
        )
    return form


def _check_file(output: Path, paths: list[Path]) -> None:
    """Refuses an output path that would overwrite the results. An older report may be overwritten."""
    from rca_mcp.evals.folder import FAILURES, PLAN, RESULTS

    if output.is_dir():
        raise InputError(f"{output} is a folder; give -o a file's name")
    if output.name in (PLAN, RESULTS, FAILURES) and (output.parent / PLAN).exists():
        raise InputError(f"{output} belongs to a run; give another -o")
    if output.resolve() in {path.resolve() for path in paths}:
        raise InputError(f"{output} is one of the files to report on; give another -o")


def _text(form: Format, results: "LoadedResults", report: "Report", against: str | None) -> str:
    from rca_mcp.evals.tables import as_csv, as_markdown

    if form == "html":
        from rca_mcp.web.report import render_report

        return render_report(results, against)
    if form == "json":
        return json.dumps(report.as_document(), indent=2) + "\n"
    return as_csv(report) if form == "csv" else as_markdown(report)


def _export(results: "LoadedResults", form: Format, output: Path, only_passed: bool) -> None:
    from rca_mcp.evals.trajectories import write_atif, write_chats

    chosen = [result for result in results.episodes if result.passed or not only_passed]
    if not chosen:
        raise InputError("no episode passed, so there is nothing to write; leave out --passed")
    (write_chats if form == "chat" else write_atif)(results, chosen, output)
    note(f"Wrote {len(chosen)} of {len(results.episodes)} episodes to {output}.")
