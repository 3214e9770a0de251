"""Large answers of Jaeger and Prometheus, and large OTLP documents, read one item of their list at a time.

Parsed whole, such a document would take ten times its size in memory.
"""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rca_mcp.importers.formats import json_documents
from rca_mcp.importers.formats.bulk.blocks import is_small
from rca_mcp.importers.formats.json_values import (
    refusing_deep_nesting,
    responses_of,
    too_large,
    values_in_line,
    values_in_text,
)
from rca_mcp.importers.json_text import TooDeepError, parse_json_at
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.responses import is_usual_limit
from rca_mcp.importers.source import MAX_DOCUMENT_BYTES, Source
from rca_mcp.snapshot.rows import Row

READ_AHEAD_CHARS = 2**20

# Up to the bracket of the list, with blanks allowed wherever one stands here.
_OPENING = re.compile(
    (
        r' \{ (?:"data" : \[(?= \{ "traceID")'
        r'|"status" : "success" , (?:"isPartial" : \w+ , )?"data" : \{ "resultType" : "matrix" , "result" : \['
        r'(?= \{ "metric" : \{ "__name__")'  # Series with no name may get one from the document's end.
        r'|"(?P<otlp>resource(?:Spans|Logs|Metrics))" : \[)'
    ).replace(" ", r"\s*")
)
_COMMA = re.compile(r"\s*,(?=\s*\{)")
_BEFORE_OBJECT = re.compile(r"\s*(?=\{)")
_PAST_THE_ITEM_CHARS = _INDENTED_WITHIN_CHARS = 100
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_BLANKS = re.compile(r"\s*")


def matches(reading: Reading) -> bool:
    """Whether the first document goes on past the start of the file. Smaller ones are read one at a time anyway."""
    text = "" if is_small(reading.source) else reading.source.first_bytes.decode("utf-8-sig", "replace")
    if not _OPENING.match(text):
        return False
    try:
        parse_json_at(text, text.index("{"))
    except json.JSONDecodeError as error:
        return text.count("\n", error.pos) <= 1 and not text.startswith("\n{", text.find("\n"))
    except ValueError:
        pass
    return False


def read(reading: Reading) -> Iterator[Row]:
    return json_documents.rows_of(_values(_Text(reading.source), reading), reading)


class _Text:
    """The part of a file that has been read and not yet used."""

    def __init__(self, source: Source) -> None:
        self.text, self.position = "", 0
        self._lines_dropped = 0
        self._pieces = filter(
            None, map(_cleaned, codecs.iterdecode(source.utf8_pieces(), "utf-8", "surrogateescape"))
        )
        self.read_on(READ_AHEAD_CHARS)
        self.is_by_line = "\n" not in self.text.lstrip()[:_INDENTED_WITHIN_CHARS]
        """Whether each document stands on a line of its own."""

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
                if not has_more or (self.is_by_line and text.find("\n", before.end()) >= 0):
                    return None
            chars *= 2

    def skip_blanks(self) -> bool:
        """Moves to the next character that is no blank, and says whether there is one."""
        while self.read_on(1) and (blanks := _BLANKS.match(self.text, self.position)):
            self.position = blanks.end()
            if self.position < len(self.text):
                self.read_on(READ_AHEAD_CHARS)
                return True
        return False

    def take_rest(self) -> tuple[int, str]:
        """The number of the current line; and the rest of that line if `is_by_line`, or else of the file."""
        chars = READ_AHEAD_CHARS
        while self.read_on(chars) and not (self.is_by_line and self.text.find("\n", self.position) >= 0):
            if chars >= MAX_DOCUMENT_BYTES:
                raise too_large()
            chars *= 2
        start, end = self.position, self.text.find("\n", self.position) if self.is_by_line else -1
        self.position = end if end >= 0 else len(self.text)
        return 1 + self._lines_dropped + self.text.count("\n", 0, start), self.text[start : self.position]


def _cleaned(text: str) -> str:
    """As `Source.blocks` has it: with no NULs or byte order marks, and with stray bytes read as Windows-1252."""
    if not text.isascii():
        text = _STRAY_BYTE.sub(lambda stray: bytes([ord(stray[0]) & 0xFF]).decode("cp1252", "replace"), text)
        text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return text.replace("\0", "")


def _values(text: _Text, reading: Reading) -> Iterator[Any]:
    with refusing_deep_nesting():
        while text.skip_blanks():
            if found := _OPENING.match(text.text, text.position):
                yield from _document(text, found, reading)
                continue
            number, rest = text.take_rest()
            if text.is_by_line:
                yield from values_in_line(number, rest, reading)
            else:
                yield from values_in_text("\n" * (number - 1) + rest, reading)


def _document(text: _Text, start: re.Match[str], reading: Reading) -> Iterator[Any]:
    """Each item but the list's last, and then the document with only that one, for what it says of itself."""
    opening, text.position, items = "".join(start[0].split()), start.end(), 0
    while (item := text.value_after()) and (comma := _COMMA.match(text.text, item[1])):
        text.position, items = comma.end(), items + 1
        yield {start["otlp"]: [item[0]]} if start["otlp"] else item[0]
    known = len(responses_of(reading))
    if last := text.value_after(opening):
        text.position = last[1]
        yield last[0]
    else:
        number, rest = text.take_rest()
        yield from values_in_text("\n" * (number - 1) + opening + rest, reading)
    _count_earlier_items(items, known, reading)


def _count_earlier_items(items: int, known: int, reading: Reading) -> None:
    """Adds them to the document's response, which comes after the `known` ones."""
    responses = responses_of(reading)
    for index, response in enumerate(responses[known:], known):
        if response.records is not None:
            records = response.records + items
            at_limit = response.table == "spans" and is_usual_limit(records)
            responses[index] = replace(response, records=records, at_limit=at_limit)
            return
