"""Finds which functions, constants and settings a commit changes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts
from rca_mcp.agents.shortcuts.visible_telemetry import VisibleTelemetry
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.analysis.code.definitions import definitions_in
from rca_mcp.domain.locations import PYTHON, TOML

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_BEHAVIOUR = re.compile(
    r"""(?<!")"[^"]+"(?!")|\b\d[\d_.]*|[<>=!]=|(?<!-)[<>]|//|[-+*/%](?!>)"""
    r"|\b(?:if|and|or|not|await|raise|None|True|False)\b|(?<=\.)\w+(?=\()"
)
_MOST_FILES = 6


def changed_lines(diff: str) -> Iterator[tuple[str, int, str]]:
    """Each added or removed line, with its file and its number in the new text. A removed one gets that above it."""
    path, number = "", 0
    for line in diff.splitlines():
        if line.startswith("+++ "):
            path = line[4:].removeprefix("b/")
        elif hunk := _HUNK.match(line):
            number = int(hunk[1]) - 1
        elif not line.startswith("--- "):
            number += not line.startswith("-")
            if line.startswith(("+", "-")) and line[1:].strip():
                yield path, number, line


def changed_locations(toolbox: Toolbox, facts: VisibleFacts, commit: ShortcutCommit) -> list[str]:
    """The places that `commit` changes outside tests, as `diagnose` takes them, the likeliest to hold a slip first.

    A rewrite renames and moves code, so what counts is the literals and operators that the commit adds or loses.
    """
    lines: dict[str, list[tuple[int, str]]] = {}
    for path, number, text in changed_lines(facts.diff(commit)):
        if path.endswith((PYTHON, TOML, ".sql")) and not path.startswith("tests/"):
            lines.setdefault(path, []).append((number, text))
    places: dict[str, list[str]] = {}
    for path in list(lines)[:_MOST_FILES]:
        if not path.endswith((PYTHON, TOML)):
            places[path] = [text for _, text in lines[path]]
            continue
        pages = toolbox.pages("read_code", path=path, at=commit.sha)
        source = "\n".join(one["text"] for page in pages for one in page.get("lines", ()))
        for number, text in lines[path]:
            if around := [one for one in definitions_in(path, source) if number in one.lines]:
                places.setdefault(f"{path}:{around[-1].name}", []).append(text)
    whole = _net_change(text for texts in places.values() for text in texts)

    def weight(place: str) -> tuple[int, int]:
        own = _net_change(places[place])
        return sum(count * whole[token] > 0 for token, count in own.items()), len(places[place])

    return sorted(places, key=weight, reverse=True)


def _net_change(lines: Iterable[str]) -> Counter[str]:
    """How many more there are of each literal and operator after these added and removed lines."""
    change: Counter[str] = Counter()
    for line in lines:
        for token in _BEHAVIOUR.findall(line[1:]):
            change[token] += 1 if line.startswith("+") else -1
    return change


def likeliest_location(
    toolbox: Toolbox, facts: VisibleFacts, telemetry: VisibleTelemetry, commit: ShortcutCommit
) -> str | None:
    """The first of `changed_locations` that a stack trace passes through, or else the first."""
    return max(changed_locations(toolbox, facts, commit), key=telemetry.in_stack, default=None)
