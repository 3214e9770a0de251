"""A finished history, and the questions that it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from rca_mcp.importers.code.from_memory import MemoryCommit
from rca_mcp.lab.application import Files
from rca_mcp.lab.history.git_objects import changed_paths
from rca_mcp.lab.history.line_diff import (
    hunks_between,
    line_after,
    lines_in,
    lines_written,
    merged,
    with_lines_replaced,
)
from rca_mcp.lab.history.reach import services_reached


class SlipPlace(NamedTuple):
    """Where a slip is in the newest code."""

    locations: tuple[str, ...]
    path: str
    first_line: int
    text: str


@dataclass(frozen=True, eq=False)
class RepositoryHistory:
    """A linear history, oldest commit first. Line numbers count from 1."""

    commits: tuple[MemoryCommit, ...]
    domain: str
    """Of the authors' addresses."""
    by_label: Mapping[str, str]
    """The sha of each wish's commit."""
    feature_commits: Mapping[str, str]
    slip_places: Mapping[str, SlipPlace]
    """By the label of the wish."""

    def commit(self, sha: str) -> MemoryCommit:
        """The commit with this whole sha. Raises a KeyError if there is none."""
        return self._by_sha[sha]

    def files_before(self, sha: str) -> Files:
        """The files of the commit's parent. The first commit has none."""
        parents = self.commit(sha).parents
        return self.commit(parents[0]).files if parents else {}

    def changed(self, sha: str) -> tuple[str, ...]:
        """The paths that the commit adds, changes or removes, sorted."""
        return changed_paths(self.files_before(sha), self.commit(sha).files)

    def services_of(self, sha: str) -> tuple[str, ...]:
        """The services whose behaviour the commit can change, sorted. None for docs, tests and sandboxes."""
        return services_reached(self.files_before(sha), self.commit(sha).files, self.changed(sha))

    def lines_of(self, sha: str, files: Files) -> dict[str, tuple[int, ...]]:
        """The commit's lines that are still in `files`, a later version. A pure deletion counts its neighbours."""
        old, new = self.files_before(sha), self.commit(sha).files
        surviving = {}
        for path in self.changed(sha):
            if path in new and path in files:
                since = hunks_between(new[path], files[path])
                places = (line_after(since, line) for line in lines_written(old.get(path, ""), new[path]))
                if lines := tuple(place + 1 for place in places if place is not None):
                    surviving[path] = lines
        return surviving

    def location_of(self, label: str) -> tuple[str, ...]:
        """Every `path:name` that fairly names the place of a wish's slip. The first holds its lines now."""
        return self.slip_places[label].locations

    def faulty_lines(self, label: str) -> tuple[str, int, str]:
        """The path, first line number and text of a wish's slip in the newest code.

        If the slip only removed lines, these are the ones around the gap.
        """
        place = self.slip_places[label]
        return place.path, place.first_line, place.text

    def to_data(self) -> dict[str, Any]:
        """The history as JSON values. Each commit holds only the lines that it changed."""
        return {
            "commits": [
                [one.sha, one.ts, one.author, one.message, self._changes(one)] for one in self.commits
            ],
            "domain": self.domain,
            "by_label": dict(self.by_label),
            "feature_commits": dict(self.feature_commits),
            "slip_places": {label: [list(one[0]), *one[1:]] for label, one in self.slip_places.items()},
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The history that gave `to_data`."""
        commits: list[MemoryCommit] = []
        files: dict[str, str] = {}
        for sha, ts, author, message, changes in data["commits"]:
            files = dict(files)
            for path, lines in changes.items():
                if lines is None:
                    del files[path]
                else:
                    files[path] = with_lines_replaced(files.get(path, ""), lines)
            parents = tuple(parent.sha for parent in commits[-1:])
            commits.append(MemoryCommit(sha, ts, author, message, parents, files))
        places = {label: SlipPlace(tuple(one[0]), *one[1:]) for label, one in data["slip_places"].items()}
        return cls(tuple(commits), data["domain"], data["by_label"], data["feature_commits"], places)

    @cached_property
    def _by_sha(self) -> dict[str, MemoryCommit]:
        return {commit.sha: commit for commit in self.commits}

    def _changes(self, commit: MemoryCommit) -> dict[str, list[list[int | str]] | None]:
        old, new = self.files_before(commit.sha), commit.files
        return {
            path: _line_changes(old.get(path, ""), new[path]) if path in new else None
            for path in self.changed(commit.sha)
        }


def reverted(files: Files, history: RepositoryHistory, sha: str) -> dict[str, str] | None:
    """`files` with one commit undone, as `git revert` would leave them. None if that conflicts."""
    old, new = history.files_before(sha), history.commit(sha).files
    result = dict(files)
    for path in history.changed(sha):
        if files.get(path) in (old.get(path), new.get(path)):
            text = old.get(path)
        else:
            is_in_all = path in files and path in old and path in new
            if (text := merged(new[path], files[path], old[path]) if is_in_all else None) is None:
                return None
        if text is None:
            result.pop(path, None)
        else:
            result[path] = text
    return result


def _line_changes(old: str, new: str) -> list[list[int | str]]:
    lines = lines_in(new)
    return [
        [one.start, one.end, "".join(lines[one.new_start : one.new_end])] for one in hunks_between(old, new)
    ]
