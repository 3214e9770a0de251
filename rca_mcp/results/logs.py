"""The result of `check_logs`."""

from typing import Any

from pydantic import Field

from rca_mcp.results.base import Item, Listing, Time
from rca_mcp.results.cohorts import CohortItem, SpreadItem


class FrameItem(Item):
    """One call in a stack trace."""

    file: str | None
    line: int | None
    function: str | None


class ExceptionItem(Item):
    """The exception in a record."""

    type: str | None
    """None for an error value, as in Go."""
    message: str
    root_type: str | None
    root_message: str
    """Of the root cause, which is the exception itself if it has no cause."""
    language: str | None
    app_frames: list[FrameItem]
    """The first few of the application's own frames, the one nearest to the root cause first."""


class ShownRecord(Item):
    """What is known of a record that a row shows in part."""

    record: str | None = None
    """Pass this as `record` to read it whole."""
    exception: ExceptionItem | None = None
    matches: dict[str, str] = Field(default_factory=dict)
    """The text around each hit of the query that the row would not show otherwise, by field."""
    omitted_attributes: int = 0


class PatternItem(ShownRecord):
    """The lines of one service and level that share a template and an exception, with one as an example."""

    pattern_id: str | None
    service: str | None
    level: str | None
    template: str
    count: int
    """In the window that was asked for."""
    baseline_count: int
    incident_count: int
    """In the window, after the baseline."""
    expected_count: float
    """What `incident_count` would be at the baseline's rate."""
    change: str
    """new, up, down, vanished, steady or "no baseline"."""
    first_seen: Time | None
    last_seen: Time | None
    example: str
    attributes: dict[str, Any] = Field(default_factory=dict)
    """The example's; left out of a steady pattern."""
    traffic_factor: float = 1.0
    """How much the service's routine logging grew, if any pattern doubled. Up means well beyond that."""
    may_be_chance: bool = False
    """It is a new warning or error, but so rare that the baseline could have missed it."""


class ReportedPatternItem(Item):
    """A count that came with the data, from a log pipeline that saw more lines than were kept."""

    service: str | None
    template: str
    count: int
    change: str | None
    first_seen: Time | None


class LineItem(ShownRecord):
    """One log record."""

    ts: Time | None
    service: str | None
    level: str | None
    message: str
    trace_id: str | None
    pattern_id: str | None
    attributes: dict[str, Any]


class BreakItem(Item):
    """A log statement, or the start of a span, after which requests now more often stop."""

    service: str | None
    pattern_id: str | None
    template: str
    usual_next: str
    """The template that most often followed it in the baseline."""
    trace_id: str
    """A trace that stopped."""
    traces: int
    stopped: int
    baseline_traces: int
    baseline_stopped: int
    surprise: float
    """How unlikely the change is by chance, as a log-likelihood ratio in nats."""


class BucketItem(Item):
    """The matching lines from `start` up to `end`. A run of empty buckets is one item."""

    start: Time
    end: Time
    count: int
    counts: dict[str, int]
    """By level, or by the value of the field in `by`."""


class LogGroupItem(Item):
    """The lines that have one value in the field `by`. Errors are lines at error or worse."""

    value: str | None
    """None for the lines that lack the field."""
    lines: int
    """In the window, after the baseline."""
    errors: int
    baseline_lines: int
    baseline_errors: int
    change: str
    """Of the errors, as for a pattern. It is "no baseline" if the value has no lines there."""


class FiguresItem(Item):
    """The numbers that some lines have in a field."""

    lines: int
    median: float
    mean: float
    lowest: float
    highest: float


class MeasureItem(Item):
    """The field `measure` in the lines that have one value of `by`, or in the bucket of time from `start`."""

    value: str | None = None
    start: Time | None = None
    figures: FiguresItem | None
    """For a value, they are of the lines in the window, after the baseline."""
    baseline: FiguresItem | None = None
    change: str | None = None
    """For a value: "higher", "lower", "no clear change" or "no baseline"."""


class RecordPart(Item):
    """A piece of one field of a record. The pieces of a field, joined in order, are its whole value."""

    field: str
    """A column's name, or `@` and an attribute's."""
    text: str


class LogsResult(Listing):
    """Only the rows of the view that was asked for are set."""

    total: int
    total_patterns: int | None = None
    baseline_until: Time | None = None
    patterns: list[PatternItem] = Field(default_factory=list)
    reported_patterns: list[ReportedPatternItem] = Field(default_factory=list)
    lines: list[LineItem] = Field(default_factory=list)
    breaks: list[BreakItem] = Field(default_factory=list)
    exceptions: list[PatternItem] = Field(default_factory=list)
    """One for each service and exception, whatever the message; the pattern and level are the example's."""
    buckets: list[BucketItem] = Field(default_factory=list)
    groups: list[LogGroupItem] = Field(default_factory=list)
    measures: list[MeasureItem] = Field(default_factory=list)
    cohorts: list[CohortItem] = Field(default_factory=list)
    no_cohort: list[SpreadItem] = Field(default_factory=list)
    record_parts: list[RecordPart] = Field(default_factory=list)
