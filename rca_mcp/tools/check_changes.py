"""`check_changes`: deploys, flag flips and infrastructure events on one timeline."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from rca_mcp.analysis.cache import attributes_of
from rca_mcp.analysis.history import load_commits, matching, same_sha, seen_running
from rca_mcp.analysis.window import Window
from rca_mcp.results.base import Output
from rca_mcp.results.history import ChangeItem, ChangesResult
from rca_mcp.snapshot.derived.changes import INFERRED_FROM, PREVIOUS_VERSION, REMOVED_COMMITS, SEEN_RUNNING
from rca_mcp.text import SHOWN_SHA_CHARS, clip, count, names, one_line, pairs
from rca_mcp.tools.arguments import Scoped
from rca_mcp.tools.page import Cursor, Page, Row
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_NAME = "check_changes"
_MOST_ROWS = 150
_MESSAGE_CHARS = 500
_MOST_COMMITS_SHOWN = 8
_MOST_REPEATS_SHOWN = 5
"""Of an event that repeats more often, only the first and the last are told."""
_LONG_AGO = timedelta(days=1)
_MOST_OLD_ROWS = 20
"""With more changes than this from long before the onset, the first page may not reach the incident."""
_LATEST_CHARS = 3_000
_SHOWN_AS_REMARKS = (INFERRED_FROM, PREVIOUS_VERSION, REMOVED_COMMITS, SEEN_RUNNING)


def _deploys(view: View, window: Window) -> Iterator[ChangeItem]:
    for ts, service, version, head, listed, attributes in view.snapshot.rows(
        f"SELECT ts, service, version, sha, commits, attributes FROM deploys WHERE {window.sql} ORDER BY rowid",
        **window.parameters,
    ):
        shas = list(filter(None, [head] if listed is None else listed))
        facts = attributes_of(attributes)
        was_seen, remarks = seen_running(facts), list(_remarks(view, facts))
        removed = facts.get(REMOVED_COMMITS)
        previous = facts.get(PREVIOUS_VERSION)
        parts = [
            _release(view, version, head, shas),
            pairs({key: value for key, value in facts.items() if key not in _SHOWN_AS_REMARKS}, 200),
            f"[{'; '.join(remarks)}]" if remarks else "",
        ]
        yield ChangeItem(
            ts=ts,
            kind="deploy",
            service=service,
            summary=" ".join(filter(None, parts)),
            inferred=INFERRED_FROM in facts,
            version=version,
            sha=head,
            commits=shas[:100],
            removed_commits=[str(sha) for sha in removed[:100]] if isinstance(removed, list) else [],
            previous_version=None if previous is None else clip(str(previous), 100),
            seen_running=was_seen,
        )


def _release(view: View, version: str | None, head: str | None, shas: list[str]) -> str:
    """A deploy's version and commits. A version that is one of the commits shown is not given twice."""
    shown = shas[:_MOST_COMMITS_SHOWN] or [head or ""]
    same = next((sha for sha in shown if version and same_sha(version, sha)), None)
    commits = _brought(view, shas, same) if shas else one_line(shown[0][:SHOWN_SHA_CHARS])
    return f"{one_line(version, 60)} {commits}".strip() if version and not same else commits


def _brought(view: View, shas: list[str], version: str | None) -> str:
    """The commits of one deploy, with the subject if there is only one. Among several, `version` is marked."""
    marks = {version: " (the version)"} if len(shas) > 1 else {}
    text = names((sha[:SHOWN_SHA_CHARS] + marks.get(sha, "") for sha in shas), _MOST_COMMITS_SHOWN)
    if len(shas) == 1 and len(found := matching(load_commits(view.analysis), shas[0])) == 1:
        text += f" ({one_line(found[0].message.partition(chr(10))[0], 80)})"
    return text


def _remarks(view: View, facts: dict[str, Any]) -> Iterator[str]:
    """What the telemetry and the repository add to a deploy, from its attributes."""
    if INFERRED_FROM in facts:
        yield f"inferred from {one_line(facts[INFERRED_FROM], 100)}"
    if facts.get(PREVIOUS_VERSION):
        yield f"was {one_line(facts[PREVIOUS_VERSION], 60)}"
    if isinstance(removed := facts.get(REMOVED_COMMITS), list):
        yield f"takes out {names((str(sha)[:SHOWN_SHA_CHARS] for sha in removed), 4)}"
    if facts.get(SEEN_RUNNING) is False:
        yield "no telemetry shows this version running"
    elif isinstance(since := facts.get(SEEN_RUNNING), str):
        with suppress(ValueError):
            yield f"running from {view.time(datetime.fromisoformat(since).replace(tzinfo=None))}"


def _flags(view: View, window: Window) -> Iterator[ChangeItem]:
    for ts, service, flag, old, new, actor, attributes in view.snapshot.rows(
        f"""
        SELECT ts, service, flag, old_value, new_value, actor, attributes FROM flags
        WHERE {window.sql} ORDER BY rowid
        """,
        **window.parameters,
    ):
        text = f"{flag}: {'?' if old is None else old} -> {new}" + (f" by {actor}" if actor else "")
        summary = f"{one_line(text, 240)} {pairs(attributes_of(attributes))}".strip()
        yield ChangeItem(
            ts=ts,
            kind="flag",
            service=service,
            summary=summary,
            flag=flag,
            old_value=old,
            new_value=new,
            actor=actor,
        )


def _events(view: View, window: Window) -> Iterator[ChangeItem]:
    """Repeats of one event, which differ only in numbers and ids, are folded into the first."""
    for ts, service, level, reason, first, latest, times, last, objects, source in view.snapshot.rows(
        f"""
        SELECT min(ts), service, level, reason, first([object, message, attributes::VARCHAR] ORDER BY ts, rowid),
               list([object, message] ORDER BY ts, rowid)[-{_MOST_REPEATS_SHOWN}:],
               count(*), max(ts), count(DISTINCT object),
               attributes ->> '{INFERRED_FROM}' AS source
        FROM events WHERE {window.sql}
        GROUP BY service, level, reason, source, regexp_replace(message, '[[:alnum:]-]*[0-9][[:alnum:]-]*', '', 'g')
        ORDER BY min(rowid)
        """,
        **window.parameters,
    ):
        subject, message, attributes = first
        text = one_line(" ".join(filter(None, (reason, subject))), 140)
        text += f": {one_line(message or '', _MESSAGE_CHARS)}"
        if times > 1:
            # The numbers may be the news, as when a service is scaled up and down again.
            news = (
                ": ".join(new for old, new in zip(first, one, strict=False) if new and new != old)
                for one in (latest if times <= _MOST_REPEATS_SHOWN else latest[-1:])
            )
            told = "".join(f"; {one_line(one, 200)}" for one in news if one)
            text += f" (x{times}, last at {view.time(last)}{told})"
        elif not source and (facts := pairs(attributes_of(attributes), 160)):
            text += f" | {facts}"
        if source:
            text += (
                f" [inferred from {one_line(source, 60)}{f'; {objects} instances' if objects > 1 else ''}]"
            )
        yield ChangeItem(
            ts=ts,
            kind="event",
            service=service,
            summary=text,
            inferred=source is not None,
            level=level,
            reason=reason,
            object=subject,
            message=clip(message or "", _MESSAGE_CHARS),
            count=times,
            last_seen=last,
        )


def _row(view: View, entry: ChangeItem, onset: datetime) -> Row:
    ts = entry.ts and entry.ts.replace(tzinfo=None)
    text = f"{view.time(ts)} {entry.kind} {one_line(entry.service or '-', 100)} {entry.summary}"
    heading = f"-- onset, about {view.time(onset)} --" if ts and ts > onset else ""
    return Row("changes", text, [entry], [entry.service], heading)


def _latest(view: View, entries: Sequence[ChangeItem], onset: datetime) -> list[str]:
    """The end of a timeline that begins weeks before the incident, as lines to put above its first page."""
    long_ago = (onset - _LONG_AGO).replace(tzinfo=UTC)
    recent = [one for one in entries if one.ts and one.ts >= long_ago]
    if not recent or len(entries) - len(recent) <= _MOST_OLD_ROWS:
        return []
    rows: list[Row] = []
    room = _LATEST_CHARS
    for row in (_row(view, entry, onset) for entry in reversed(recent)):
        if (room := room - len(row.text) - 1) < 0:
            break
        rows.insert(0, row)
    later = [row for row in rows if row.heading]
    return [
        f"The latest {len(rows)} come first here; since narrows the timeline.",
        *(row.text for row in rows if not row.heading),
        *(row.heading for row in later[:1]),
        *(row.text for row in later),
        "-- the whole timeline --",
    ]


def _run(view: View, arguments: Scoped) -> Output:
    service, window = view.scope(arguments)
    entries = [*_deploys(view, window), *_flags(view, window), *_events(view, window)]
    if service:
        beneath = {
            edge.callee for edge in view.analysis.edges if edge.caller == service and edge.kind != "calls"
        }
        entries = [entry for entry in entries if entry.service in {service, None, *beneath}]
    entries.sort(key=lambda entry: entry.ts or datetime.max.replace(tzinfo=UTC))
    kinds = [entry.kind for entry in entries]
    head = (
        f"{count(kinds.count('deploy'), 'deploy')}, {count(kinds.count('flag'), 'flag change')} and "
        f"{count(kinds.count('event'), 'event')}, oldest first."
    )
    if not entries:
        tables = (("deploys", "deploys"), ("flags", "flag changes"), ("events", "events"))
        head = " ".join(["No changes match.", *(view.covered(table, noun) for table, noun in tables)])
    offset, onset = Cursor.parse(arguments.cursor).offset, view.analysis.onset.time
    rows = (_row(view, entry, onset) for entry in entries[offset : offset + _MOST_ROWS])
    result = ChangesResult(total=len(entries), baseline_until=onset, changes=[])
    latest = [] if offset else _latest(view, entries, onset)
    return Page(view, _NAME, arguments.cursor, [head, *latest], result, service).of(
        rows, len(entries), "changes"
    )


TOOL = Tool(
    _NAME,
    "One timeline of deploys (with their commits), flag flips and infrastructure events, with the onset marked.",
    Scoped,
    ChangesResult,
    _run,
)
