"""The analyst's findings, in a terminal."""

from collections.abc import Sequence

from rca_mcp.agents.analyst.findings import Evidence, Findings
from rca_mcp.agents.analyst.verdict import time_of_day
from rca_mcp.cli.output import say
from rca_mcp.text import SHOWN_SHA_CHARS

_SHOWN_SUSPECTS = 3
_SHOWN_MOMENTS = 20


def print_findings(findings: Findings) -> None:
    """Prints the verdict, the first few suspects with their evidence, and the timeline around the onset."""
    _print_verdict(findings)
    _print_suspects(findings)
    _print_timeline(findings)


def _print_verdict(findings: Findings) -> None:
    _line(findings.summary)
    say()
    for line in findings.conclusion:
        _line(line, "bold")
    if findings.propagation_path:
        _line(f"Spread: {', '.join(f'{link.source} -> {link.target}' for link in findings.propagation_path)}")
    if findings.noise_alerts:
        _line(f"Alerts that look like noise: {'; '.join(findings.describe_noise())}")
    for warning in findings.warnings:
        _line(warning, "yellow")


def _print_suspects(findings: Findings) -> None:
    if findings.verdict == "nothing_wrong":
        return
    if findings.services:
        say("\nServices, by share of suspicion", "bold")
    for service in findings.services[:_SHOWN_SUSPECTS]:
        _print_suspect(service.score, service.service, service.evidence)
    if findings.commits:
        say("\nCommits", "bold")
    for commit in findings.commits[:_SHOWN_SUSPECTS]:
        _print_suspect(commit.score, f"{commit.sha[:SHOWN_SHA_CHARS]} {commit.message}", commit.evidence)


def _print_suspect(score: float, title: str, evidence: Sequence[Evidence]) -> None:
    _line(f"{score:4.0%} {title}", "cyan")
    for one in evidence:
        _line(f"       {one.signal:7} {one.text}")


def _print_timeline(findings: Findings) -> None:
    if not findings.timeline:
        return
    # What led up to the first symptom says more than the long tail after it.
    first = next((index for index, one in enumerate(findings.timeline) if one.kind == "symptom"), 0)
    nearby = findings.timeline[max(0, first - _SHOWN_MOMENTS // 2) :][:_SHOWN_MOMENTS]
    shown = [one for one in findings.timeline if one in nearby or one.role in ("blamed", "suspect")]
    say("\nTimeline (UTC)", "bold")
    for moment in shown:
        text = f"{moment.service or '-'}: {moment.text}{f' [{moment.note}]' if moment.note else ''}"
        _line(f"{time_of_day(moment.ts, findings.clock)} {moment.kind:7} {text}")
    if len(shown) < len(findings.timeline):
        say(f"{len(findings.timeline) - len(shown)} more in --json.")


def _line(text: str, style: str | None = None) -> None:
    """Text from telemetry can't start a line of its own."""
    say(text.replace("\n", " "), style)
