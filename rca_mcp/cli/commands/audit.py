"""`rca-mcp audit`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rca_mcp.cli.options import JsonOption, SeedsOption, SuiteArgument, parse_seeds
from rca_mcp.cli.output import console, print_json, print_table, say
from rca_mcp.errors import InputError
from rca_mcp.text import count, names

if TYPE_CHECKING:
    from rca_mcp.audit.findings import AuditGroup
    from rca_mcp.audit.lab_draws import LabSummary

_FEW_CASES = 10
_MOST_PROBLEMS_SHOWN = 20
_MOST_REJECTIONS_SHOWN = 5
_VERDICTS = {
    "passed": "The audit passed.",
    "failed": "The audit failed.",
    "not checked": "Not checked: no problem was found, but some limits need more incidents.",
}


def command(
    suite: SuiteArgument,
    seeds: SeedsOption = None,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to use.")] = 1,
    practice: Annotated[
        str | None,
        typer.Option(metavar="SUITE", help="What the memoriser practises on.  [default: the audited suite]"),
    ] = None,
    practice_seeds: Annotated[
        range | None,
        typer.Option(
            metavar="A:B",
            parser=parse_seeds,
            help="The seeds that it practises on. Without any, it learns from the other audited seeds.",
        ),
    ] = None,
    work: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save the work on each instance here, and reuse what is there."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that incidents are solvable and that shortcuts fail; by default on seeds 0:10, or a whole frozen set."""
    from rich.progress import Progress

    from rca_mcp import catalogue
    from rca_mcp.audit.run import audit, instances_of

    if practice and not practice_seeds:
        raise InputError("--practice needs --practice-seeds, such as 1000:1200")
    audited = instances_of(catalogue.suite(suite), seeds, work)
    practised = (
        instances_of(catalogue.suite(practice or suite), practice_seeds, work) if practice_seeds else []
    )
    if work:
        _make_folder(work)
    screen = console(stderr=True)
    with Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("Auditing", total=None)
        found = audit(
            audited,
            practised,
            jobs,
            lambda done, total: bar.update(task, completed=done, total=total),
        )
    if as_json:
        print_json(found.model_dump())
    else:
        for group in found.groups:
            _print(group)
        say(_VERDICTS[found.verdict])
    if not found.passed:
        raise typer.Exit(1)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: can't be used as a folder: {error.strerror}") from error


def _print(group: "AuditGroup") -> None:
    say(f"{group.name}: {group.incidents} incidents, {group.with_culprit} with a culprit commit", "bold")
    say(
        f"The oracle passes {group.oracle_pass_rate:.0%} in {group.oracle_mean_steps:.1f} steps on average, and "
        f"scores at least {group.oracle_least_score:.3f}. {group.redrawn:.1%} of draws were redrawn."
    )
    if group.lab:
        _print_draws(group.lab)
    _print_shortcuts(group)
    weak = " That is too few to learn much; give more --seeds." if group.trained_on < _FEW_CASES else ""
    say(f"The trained shortcuts learnt from {group.trained_on} other incidents.{weak}")
    if group.memorised:
        limit = "" if group.memoriser_limited else " No limit holds it here."
        say(f"The memoriser learnt from {count(group.memorised, 'incident')}.{limit}")
    if not (group.shortcuts_limited or group.unchecked):
        say("Shortcuts may win here: this is an easy or medium tier, or every seed has the same fault.")
    for limit in group.unchecked:
        say(f"Not checked: {limit}.", "yellow")
    for warning in group.warnings:
        say(f"Warning: {warning}", "yellow")
    for problem in group.problems[:_MOST_PROBLEMS_SHOWN]:
        say(f"Problem: {problem}", "red")
    if len(group.problems) > _MOST_PROBLEMS_SHOWN:
        say(f"There are {len(group.problems) - _MOST_PROBLEMS_SHOWN} more problems; --json lists them all.")
    say()


def _print_draws(lab: "LabSummary") -> None:
    commonest, times = next(iter(lab.faults.items()))
    say(
        f"{count(lab.distinct_faults, 'different fault')}; the commonest came {count(times, 'time')}: {commonest}"
    )
    say(f"Mechanisms: {names((f'{name} {times}' for name, times in lab.mechanisms.items()), 20)}.")
    for reason, times in list(lab.rejections.items())[:_MOST_REJECTIONS_SHOWN]:
        say(f"Redrawn {count(times, 'time')} for {reason}.")
    say(
        f"The tools rank an origin first in {lab.service_shown:.0%}, "
        f"and the shortcuts' cohort is right in {lab.cohort_shown:.0%}."
    )


def _print_shortcuts(group: "AuditGroup") -> None:
    rows: list[tuple[object, ...]] = [("(chance)", group.chance_culprit, group.chance_origin, None, None)]
    for one in group.shortcuts:
        last = one.right_diagnosis if group.lab else one.mean_score
        rows.append((one.policy, one.named_culprit, one.named_origin, one.pass_rate, last))
    heading = "right diagnosis" if group.lab else "mean score"
    print_table(("shortcut", "names culprit", "names origin", "passes", heading), rows)
