"""`query_commits`: the change history, and diffs."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from io import StringIO
from typing import Any

from pydantic import Field

from rca_mcp.analysis.code.search import refusing_bad_regex, regex_in, search_pattern
from rca_mcp.analysis.diffs import file_diffs, shortened
from rca_mcp.analysis.history import Commit, Rollout, load_commits, matching
from rca_mcp.analysis.window import Window
from rca_mcp.errors import ToolError
from rca_mcp.results.base import Output
from rca_mcp.results.history import CommitItem, CommitsResult, DeployItem
from rca_mcp.text import SHOWN_SHA_CHARS, clip, count, names, one_line
from rca_mcp.tools.arguments import OneOrMany, Scoped
from rca_mcp.tools.page import Cursor, Page, Row
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_NAME = "query_commits"
_MOST_ROWS = 100
_DIFF_PART_CHARS = 4_500
_DIFF_LINE_CHARS = 1_000
_SHORTEST_PREFIX = 4
_GENERATED_CHARS = 1_200
"""In a long diff, how much of all its generated files is shown unless `path` asks for them."""


class _Arguments(Scoped):
    sha: OneOrMany | None = Field(None, description="One or several; gives their diffs.")
    path: str | None = Field(None, description="Part of a file path, or a glob.")
    search: str | None = Field(None, description="Text or /regex/ in the message, diff or author.")
    limit: int | None = Field(None, ge=1)


def find_commit(view: View, sha: str) -> Commit:
    """The one commit that `sha` or its prefix names, or a `ToolError`."""
    found = matching(load_commits(view.analysis), sha) if len(sha.strip()) >= _SHORTEST_PREFIX else []
    if len(found) > 1:
        raise ToolError(f"Several commits start with {one_line(sha, 50)}: {names(one.sha for one in found)}.")
    if not found:
        raise ToolError(f"No commit has the sha {one_line(sha, 50)!r}. query_commits lists them.")
    return found[0]


def _deployed(view: View, commit: Commit) -> str:
    if not commit.rollouts:
        return "not deployed" if view.capabilities.complete_history else "no deploy of its own recorded"
    return "deployed " + names((_rollout(view, one) for one in commit.rollouts), 8)


def _rollout(view: View, rollout: Rollout) -> str:
    remark = (
        " (inferred)"
        if rollout.inferred
        else " (never seen running)"
        if rollout.seen_running is False
        else ""
    )
    return f"{rollout.service} {view.time(rollout.ts)}{remark}"


def _deploy_item(rollout: Rollout) -> DeployItem:
    if rollout.seen_running is None:
        return DeployItem(service=rollout.service, ts=rollout.ts)
    return DeployItem(**vars(rollout))


def _links(commit: Commit) -> str:
    """The commit's merge and reverts, as text to follow its deploys."""
    links = {"merged by": commit.merged_by, "reverts": commit.reverts, "reverted by": commit.reverted_by}
    return "".join(f"; {link} {one_line(sha[:SHOWN_SHA_CHARS])}" for link, sha in links.items() if sha)


def _item(commit: Commit, most_files: int, **details: Any) -> CommitItem:
    return CommitItem(
        sha=commit.sha,
        ts=commit.ts,
        author=commit.author,
        message=clip(commit.message, 600),
        files=list(commit.files[:most_files]),
        service=commit.service,
        deploys=[_deploy_item(one) for one in commit.rollouts[:100]],
        is_merge=commit.is_merge,
        merged_by=commit.merged_by,
        reverts=commit.reverts,
        reverted_by=commit.reverted_by,
        **details,
    )


def _services(commit: Commit) -> list[str | None]:
    return [commit.service, *(rollout.service for rollout in commit.rollouts)]


def _listed_row(view: View, commit: Commit, hit: str | None) -> Row:
    text = (
        f"{one_line(commit.sha[:SHOWN_SHA_CHARS])} {view.time(commit.ts)} {one_line(commit.author or '-', 40)}: "
        f"{one_line(commit.message.partition(chr(10))[0], 200)} | {names(commit.files, 3)} | {_deployed(view, commit)}"
        f"{_links(commit)}"
    )
    text += f"\n    {one_line(hit, 200)}" if hit else ""
    return Row(
        "commits",
        text,
        [_item(commit, 20, **({"matched_line": clip(hit, 200)} if hit else {}))],
        _services(commit),
    )


def _diff_parts(diff: str) -> Iterator[list[str]]:
    """The diff's lines, in runs that each fit a page."""
    part: list[str] = []
    size = 0
    for whole in diff.splitlines():
        for start in range(0, max(len(whole), 1), _DIFF_LINE_CHARS):
            line = whole[start : start + _DIFF_LINE_CHARS]
            length = len(one_line(line, 4 * _DIFF_LINE_CHARS)) + 3
            if part and size + length > _DIFF_PART_CHARS:
                yield part
                part, size = [], 0
            part.append(line)
            size += length
    yield part


def _shown_diff(diff: str, path: str | None) -> str:
    """The files that `path` names, if it names any. Otherwise all, but in a long diff the generated ones are cut."""
    files = list(file_diffs(StringIO(diff, newline="\n")))
    if path and (named := [one.text for one in files if one.path and _is_path(one.path, path)]):
        return "".join(named)
    generated = [one for one in files if one.is_generated]
    if len(diff) <= _DIFF_PART_CHARS or not generated:
        return diff
    source = "".join(one.text.rstrip("\n") + "\n" for one in files if not one.is_generated)
    room = max(_GENERATED_CHARS, _DIFF_PART_CHARS // 2 - len(source))
    return source + shortened(generated, room, "; to read more, give its name as path")


def _diff_rows(view: View, commits: Sequence[Commit], path: str | None) -> Iterator[Row]:
    diffs = dict(
        view.snapshot.rows(
            "SELECT sha, diff FROM commits WHERE list_contains($shas, sha)", shas=[one.sha for one in commits]
        )
    )
    for commit in commits:
        diff = diffs[commit.sha]
        for index, part in enumerate(_diff_parts(_shown_diff(diff or "", path))):
            lines = [f"commit {one_line(commit.sha, 64)}, continued"]
            if not index:
                lines = [
                    f"commit {one_line(commit.sha, 64)} at {view.time(commit.ts)} by "
                    f"{one_line(commit.author or '-', 60)}; {_deployed(view, commit)}{_links(commit)}",
                    f"  {one_line(commit.message, 600)}",
                    f"  files{' that the merge brought' if commit.is_merge else ''}: {names(commit.files, 10)}"
                    + ("" if diff else " (no diff is recorded)"),
                ]
            lines += [f"  {one_line(line, 4 * _DIFF_LINE_CHARS)}" for line in part]
            item = _item(commit, 100, diff="\n".join(part) if diff else None, part=index + 1)
            yield Row("commits", "\n".join(lines), [item], _services(commit))


def _search(view: View, text: str) -> dict[str, str | None]:
    """The commits that hold `text`, or else match it as a `/regex/`, each with the first such line of its diff."""
    hits = _matching(view, search_pattern(text, as_regex=False))
    regex = None if hits else regex_in(text)
    return _matching(view, search_pattern(regex, as_regex=True)) if regex else hits


def _matching(view: View, pattern: str) -> dict[str, str | None]:
    with refusing_bad_regex():
        rows = view.snapshot.rows(
            """
            SELECT sha, list_filter(string_split(diff, chr(10)), lambda line: regexp_matches(line, $pattern))[1]
            FROM commits
            WHERE regexp_matches(concat_ws(chr(10), sha, author, message, files::VARCHAR, diff), $pattern)
            """,
            pattern=pattern,
        )
    return dict(rows)


def _within(commit: Commit, window: Window) -> bool:
    """Whether the commit was made, or went live, within `window`."""
    if not window.parameters:
        return True
    times = filter(None, (commit.ts, *(rollout.ts for rollout in commit.rollouts)))
    return any((window.since or time) <= time <= (window.until or time) for time in times)


def _is_path(file: str, path: str) -> bool:
    return path.lower() in file.lower() or fnmatchcase(file.lower(), path.lower())


def _run(view: View, arguments: _Arguments) -> Output:
    service, window = view.scope(arguments)
    if arguments.sha:
        commits = list(dict.fromkeys(find_commit(view, sha) for sha in arguments.sha))
        page = Page(view, _NAME, arguments.cursor, [], CommitsResult(total=len(commits), commits=[]), service)
        return page.of_all(list(_diff_rows(view, commits, arguments.path)), "parts of diffs")
    hits = _search(view, arguments.search) if arguments.search else {}
    commits = [
        commit
        for commit in load_commits(view.analysis)
        if _within(commit, window)
        and (not service or commit.concerns(service))
        and (not arguments.path or any(_is_path(file, arguments.path) for file in commit.files))
        and (not arguments.search or commit.sha in hits)
    ]
    head = f"{count(len(commits), 'commit')}, newest first. For diffs, pass one sha or several."
    if not commits:
        head = f"No commits match. {view.covered('commits', 'commits')}"
    offset, limit = Cursor.parse(arguments.cursor).offset, min(arguments.limit or _MOST_ROWS, _MOST_ROWS)
    rows = (_listed_row(view, commit, hits.get(commit.sha)) for commit in commits[offset : offset + limit])
    page = Page(view, _NAME, arguments.cursor, [head], CommitsResult(total=len(commits), commits=[]), service)
    return page.of(rows, len(commits), "commits")


TOOL = Tool(
    _NAME,
    "Commits, with their files and where and when each was deployed. service includes shared code that "
    "reached it. With sha: the diffs.",
    _Arguments,
    CommitsResult,
    _run,
)
