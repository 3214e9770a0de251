"""Commits, their diffs and the source code from a checkout on this machine, and the commits of each deploy."""

from functools import partial

from rca_mcp.importers import git
from rca_mcp.importers.code.from_git import store_code, unused_name
from rca_mcp.importers.git_deploys import link_deploys
from rca_mcp.importers.git_process import clone_filters
from rca_mcp.sources.base import DataSource
from rca_mcp.sources.fetch import Fetch
from rca_mcp.sources.settings import SettingsPath, SourceSettings
from rca_mcp.text import count


class GitSettings(SourceSettings):
    path: SettingsPath
    code: bool = True
    """Whether its files are stored, for `read_code`."""


class GitSource(DataSource[GitSettings]):
    """Reads the checked-out branch up to the window's end, as `import --git` does. It never runs `git fetch`."""

    settings_model = GitSettings
    tables = ("commits",)
    has_history = False
    runs_last = True

    def check(self, fetch: Fetch) -> str:
        return count(git.count_commits(self.settings.path), "commit")

    def fetch(self, fetch: Fetch) -> None:
        path, until = self.settings.path, fetch.window.end - 1
        in_time = git.count_commits(path, until)
        history = (in_time, *git.run_git(path, "rev-parse", "HEAD"))
        if fetch.memory.get("history") != history:
            for row in git.read_commits(path, until):
                if fetch.seen.add((type(row).__name__, row.sha)):
                    fetch.store([row])
                fetch.wait(0)
            fetch.flush()
            fetch.memory["history"] = history
            if clone_filters(path):
                fetch.remark(
                    "this is a partial clone, so its commits have no diffs; a whole clone gives them"
                )
        if in_time > git.MAX_COMMITS:
            fetch.remark(f"only the latest {git.MAX_COMMITS:,} commits were read")
        # The deploys that are inferred from the other sources' telemetry are linked too.
        deploys = fetch.snapshot.revision("deploys")
        if fetch.memory.get("linked") != (history, deploys):
            fetch.writer.edit(partial(link_deploys, path))
            fetch.memory["linked"] = (history, fetch.snapshot.revision("deploys"))
        wanted = (fetch.memory["linked"], fetch.window.start)
        if self.settings.code and fetch.reading.options.code and fetch.memory.get("code") != wanted:
            self._store_code(fetch, until)
            fetch.memory["code"] = wanted

    def _store_code(self, fetch: Fetch, until: int) -> None:
        # Another git source must not take the same name meanwhile.
        with fetch.snapshot.lock:
            fetch.snapshot.catch_up("services")
            name = fetch.memory.get("repository") or unused_name(self.settings.path, fetch.writer)
            fetch.memory["repository"] = name
            stored = store_code(self.settings.path, name, until, fetch.writer)
        fetch.remark(stored.summary)
        for position, warning in enumerate(stored.warnings):
            fetch.note(warning.kind, warning.text, warning.table_name, key=("code", position))
