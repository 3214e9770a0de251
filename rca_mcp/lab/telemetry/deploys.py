"""The deploy log: which commits each deploy brought to its service, and which it took out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rca_mcp.importers.code.from_memory import MemoryCommit
from rca_mcp.lab.history.git_objects import changed_paths
from rca_mcp.lab.history.reach import services_reached
from rca_mcp.lab.runtime.changes import Deploy
from rca_mcp.lab.telemetry.sources import version_of
from rca_mcp.snapshot.derived.changes import PREVIOUS_VERSION, REMOVED_COMMITS
from rca_mcp.snapshot.rows import DeployRow, Micros

Commits = Mapping[str, MemoryCommit]


@dataclass
class DeployLog:
    """What each service runs."""

    everywhere: dict[str, str] = field(default_factory=dict)
    """The sha of a service's last deploy to all its instances."""
    canaries: dict[str, str] = field(default_factory=dict)
    reached: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The services that a commit can affect, for those asked about so far."""

    def record(self, ts: Micros, deploy: Deploy, commits: Commits) -> DeployRow:
        """The deploy's row. The first of a service brings all its commits, and a canary's are listed again later."""
        service, sha = deploy.service, deploy.sha
        stable, canary = self.everywhere.get(service), self.canaries.pop(service, None)
        (self.canaries if deploy.canary else self.everywhere)[service] = sha
        # A canary replaces what the first instance ran, and any other deploy what the others ran too.
        previous = canary if canary and (deploy.canary or sha == stable) else stable
        new, old = _ancestors(sha, commits), _ancestors(previous, commits)
        running = old | _ancestors(canary, commits)
        brought = [one for one in new if one not in old and self._reaches(one, service, commits)]
        removed = [one for one in running if one not in new and self._reaches(one, service, commits)]
        attributes: dict[str, Any] = {"by": deploy.by}
        if deploy.canary:
            attributes |= {"strategy": "canary", "instance": f"{service}-1"}
        elif deploy.at_once:
            attributes["strategy"] = "recreate"
        if previous:
            attributes[PREVIOUS_VERSION] = version_of(previous)
        if removed:
            attributes |= {"rollback": True, REMOVED_COMMITS: removed}
        return DeployRow(ts, service, version_of(sha), sha, brought, attributes)

    def _reaches(self, sha: str, service: str, commits: Commits) -> bool:
        if sha not in self.reached:
            commit = commits[sha]
            before = commits[commit.parents[0]].files if commit.parents else {}
            self.reached[sha] = services_reached(before, commit.files, changed_paths(before, commit.files))
        return service in self.reached[sha]


def _ancestors(sha: str | None, commits: Commits) -> dict[str, None]:
    """`sha` and the commits behind it, newest first. The lab's histories have no merges."""
    found: dict[str, None] = {}
    while sha:
        found[sha] = None
        sha = next(iter(commits[sha].parents), None)
    return found
