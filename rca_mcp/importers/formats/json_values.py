"""The JSON values in a file, with whatever can be saved from one that is cut off or broken."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from rca_mcp.errors import InputError
from rca_mcp.importers.reading import MAX_NESTING, Reading, TooDeepError, check_nesting, parse_json
from rca_mcp.importers.source import MAX_DOCUMENT_BYTES

MAX_TITLE_LINES = 5

_START = re.compile(r'\s*(?:\[\s*)*(?:\{\s*(?:"|\}|$)|\]\s*$|(?<=\[)$)')
_OBJECT_ON_ITS_LINE = re.compile(r"^[ \t]*[\[,]?[ \t]*(?=\{)", re.MULTILINE)
_BETWEEN_VALUES = re.compile(r"[\s,\x1e]*")
_STRING_OR_EXTRA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])|//[^\n]*|/\*.*?\*/', re.DOTALL)
_END_OF_ITEM = re.compile(r"[}\]](?=\s*(?:,\s*(?:[{\[]|$)|$))")
_decoder = json.JSONDecoder(strict=False)


def starts_as_json(reading: Reading) -> bool:
    """Whether the file opens with JSON, perhaps under a title or the command that made it."""
    return _first_line(reading) is not None


def values_in(reading: Reading) -> Iterator[Any]:
    """Every value at the top of the file."""
    first = _first_line(reading) or 0
    for number, line in enumerate(reading.source.head[:first], 1):
        if line.strip():
            reading.reject(number)
    try:
        # Values on a line each are read as a stream, so that the file may have any size.
        lines = [line for line in reading.source.head[first:] if line.strip()][:3]
        if sum(_is_value(line) for line in lines if line[0] in "{[") >= min(2, len(lines)):
            yield from _values_by_line(first, reading)
        else:
            yield from _values_in_text(_text(first, reading), reading)
    except (TooDeepError, RecursionError) as error:
        raise InputError(f"has JSON nested past the limit of {MAX_NESTING} levels") from error


def _first_line(reading: Reading) -> int | None:
    filled = [(index, line) for index, line in enumerate(reading.source.head[:100]) if line.strip()]
    trial = reading.inner.times
    for index, line in filled[: MAX_TITLE_LINES + 1]:
        if _START.match(line[:1000]):
            return index
        if trial.read_at(line, line.startswith("[")):
            break
    return None


def _is_value(line: str) -> bool:
    try:
        parse_json(line)
    except TooDeepError:
        raise
    except ValueError:
        return False
    return True


def _values_by_line(first: int, reading: Reading) -> Iterator[Any]:
    for number, line in enumerate(reading.source.lines(), 1):
        if number > first and line.strip():
            try:
                yield parse_json(line)
            except ValueError:
                reading.reject(number)


def _text(first: int, reading: Reading) -> str:
    """The file, with empty lines in place of the first few."""
    content = bytearray()
    for block in reading.source.blocks():
        content += block
        if len(content) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"is a JSON document past the limit of {MAX_DOCUMENT_BYTES >> 20} MB; export it in parts"
            )
    return "\n" * first + content.decode().split("\n", first)[-1]


def _values_in_text(text: str, reading: Reading, position: int = 0, tidied: bool = False) -> Iterator[Any]:
    while (position := _after(_BETWEEN_VALUES, text, position)) < len(text):
        try:
            value, position = _decoder.raw_decode(text, position)
        except ValueError as error:
            if tidied:
                yield from _remains(text, position, error, reading)
            else:
                tidy = _STRING_OR_EXTRA.sub(lambda found: found[1] or "", text[position:])
                yield from _values_in_text(text[:position] + tidy, reading, position, tidied=True)
            return
        check_nesting(value)
        yield value


def _remains(text: str, start: int, error: ValueError, reading: Reading) -> Iterator[Any]:
    line, cause = getattr(error, "lineno", 1), getattr(error, "msg", "a number is too long")
    reading.reject(line)
    if cause.startswith("Unterminated") or line >= text.rstrip().count("\n") + 1:
        reading.note(f"the JSON breaks off at line {line}; the records before that were read")
        yield from _before_the_cut(text[start : getattr(error, "pos", None)])
        return
    reading.note(f"line {line} is not valid JSON ({cause}); the whole records around it were read")
    position = start + 1
    while found := _OBJECT_ON_ITS_LINE.search(text, position):
        try:
            value, position = _decoder.raw_decode(text, found.end())
        except ValueError:
            position = found.end() + 1
        else:
            check_nesting(value)
            yield value


def _before_the_cut(text: str) -> Iterator[Any]:
    ends = [found.end() for found in _END_OF_ITEM.finditer(text)]
    whole_items = text[: ends[-1]] if ends else ""
    try:
        value = from_json(whole_items, allow_partial=True)
    except ValueError:
        return
    check_nesting(value)
    yield value


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
