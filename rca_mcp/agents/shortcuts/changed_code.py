"""Finds which functions, constants and settings a commit changes."""

import re
from collections import Counter
from collections.abc import Iterator

from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts
from rca_mcp.agents.shortcuts.visible_telemetry import VisibleTelemetry
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.analysis.code.definitions import definitions_in
from rca_mcp.domain.locations import PYTHON, TOML

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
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
    """The places that `commit` changes outside tests, as `diagnose` takes them, the most changed first."""
    numbers: dict[str, list[int]] = {}
    for path, number, _ in changed_lines(facts.diff(commit)):
        if path.endswith((PYTHON, TOML, ".sql")) and not path.startswith("tests/"):
            numbers.setdefault(path, []).append(number)
    places: Counter[str] = Counter()
    for path in list(numbers)[:_MOST_FILES]:
        if not path.endswith((PYTHON, TOML)):
            places[path] += 1
            continue
        pages = toolbox.pages("read_code", path=path, at=commit.sha)
        defined = definitions_in(
            path, "\n".join(one["text"] for page in pages for one in page.get("lines", ()))
        )
        for number in numbers[path]:
            places.update([f"{path}:{one.name}" for one in defined if number in one.lines][-1:])
    return [place for place, _ in places.most_common()]


def likeliest_location(
    toolbox: Toolbox, facts: VisibleFacts, telemetry: VisibleTelemetry, commit: ShortcutCommit
) -> str | None:
    """The place that `commit` changes most, or one of its places that a stack trace passes through."""
    return max(changed_locations(toolbox, facts, commit), key=telemetry.in_stack, default=None)
