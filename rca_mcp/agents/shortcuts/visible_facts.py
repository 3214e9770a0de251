"""Reads, through the tools, what every shortcut knows: the page, the alerts, the graph and the change history."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import networkx as nx

from rca_mcp.agents.toolbox import Toolbox

_NO_TIME = datetime.min
_COMMIT_PAGES, _DIFF_PAGES = 3, 12
_LONG_HISTORY_PAGES, _DIFFS_AT_ONCE = 40, 10


def words(text: str) -> list[str]:
    """The words of prose or code, in lower case, with camelCase and snake_case taken apart."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)]


def parse_time(text: str | None) -> datetime:
    """A time of a tool's result, in UTC and without a zone. A missing one comes before all others."""
    return datetime.fromisoformat(text.removesuffix("Z")) if text else _NO_TIME


@dataclass(frozen=True)
class ShortcutAlert:
    """A firing alert."""

    service: str
    severity: str
    message: str
    since: datetime


@dataclass(frozen=True)
class ShortcutCommit:
    """A commit, and its deploys as (time, service), oldest first."""

    sha: str
    ts: datetime
    author: str
    message: str
    files: tuple[str, ...]
    deploys: tuple[tuple[datetime, str], ...]

    def deploys_by(self, time: datetime) -> list[tuple[datetime, str]]:
        """Those that came no later than `time`."""
        return [deploy for deploy in self.deploys if deploy[0] <= time]


class VisibleFacts:
    """What a shortcut knows of an incident.

    The graph, commits and diffs are fetched on first use, since that costs steps. Only the newest commits are read,
    unless `long_history` is set.
    """

    def __init__(self, toolbox: Toolbox, *, long_history: bool = False) -> None:
        self._toolbox, self._long_history = toolbox, long_history
        self._diffs: dict[str, str] = {}
        pages = list(toolbox.pages("get_status"))
        self.summary: str = pages[0]["summary"]
        self.causes: list[str] = pages[0].get("causes", [])
        self.live: bool = pages[0]["live"]
        self.clock, self.onset = parse_time(pages[0]["clock"]), parse_time(pages[0]["onset"]["time"])
        self.cohort_fields: dict[str, list[str]] = pages[0]["capabilities"].get("cohort_fields", {})
        self.kinds: dict[str, str | None] = {
            one["name"]: one["kind"] for page in pages for one in page["services"]
        }
        self.alerts = [
            ShortcutAlert(
                alert["service"], alert["severity"] or "", alert["message"], parse_time(alert["since"])
            )
            for page in pages
            for alert in page["alerts"]
            if alert["service"] and alert["state"] == "firing"
        ]
        # The summary is the page; where it names no alerting service, the most severe alert stands in.
        named = [
            alert
            for alert in self.alerts
            if re.search(rf"(?<![\w-]){re.escape(alert.service)}(?![\w-])", self.summary)
        ]
        named.sort(key=lambda alert: self.summary.index(alert.service))
        nobody = ShortcutAlert(next(iter(self.kinds), "none"), "", "", self.clock)
        self.page = next(iter(named or self.alerts), nobody)

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        """From each service to those that it depends on."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from([*self.kinds, self.page.service])
        for page in self._toolbox.pages("check_dependencies", most=3):
            graph.add_edges_from((edge["caller"], edge["callee"]) for edge in page["edges"])
        return graph

    @cached_property
    def commits(self) -> list[ShortcutCommit]:
        """Newest first."""
        most = _LONG_HISTORY_PAGES if self._long_history else _COMMIT_PAGES
        return [
            ShortcutCommit(
                one["sha"],
                parse_time(one["ts"]),
                one["author"] or "",
                one["message"],
                tuple(one["files"]),
                tuple(
                    (parse_time(deploy["ts"]), deploy["service"])
                    for deploy in one["deploys"]
                    if deploy["service"]
                ),
            )
            for page in self._toolbox.pages("query_commits", most=most)
            for one in page["commits"]
        ]

    def read_diffs(self, commits: Sequence[ShortcutCommit]) -> None:
        """Fetches the diffs of `commits` in as few calls as can be."""
        shas = [one.sha for one in commits if one.sha not in self._diffs]
        self._diffs |= dict.fromkeys(shas, "")
        size = _DIFFS_AT_ONCE if self._long_history else len(shas) or 1
        for start in range(0, len(shas), size):
            for page in self._toolbox.pages(
                "query_commits", most=_DIFF_PAGES, sha=shas[start : start + size]
            ):
                for one in page["commits"]:
                    self._diffs[one["sha"]] += one["diff"] or ""

    def diff(self, commit: ShortcutCommit) -> str:
        """Empty for a commit that has none."""
        if commit.sha not in self._diffs:
            self.read_diffs([commit])
        return self._diffs[commit.sha]

    def fetch_all(self) -> None:
        """Fetches everything, so that this object can be used, and pickled, after its episode has closed."""
        _ = self.graph
        self.read_diffs(self.commits)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_toolbox"}
