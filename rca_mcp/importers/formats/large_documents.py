"""Large answers of Jaeger and Prometheus, and large OTLP documents, read one item of their list at a time.

Parsed whole, such a document would take ten times its size in memory.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rca_mcp.errors import InputError
from rca_mcp.importers.formats import json_documents
from rca_mcp.importers.formats.json_values import refusing_deep_nesting, responses_of, values_in_text
from rca_mcp.importers.json_text import TooDeepError, parse_json_at
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.responses import is_usual_limit
from rca_mcp.importers.source import MAX_DOCUMENT_BYTES, Source
from rca_mcp.snapshot.rows import Row

MIN_BYTES = 2**20
"""The least size of the first document. Smaller ones in a row are read one at a time anyway."""
READ_AHEAD_CHARS = 2**20

# Up to the bracket of the list, with blanks allowed wherever one stands here.
_OPENING = re.compile(
    (
        r' \{ (?:"data" : \[(?= \{ "traceID")'
        r'|"status" : "success" , (?:"isPartial" : \w+ , )?"data" : \{ "resultType" : "matrix" , "result" : \['
        r'|"(?P<otlp>resource(?:Spans|Logs|Metrics))" : \[)'
    ).replace(" ", r"\s*")
)
_COMMA = re.compile(r"\s*,(?=\s*\{)")
_BEFORE_OBJECT = re.compile(r"\s*(?=\{)")
_PAST_THE_ITEM_CHARS = 1_000


def matches(reading: Reading) -> bool:
    start = reading.source.first_bytes
    text = start.decode("utf-8-sig", "replace") if len(start) >= MIN_BYTES else ""
    if not _OPENING.match(text):
        return False
    try:
        parse_json_at(text, text.index("{"))
    except ValueError:
        return True
    return False


def read(reading: Reading) -> Iterator[Row]:
    return json_documents.rows_of(_values(_Text(reading.source), reading), reading)


class _Text:
    """The part of a file that has been read and not yet used."""

    def __init__(self, source: Source) -> None:
        self.text, self.position = "", 0
        self._lines_dropped = 0
        self._pieces = codecs.iterdecode(source.utf8_pieces(), "utf-8-sig", errors="replace")

    def read_on(self, chars: int) -> bool:
        """Reads until `chars` are unused, and says whether the file had that many."""
        unused = len(self.text) - self.position
        if unused < chars:
            parts = [self.text[self.position :]]
            while unused < 2 * chars and (piece := next(self._pieces, "")):
                parts.append(piece)
                unused += len(piece)
            if len(parts) > 1:
                self._lines_dropped += self.text.count("\n", 0, self.position)
                self.text, self.position = "".join(parts), 0
        return unused >= chars

    def value_after(self, opening: str = "") -> tuple[Any, int] | None:
        """The object that `opening` and the unused text begin, and where it ends in `text`. None if there is none."""
        chars = READ_AHEAD_CHARS
        while True:
            has_more = self.read_on(chars) and chars < MAX_DOCUMENT_BYTES
            # Joining copies the text, so it is done only once for each document.
            text, start = (opening + self.text[self.position :], 0) if opening else (self.text, self.position)
            if not (before := _BEFORE_OBJECT.match(text, start)):
                return None
            try:
                value, end = parse_json_at(text, before.end())
                if len(text) - end > _PAST_THE_ITEM_CHARS or not has_more:
                    return value, len(self.text) - (len(text) - end)
            except TooDeepError:
                raise
            except ValueError:
                if not has_more:
                    return None
            chars *= 2

    def rest_after(self, opening: str) -> str:
        """`opening` and all that is unused, under as many empty lines as keep the file's line numbers."""
        if self.read_on(MAX_DOCUMENT_BYTES):
            raise InputError(f"is JSON past the limit of {MAX_DOCUMENT_BYTES >> 20} MB; export it in parts")
        lines = self._lines_dropped + self.text.count("\n", 0, self.position)
        return "\n" * lines + opening + self.text[self.position :]


def _values(text: _Text, reading: Reading) -> Iterator[Any]:
    """Each item but a list's last, and then the document with only that one, for what it says of itself."""
    with refusing_deep_nesting():
        while True:
            text.read_on(READ_AHEAD_CHARS)
            if not (found := _OPENING.match(text.text, text.position)):
                yield from values_in_text(text.rest_after(""), reading)
                return
            opening, text.position, items = "".join(found[0].split()), found.end(), 0
            while (item := text.value_after()) and (comma := _COMMA.match(text.text, item[1])):
                text.position, items = comma.end(), items + 1
                yield {found["otlp"]: [item[0]]} if found["otlp"] else item[0]
            known = len(responses_of(reading))
            if last := text.value_after(opening):
                text.position = last[1]
                yield last[0]
            else:
                yield from values_in_text(text.rest_after(opening), reading)
            _count_earlier_items(items, known, reading)
            if not last:
                return


def _count_earlier_items(items: int, known: int, reading: Reading) -> None:
    """Adds them to the document's response, which comes after the `known` ones."""
    responses = responses_of(reading)
    for index, response in enumerate(responses[known:], known):
        if response.records is not None:
            records = response.records + items
            at_limit = response.table == "spans" and is_usual_limit(records)
            responses[index] = replace(response, records=records, at_limit=at_limit)
            return
