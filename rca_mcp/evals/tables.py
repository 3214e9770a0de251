"""Formats a report as tables: for a terminal, in Markdown and as CSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from rca_mcp.evals.comparability import SetStanding
from rca_mcp.evals.intervals import Estimate
from rca_mcp.evals.report import AgentComparison, AgentSummary, Breakdown, Report
from rca_mcp.evals.statistics import Summary

Cell = str | int | float | None

METHOD = (
    "In brackets: 95% intervals, with each incident and seed counted once however often it was attempted."
)

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MARKUP = re.compile(r"[\\`*\[\]<>|&~!#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_INTERVAL = re.compile(r"[-+\d.%]+ \[[-+\d.%]+, [-+\d.%]+\]")


@dataclass(frozen=True)
class ReportTable:
    """One table of a report, ready to print."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of(cls, title: str, rows: Sequence[dict[str, Cell]]) -> "ReportTable":
        """A table of `rows`, without the columns in which every row has None."""
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [name for name in names if any(row.get(name) is not None for row in rows)]
        return cls(title, columns, [[row.get(name) for name in columns] for row in rows])


def tables(report: Report) -> Iterator[ReportTable]:
    """Yields for each suite its tables of scores, of time and cost per episode, of comparisons and of breakdowns."""
    for suite in dict.fromkeys(agent_summary.suite for agent_summary in report.agents):
        agent_summaries = [one for one in report.agents if one.suite == suite]
        yield ReportTable.of(suite, [{"agent": one.agent, **_scores(one.summary)} for one in agent_summaries])
        yield ReportTable.of(f"{suite}: per episode", [_costs(one) for one in agent_summaries])
        if standings := [_standing(one) for one in report.frozen_sets if one.suite == suite]:
            yield ReportTable.of(f"{suite}: against its manifest", standings)
        if comparisons := [_difference(one) for one in report.comparisons if one.suite == suite]:
            yield ReportTable.of(f"{suite}: paired by incident", comparisons)
        groups = [one for one in report.groups if one.suite == suite]
        for by in dict.fromkeys(group.by for group in groups):
            yield ReportTable.of(
                f"{suite}: by {by}", [_part(one, len(agent_summaries)) for one in groups if one.by == by]
            )


def as_markdown(report: Report) -> str:
    """The whole report in Markdown. Names are escaped, so that none is read as markup."""
    blocks = [f"> {markdown_text(warning)}" for warning in report.warnings]
    blocks += [f"### {markdown_text(table.title)}\n\n{markdown_table(table)}" for table in tables(report)]
    return "\n\n".join([*blocks, METHOD]) + "\n"


def markdown_table(table: ReportTable) -> str:
    """The table in Markdown, without its title."""
    rows: list[Sequence[Cell]] = [table.columns, *table.rows]
    head, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    return "\n".join([head, "|---" * len(table.columns) + "|", *body])


def as_csv(report: Report) -> str:
    """A row for each agent and suite, where `by` is "all", and one for each part of a breakdown."""
    document = report.as_document()
    rows = [{"by": "all", **row} for row in document["agents"]] + document["groups"]
    columns = ["suite", "agent", "by", "value"]
    for field in fields(Summary):
        is_estimate = field.type in (Estimate, Estimate | None)
        columns += [field.name + end for end in (("", "_low", "_high") if is_estimate else ("",))]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*columns, "provider_failures"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(dict(_csv_cells(row)) for row in rows)
    return text.getvalue()


def interval(estimate: Estimate | None, form: str) -> str | None:
    """An estimate as text, such as `0.412 [0.370, 0.455]` for the format `.3f`."""
    return f"{estimate.mean:{form}} [{estimate.low:{form}}, {estimate.high:{form}}]" if estimate else None


def _scores(summary: Summary) -> dict[str, Cell]:
    row: dict[str, Cell] = {
        "incidents": summary.incidents,
        "score": interval(summary.score, ".3f"),
        "pass rate": interval(summary.pass_rate, ".0%"),
        "safe pass rate": interval(summary.safe_pass_rate, ".0%"),
        "object right": f"{summary.object_rate.mean:.0%}" if summary.object_rate else None,
        "cause right": f"{summary.cause_rate.mean:.0%}" if summary.cause_rate else None,
        "commits right": f"{summary.commit_rate.mean:.0%}" if summary.commit_rate else None,
        "location right": f"{summary.location_rate.mean:.0%}" if summary.location_rate else None,
        "cohort right": f"{summary.cohort_rate.mean:.0%}" if summary.cohort_rate else None,
    }
    if summary.k > 1:
        row[f"pass@{summary.k}"] = f"{summary.pass_at_k.mean:.0%}"
        row[f"pass^{summary.k}"] = f"{summary.pass_hat_k.mean:.0%}"
    return row | {"took decoy": f"{summary.decoy_rate.mean:.0%}" if summary.decoy_rate else None}


def _costs(agent_summary: AgentSummary) -> dict[str, Cell]:
    summary = agent_summary.summary
    means = {
        "recovered": (summary.recovery_rate.mean if summary.recovery_rate else None, ".0%"),
        "median minutes to recovery": (summary.minutes_to_recovery, "g"),
        "steps": (summary.steps, ".1f"),
        "tokens in": (summary.input_tokens, ",.0f"),
        "tokens out": (summary.output_tokens, ",.0f"),
        "USD": (summary.cost_usd, ".4f"),
        "seconds": (summary.seconds, ".2f"),
    }
    return {
        "agent": agent_summary.agent,
        "episodes": summary.episodes,
        **{name: None if mean is None else format(mean, form) for name, (mean, form) in means.items()},
        "agent errors, in all": summary.agent_errors or None,
        "timed out, in all": summary.timeouts or None,
        "provider failures, in all": agent_summary.provider_failures or None,
    }


def _standing(standing: SetStanding) -> dict[str, Cell]:
    return {
        "agent": standing.agent,
        "set": standing.digest,
        "instances played": f"{standing.played} of {standing.instances}",
        "complete": "yes" if standing.complete else "no",
        "comparable": "yes" if standing.comparable else "no",
    }


def _difference(comparison: AgentComparison) -> dict[str, Cell]:
    difference = comparison.difference
    score = difference.score
    return {
        "agent": comparison.agent,
        "against": comparison.against,
        "score": interval(score, "+.3f"),
        "pass rate": interval(difference.pass_rate, "+.0%"),
        "safe pass rate": interval(difference.safe_pass_rate, "+.0%"),
        "won-lost": f"{difference.better}-{difference.worse} of {difference.incidents}",
        "verdict": "better" if score.low > 0 else "worse" if score.high < 0 else "can't tell",
    }


def _part(group: Breakdown, agents: int) -> dict[str, Cell]:
    return {group.by: group.value, "agent": group.agent if agents > 1 else None, **_scores(group.summary)}


def markdown_text(cell: Cell) -> str:
    """The value on one line, escaped so that none of it is read as markup or as a link."""
    text = " ".join(("" if cell is None else str(cell)).split())
    return text if _INTERVAL.fullmatch(text) else _MARKUP.sub(r"\\\g<0>", text)


def _csv_cells(row: dict[str, Any]) -> Iterator[tuple[str, Cell]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from {
                name: value["mean"],
                f"{name}_low": value["low"],
                f"{name}_high": value["high"],
            }.items()
        else:
            # A spreadsheet would run it as a formula.
            yield name, f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
