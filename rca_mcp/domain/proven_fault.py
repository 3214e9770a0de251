"""A fault of the lab as its answer key holds it, with the counts by which a cohort is judged."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from rca_mcp.domain.actions import NONE
from rca_mcp.files.documents import Document

_SEPARATOR = "|"


class RequestGroup(NamedTuple):
    """The requests that have the same value in every field."""

    values: Mapping[str, str]
    requests: int
    harmed: int


class RequestCounts(Document):
    """The requests on the harmed routes after the onset, grouped by their values. Build it with `of`.

    `instance`, `zone` and `version` are those of the faulty service.
    """

    fields: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    """Each is the fields' values, the number of requests and the number harmed, as in `JPY|pro|12|9`.

    A key holds thousands of rows, so each is one line of a transcript.
    """

    @classmethod
    def of(cls, fields: Sequence[str], requests: Iterable[tuple[Mapping[str, str], bool]]) -> Self:
        """Counts requests, each given as its values and whether it was harmed. A missing value is empty."""
        seen: Counter[str] = Counter()
        harmed: Counter[str] = Counter()
        for values, is_harmed in requests:
            start = "".join(values.get(name, "") + _SEPARATOR for name in fields)
            seen[start] += 1
            harmed[start] += is_harmed
        rows = (f"{start}{seen[start]}{_SEPARATOR}{harmed[start]}" for start in sorted(seen))
        return cls(fields=tuple(fields), rows=tuple(rows))

    def groups(self) -> Iterator[RequestGroup]:
        """The rows, parsed."""
        for row in self.rows:
            *values, requests, harmed = row.split(_SEPARATOR)
            yield RequestGroup(dict(zip(self.fields, values, strict=True)), int(requests), int(harmed))

    @model_validator(mode="after")
    def _rows_fit_the_fields(self) -> Self:
        for row in self.rows:
            cells = row.split(_SEPARATOR)
            fits = len(cells) == len(self.fields) + 2 and all(map(str.isdecimal, cells[-2:]))
            if not fits or int(cells[-1]) > int(cells[-2]):
                raise ValueError(
                    f"the row {row[:80]!r} must hold a value for each field, the number of requests, "
                    "and how many of those were harmed"
                )
        return self


class FaultyLines(Document):
    """Consecutive lines of one file that hold a fault, or a part of it."""

    path: str
    first_line: int = Field(ge=1)
    text: str


class Witness(Document):
    """One harmed request."""

    trace_id: str
    time: datetime
    method: str
    path: str
    got: str
    expected: str
    """What the same request got in the healthy run."""


class ProvenFault(Document):
    """One fault, shown by running the system with and without it. A false alarm has only the service "none"."""

    mechanism: str = ""
    services: tuple[str, ...] = Field(min_length=1)
    """Naming any of them is right."""
    commits: tuple[str, ...] = ()
    """All must be named: none, one, or the two of a pair."""
    also_right_commits: tuple[str, ...] = ()
    """These may be named or left out."""
    locations: tuple[tuple[str, ...], ...] = ()
    """A group for each culprit, of `path:function`, `path:Class.method`, `path:CONSTANT` or `path:dotted.setting`.

    One location of any group is enough, and none may be named that is in no group. Empty if none is asked for.
    """
    cohort: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The values that each field may have. Empty if all requests are hit."""
    requests: RequestCounts = RequestCounts()
    """If none of them was harmed, no cohort is asked for."""
    harm: Literal["failed", "slow", "wrong"] | None = None
    onset: datetime | None = None
    faulty_lines: tuple[FaultyLines, ...] = ()
    slip: tuple[str, ...] = ()
    """The kinds of slip that the culprits hold."""
    witness: Witness | None = None

    @property
    def is_false_alarm(self) -> bool:
        """Whether nothing was wrong."""
        return self.services == (NONE,)

    def describe_locations(self) -> str:
        """The right locations, as words for a reader."""
        return " or ".join(place for group in self.locations for place in group) or NONE
