"""What a source works with during one fetch: the range to get, and where its records and notes go."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

from rca_mcp.importers.file_names import NamedSource
from rca_mcp.importers.formats.documents import alertmanager
from rca_mcp.importers.formats.json_documents import Shape
from rca_mcp.importers.formats.lines.joining import log_rows
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.reading import MALFORMED, Reading
from rca_mcp.importers.source import Source
from rca_mcp.snapshot import TABLES, Snapshot, Writer
from rca_mcp.snapshot.rows import TABLE_OF, AlertRow, NoteKind, NoteRow, Row, SpanRow
from rca_mcp.sources.alert_history import AlertHistory, AlertLabels, ReportedAlert
from rca_mcp.sources.errors import FetchCancelledError
from rca_mcp.sources.settings import SourceSettings
from rca_mcp.sources.state import SeenRecords, SourceState
from rca_mcp.sources.time_ranges import TimeRange

BATCH_ROWS = 25_000

_LEVELS = "has levels"


@dataclass(frozen=True)
class Destination:
    """A snapshot, with what all of its sources share."""

    snapshot: Snapshot
    options: ImportOptions
    seen: SeenRecords = field(default_factory=SeenRecords)
    alerts: AlertHistory = field(default_factory=AlertHistory)


class _DescribedSource(Protocol):
    """What a fetch reads of its `DataSource`."""

    name: str
    tables: ClassVar[tuple[str, ...]]

    @property
    def settings(self) -> SourceSettings: ...

    @property
    def fields(self) -> Mapping[str, str]: ...


class Fetch:
    """One source's fetch of one range. Use it from one thread; `note` and `wait` are safe in any."""

    def __init__(
        self,
        source: _DescribedSource,
        destination: Destination,
        state: SourceState,
        window: TimeRange,
        cancelled: threading.Event,
    ) -> None:
        self.window = window
        """All the time that the snapshot is to cover."""
        self.range = window
        """The part of the window to get now."""
        self.snapshot = destination.snapshot
        self.seen = destination.seen
        self.memory = state.memory
        """For the source to keep things in, from one fetch into this snapshot to the next."""
        self.on_progress: Callable[[float], None] = lambda done: None
        self._source, self._destination, self._state, self._cancelled = source, destination, state, cancelled
        self._waiting: list[Row] = []
        self._repeats: Counter[int] = Counter()
        self._done = 0.0

    @cached_property
    def reading(self) -> Reading:
        """What the importers' readers need."""
        source, options = self._source, self._destination.options
        service, fields = source.settings.service or options.service, {**options.fields, **source.fields}
        return _PageReading(self, source.name, replace(options, service=service, fields=fields))

    @property
    def writer(self) -> Writer:
        """The snapshot's writer, for edits. What is stored through it directly is not checked for repeats."""
        return self.reading.writer

    def store(self, rows: Iterable[Row]) -> None:
        """Stores the rows that no earlier fetch has stored. Equal rows in one fetch are separate records."""
        for row in rows:
            key = hash(repr(row))
            self._repeats[key] += 1
            if isinstance(row, SpanRow) or self.seen.add((key, self._repeats[key])):
                self._add(row)

    def store_documents(self, shape: Shape, documents: Iterable[Any]) -> None:
        """Stores the rows of JSON documents, as `import` reads them. `shape` is a module of `formats.documents`.

        Spans are stored once by their ids. Other records that `seen` has must be left out of the documents.
        If `documents` raises, what came before is stored first.
        """
        failures: list[Exception] = []

        def rows() -> Iterator[Row]:
            try:
                for document in documents:
                    self._state.has_answered_with_records = True
                    try:
                        yield from shape.read(document, self.reading)
                    except MALFORMED:
                        self.reading.reject()
                    self.wait(0)
            except Exception as error:
                failures.append(error)

        # One pass over all the pages joins a stack trace that two of them share.
        for row in log_rows(rows(), self.reading):
            self._add(row)
        if failures:
            raise failures[0]

    def set_alerts(self, alerts: Iterable[dict[str, Any]]) -> None:
        """Takes all the alerts that the source knows, in Alertmanager's JSON, in place of those it gave before."""
        rows: dict[AlertLabels, list[AlertRow]] = defaultdict(list)
        for alert in alerts:
            changes = alertmanager.read(alert, self.reading)
            labels = frozenset(alert["labels"].items())
            rows[labels] += (row for row in changes if (row.ts or 0) < self.window.end)
        if late := sum(not changes for changes in rows.values()):
            self.remark(f"alerts that start after the window's end, left out: {late:,}")
        name = self._source.name
        with self.snapshot.lock:
            reported = [ReportedAlert(name, *alert) for alert in rows.items()]
            self._destination.alerts.replace(name, reported, self.writer)
        self._state.records["alerts"] = sum(map(len, rows.values()))

    def note(self, kind: NoteKind, text: str, table: str | None = None, key: Hashable = None) -> None:
        """Tells the user and the agent what the data lacks. A later note with the same `key` replaces this one."""
        table = table or next(iter(self._source.tables), None)
        self._state.notes[key or text] = NoteRow(self._source.name, table, kind, text)

    def remark(self, text: str) -> None:
        """Tells the user something in the summary. The agent doesn't see it."""
        self._state.remarks[text] = None

    def progress(self, done: float) -> None:
        """Reports the share of `range` that is done, from 0 to 1."""
        self._done = max(self._done, done)
        self.on_progress(self._done)

    def wait(self, seconds: float) -> None:
        """Sleeps, and raises as soon as the pull is cancelled. With 0 it only checks for that."""
        if self._cancelled.wait(seconds) if seconds > 0 else self._cancelled.is_set():
            raise FetchCancelledError

    def flush(self) -> None:
        """Writes the rows that wait for a full batch."""
        rows, self._waiting = self._waiting, []
        try:
            if rows:
                self.writer.write(rows)
        except Exception:
            # `seen` has these records, so no later fetch brings them.
            self.note("cut", f"up to {len(rows):,} records from {self.range} could not be stored")
            raise

    def close(self) -> None:
        """Writes what is left, also after a failure: `seen` already has those records."""
        if "reading" not in vars(self) and not self._waiting:
            return
        with self.writer:
            self.flush()
        if self.reading.has_levels:
            self.memory[_LEVELS] = True
            self._state.notes.pop(_LEVELS, None)
        if self.reading.times.assumed_utc:
            self.remark("some times have no zone, and were read as UTC; if that is wrong, pass --time-zone")
        for text in self.reading.notes:
            self.remark(text)
        if lost := self.reading.not_understood:
            self.note("cut", f"{lost:,} records from {self.range} were not understood, and are left out")

    def _add(self, row: Row) -> None:
        if isinstance(row, SpanRow):
            # A search gives whole traces. A span outside the window is stored when the window reaches it.
            is_inside = row.ts is None or row.ts in self.window
            if not (is_inside and self.seen.add((row.trace_id, row.span_id, row.service, row.ts))):
                return
        if not TABLES[table := TABLE_OF[type(row)]].descriptive:
            self._state.records[table] += 1
        self._waiting.append(row)
        if len(self._waiting) >= BATCH_ROWS:
            self.flush()
            self.on_progress(self._done)


class _PageReading(Reading):
    """A `Reading` with no file behind it. Its warnings become the source's notes."""

    def __init__(self, fetch: Fetch, name: str, options: ImportOptions) -> None:
        super().__init__(Source(Path(os.devnull), name), fetch.snapshot, options, Path(), named=True)
        self.named_source = NamedSource(name)
        # All the fetches of a source are like one file: a top-up of three lines says nothing by itself.
        self.memory = fetch.memory.setdefault("reading", {})
        self.has_levels = fetch.memory.get(_LEVELS)
        self._fetch = fetch

    def warn(self, text: str, table: str | None = None, kind: NoteKind = "suspect") -> None:
        is_about_levels = self.has_levels is False and (table, kind) == ("logs", "suspect")
        self._fetch.note(kind, text, table, key=_LEVELS if is_about_levels else None)
