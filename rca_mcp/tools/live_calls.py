"""What a tool call needs on a snapshot that another thread is filling."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from rca_mcp.analysis.cache import TELEMETRY_TABLES, AnalysisCache
from rca_mcp.domain.freshness import Freshness
from rca_mcp.errors import ToolError
from rca_mcp.text import clip
from rca_mcp.tools.page import Cursor

MAX_NOTE_CHARS = 295
"""What an episode leaves free below a result's text."""

_SHIFTED = "Late records arrived since the last page, so rows may repeat or be skipped."


class LiveCalls:
    """Holds the data still during each call, and makes each result say how up to date it is."""

    def __init__(self, analysis: AnalysisCache, freshness: Callable[[], Freshness]) -> None:
        self._analysis, self._freshness = analysis, freshness
        self._paged: dict[datetime, object] = {}
        """By the clock in a cursor, the data up to then as its latest page saw it."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Nothing is written while the block runs, and the analysis is up to date."""
        with self._analysis.snapshot.lock:
            self._analysis.advance(self._freshness())
            yield

    def with_note(
        self, arguments: Mapping[str, Any], text: str, data: dict[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """Both forms of a result with the note, which comes first while data is missing. Call it while reading."""
        freshness = self._analysis.freshness
        assert freshness
        shifted = bool(data) and self._has_shifted(arguments.get("cursor"), data.get("next_cursor"))
        note = clip(f"{_SHIFTED} {freshness.note}" if shifted else freshness.note, MAX_NOTE_CHARS)
        text = f"{note}\n{text}" if freshness.is_loading else f"{text}\n{note}"
        return text, data and data | {"notes": [*data["notes"], note]}

    def _has_shifted(self, given: object, following: str | None) -> bool:
        """Whether the data behind a later page differs from that behind the page before it."""
        cursor = following or given
        try:
            clock = Cursor.parse(cursor).clock if isinstance(cursor, str) else None
        except ToolError:  # A tool of another package may have cursors of its own.
            clock = None
        if clock is None:
            return False
        counts = ", ".join(f"(SELECT count(*) FROM {table} WHERE ts < $clock)" for table in TELEMETRY_TABLES)
        now = self._analysis.snapshot.rows(f"SELECT {counts}", clock=clock)
        before, self._paged[clock] = self._paged.get(clock, now), now
        return bool(given) and before != now
