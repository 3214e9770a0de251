"""The state of one file's import: what its reader needs, and a count of what could not be read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, TypeVar

from rca_mcp.importers.fields import Fields, fold, names
from rca_mcp.importers.file_names import NamedSource, source_named_by, stem_of
from rca_mcp.importers.json_text import MAX_NESTING, TooDeepError, parse_json
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.records import ALERT_TIME, CHANGE_TIME, OWN_SERVICE, ROLES, SECONDS, RecordReader
from rca_mcp.importers.series_batches import SeriesBatches
from rca_mcp.importers.source import Source
from rca_mcp.importers.times import TimeReader, date_order_in
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import NoteKind, NoteRow

T = TypeVar("T")

MAX_LINE_CHARS = 16 * 2**20
SAMPLE_RECORDS = 200
LINES_NAMED = 5
VOTERS = 30
MALFORMED = (AttributeError, KeyError, IndexError, TypeError, ValueError, OverflowError)
"""What reading a record raises when a field is missing or has another type than its format says."""

_A_LEAP_YEAR = 2000
_DATA_TIMES = names("date created_at occurred_at start_time started_at start start_utc")
"""Inside a wrapper, these are likelier to be about an order or a job than about the line."""


def voters(sample: Sequence[T]) -> Sequence[T]:
    """Enough of a sample to tell what most of it is. In a folder of small files, the samples are most of the data."""
    return sample[:: len(sample) // VOTERS | 1]


class UnreadableError(ValueError):
    """A record lacks a time or a number that it can't do without."""

    def __init__(self, wanted: str, written: object) -> None:
        super().__init__(f"{str(written or '')[:60]!r} is not a {wanted}")


class Reading:
    """The state of reading one file."""

    def __init__(
        self, source: Source, snapshot: Snapshot, options: ImportOptions, scratch: Path, *, named: bool
    ) -> None:
        """`named` says that the user asked for this very file, and not for its folder."""
        self.source, self.options, self.scratch, self.named = source, options, scratch, named
        self.writer = snapshot.writer(options)
        self.times = TimeReader(
            options.zone,
            options.year,
            lambda: options.date_order or date_order_in(source.lines()),
            written=datetime.fromtimestamp(source.path.stat().st_mtime, UTC),
        )
        self.records = RecordReader.with_fields(self.times, options.fields)
        self.inner = RecordReader(
            TimeReader(UTC, _A_LEAP_YEAR, lambda: "mdy"), {**self.records.roles, "time": ()}
        )
        """For testing whether something is a time. It records no assumption, and refuses no date."""
        self.formats: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        self.not_understood = 0
        self.first_not_understood: list[int] = []
        self.has_levels: bool | None = None
        """Whether any log line had a level. None until a log line is read."""
        self.held_notes: list[NoteRow] | None = None
        """If it is a list, `warn` adds its rows here, and the caller stores them."""
        self.series: SeriesBatches | None = None
        """Where a reader may put whole series, in place of giving a row for each sample."""
        self.gaps = 0
        """Samples with no value."""
        self.memory: dict[object, Any] = {}
        """For a format to carry something from one record to the next."""
        self._wrapped: dict[tuple[bool, bool], Reading] = {}

    @property
    def stem(self) -> str:
        """What the file's name says it holds: `cart` for `cart.log.1.gz`."""
        return stem_of(PurePath(self.source.name))

    @cached_property
    def named_source(self) -> NamedSource:
        """Whose log the file is, by its name and folders."""
        return source_named_by(PurePath(self.source.name), in_folder=not self.named)

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first lines that are JSON objects, for telling the format. They must not be changed."""
        return list(filter(None, map(self._first_lines.get, self.source.head[:SAMPLE_RECORDS])))

    @cached_property
    def _first_lines(self) -> dict[str, dict[str, Any] | None]:
        lines = self.source.head[:SAMPLE_RECORDS]
        return {line: self.json_object(line) for line in lines if len(line) <= MAX_LINE_CHARS}

    def shared_json_object(self, line: str) -> dict[str, Any] | None:
        """As `json_object`, but it must not be changed. A small file's lines were all parsed to tell its format."""
        return self._first_lines.get(line) or self.json_object(line)

    def on_trial(self) -> "Reading":
        """A copy for trying lines out. It counts nothing, assumes nothing and refuses no date."""
        trial = copy(self)
        trial.first_not_understood, trial._wrapped = [], {}
        trial.times = self.inner.times
        trial.records = replace(self.records, times=trial.times)
        return trial

    def inside_wrapper(self, has_time: bool, has_service: bool) -> "Reading":
        """A copy for reading the text inside a wrapper, such as Docker's or syslog's.

        If the wrapper has a time, an inner time with no zone or year needs no option and no note. If it has
        a service, a `pod` or `container` that the inner line mentions doesn't replace it.
        """
        if (has_time, has_service) not in self._wrapped:
            inside = self._wrapped[has_time, has_service] = self.on_trial() if has_time else copy(self)
            inside._wrapped, roles = {}, dict(self.records.roles)
            if has_time:
                roles["time"] = tuple(name for name in roles["time"] if name not in _DATA_TIMES)
            if has_service:
                roles["service"] = tuple(
                    name for name in roles["service"] if name in OWN_SERVICE or name not in ROLES["service"]
                )
            inside.records = RecordReader(inside.times, roles, () if has_service else self.records.pod_names)
        return self._wrapped[has_time, has_service]

    def found(self, format_name: str) -> None:
        """Names the format, or one of them, for the summary."""
        self.formats[format_name] = None

    def note(self, text: str) -> None:
        """Tells the user something about this file, once."""
        self.notes[text] = None

    def warn(self, text: str, table: str | None = None, kind: NoteKind = "suspect") -> None:
        """As `note`, and stores it in the snapshot's `notes`, where an agent learns what the data lacks."""
        if text not in self.notes:
            self.note(text)
            # A folder's name may give the answer away.
            row = NoteRow(Path(self.source.name).name, table, kind, text)
            if self.held_notes is None:
                self.writer.write([row])
            else:
                self.held_notes.append(row)

    def reject(self, line: int | None = None) -> None:
        """Counts a line, or a record of a document, that is not understood."""
        self.not_understood += 1
        if line is not None and len(self.first_not_understood) < LINES_NAMED:
            self.first_not_understood.append(line)

    def reject_for(self, error: Exception, line: int | None = None) -> None:
        """As `reject`. The first `UnreadableError` of a file also becomes a note."""
        if isinstance(error, UnreadableError) and self.memory.setdefault(UnreadableError, error) is error:
            self.note(str(error))
        self.reject(line)

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines with their numbers, but for those past the limit."""
        return self.within_limit(enumerate(self.source.lines(), 1))

    def within_limit(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if len(line) <= MAX_LINE_CHARS:
                yield number, line
            else:
                self.note(f"lines past the limit of {MAX_LINE_CHARS >> 20} MB were left out")
                self.reject(number)

    def each(self, items: Iterable[Any] | None, make: Callable[[Any], T | None]) -> Iterator[T]:
        """What `make` gives for each item. A malformed one is counted, and the others go on."""
        for item in items or ():
            try:
                made = make(item)
            except MALFORMED as error:
                self.reject_for(error)
            else:
                if made is not None:
                    yield made

    def json_object(self, line: str) -> dict[str, Any] | None:
        """The JSON object that `line` is, if it is one."""
        if not line.lstrip().startswith("{"):
            return None
        try:
            found: dict[str, Any] = parse_json(line)
        except TooDeepError:
            self.note(f"JSON nested past the limit of {MAX_NESTING} levels was left out")
        except ValueError:
            return None
        else:
            return found
        return None

    def learn_time_field(self, sample: Iterable[dict[str, Any]]) -> None:
        """Where no field has a usual name for the time, takes the first one that holds times."""
        usual, records = self.records.roles["time"], list(sample)
        any_time = usual + ALERT_TIME + CHANGE_TIME + SECONDS
        if not records or any(Fields(record).has(any_time) for record in records):
            return
        for key, value in Fields(records[0]).rest.items():
            if (":" in str(value) or "time" in key.lower()) and self.inner.times.read(value) is not None:
                self.records = replace(
                    self.records, roles={**self.records.roles, "time": (fold(key), *usual)}
                )
                return
