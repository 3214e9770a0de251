"""Lays a post-mortem out in Markdown. All text from the data is escaped, or stands in a code block."""

import re
from collections.abc import Iterator, Sequence

from rca_mcp.agents.analyst.verdict import time_of_day
from rca_mcp.evals.tables import Cell, ReportTable, markdown_table, markdown_text
from rca_mcp.text import count, escaped
from rca_mcp.web.postmortem.document import Postmortem, SuspectEntry
from rca_mcp.web.postmortem.text_chart import draw


def render_markdown(postmortem: Postmortem) -> str:
    """The post-mortem as one file of CommonMark with GitHub's tables. A section with nothing in it is left out."""
    sections = {
        "Summary": ["\n".join(f"- **{_text(one.label)}:** {_text(one.text)}" for one in postmortem.summary)],
        "Impact by service": _impact(postmortem),
        "Charts": _charts(postmortem),
        "How it spread": _bullets([f"From {link.source} to {link.target}" for link in postmortem.path]),
        "Timeline": _timeline(postmortem),
        "Suspect services": _suspects(postmortem.services, with_sources=True),
        "Suspect commits": _suspects(postmortem.commits, with_sources=False),
        "Alerts that look like noise": _bullets([f"On {alert}" for alert in postmortem.noise]),
        "Limits": _bullets(postmortem.limits),
    }
    blocks = [f"# {_text(postmortem.title)}", _text(postmortem.scope)]
    for title, content in sections.items():
        if found := list(content):
            blocks += [f"## {title}", *found]
    return "\n\n".join(blocks) + "\n"


def _impact(postmortem: Postmortem) -> Iterator[str]:
    rows = [
        {
            "Service": one.service,
            "Role": one.role,
            "Failed": one.failed,
            "Error rate": one.errors,
            "Latency": one.latency,
            "State": one.state,
        }
        for one in postmortem.impact
    ]
    if rows:
        yield _table(rows)
    if any(one.errors or one.latency for one in postmortem.impact):
        yield "An arrow leads from the usual value to the worst. One request can fail in several services."


def _charts(postmortem: Postmortem) -> Iterator[str]:
    for chart in postmortem.charts:
        yield f"### {_text(f'{chart.service}: {chart.title}')}"
        yield _text(chart.caption)
        yield _code(draw(chart, postmortem.day))


def _timeline(postmortem: Postmortem) -> Iterator[str]:
    key = [one for one in postmortem.timeline if one.is_key]
    rows = [
        {
            "Time": time_of_day(one.ts, postmortem.day),
            "Kind": one.kind,
            "Service": one.service,
            "What happened": one.text + (f" ({one.note})" if one.note else ""),
        }
        for one in key
    ]
    if rows:
        yield _table(rows)
    if rest := len(postmortem.timeline) - len(key):
        yield f"Left out: {count(rest, 'other change')} or alerts, which the HTML post-mortem lists."


def _suspects(suspects: Sequence[SuspectEntry], *, with_sources: bool) -> Iterator[str]:
    for suspect in (one for one in suspects if one.is_leading):
        yield f"### {_text(suspect.title)}"
        facts = "".join(f"; {one.label}: {one.text}" for one in suspect.facts)
        yield _text(f"Share of the suspicion: {suspect.share}{facts}.")
        yield from _bullets([f"{one.signal}: " * with_sources + one.text for one in suspect.evidence])
        if detail := next((one.detail for one in suspect.evidence if one.detail), None):
            yield _code(detail.splitlines())
    if rest := sum(not one.is_leading for one in suspects):
        yield f"Left out as unlikely: {rest}."


def _text(text: str) -> str:
    return markdown_text(_plain(text))


def _plain(text: str) -> str:
    return escaped(" ".join(text.split()))


def _bullets(items: Sequence[str]) -> list[str]:
    """The list as one block, or no block if it is empty. Each item must begin with words of our own."""
    return ["\n".join(f"- {_text(item)}" for item in items)] if items else []


def _table(rows: Sequence[dict[str, str | None]]) -> str:
    cells: list[dict[str, Cell]] = [
        {name: text and _plain(text) for name, text in row.items()} for row in rows
    ]
    return markdown_table(ReportTable.of("", cells))


def _code(lines: Sequence[str]) -> str:
    """A code block, whose fence is longer than any run of backticks in it."""
    text = "\n".join(map(escaped, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
