"""Parses the JSON values in a file. From one that is cut off or broken, it gives the records that are whole."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic_core import from_json

from rca_mcp.errors import InputError
from rca_mcp.importers.json_text import (
    MAX_NESTING,
    TooDeepError,
    check_nesting,
    parse_json,
    parse_json_at,
    tidied,
)
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.responses import ApiResponse
from rca_mcp.importers.source import MAX_DOCUMENT_BYTES

MAX_TITLE_LINES = 5

_START = re.compile(r'\s*(?:\[\s*)*(?:\{\s*(?:"|\}|$)|(?<=\[)\s*\]*\s*$)')
_REMARK = re.compile(r"\s*(?:$|```|//|#)")
"""A line that is blank, a comment or a Markdown fence."""
_NEXT_VALUE = re.compile(r"[^\s,\x1e]")
_OBJECT_ON_ITS_LINE = re.compile(r"^[ \t]*[\[,]?[ \t]*(?=\{)", re.MULTILINE)
_END_OF_ITEM = re.compile(r"[}\]](?=\s*(?:,\s*(?:[{\[]|$)|$))")


def starts_as_json(reading: Reading) -> bool:
    """Whether the file opens with JSON, perhaps under a title or the command that made it."""
    return _first_line(reading) is not None


def values_in(reading: Reading) -> Iterator[Any]:
    """Every value at the top of the file."""
    first = _first_line(reading) or 0
    for number, line in enumerate(reading.source.head[:first], 1):
        if not _REMARK.match(line):
            reading.reject(number)
    lines = [line for line in reading.source.head[first:] if not _REMARK.match(line)][:3]
    whole = [line for line in lines if line[0] in "{[" and line.rstrip()[-1] in "}]"]
    with refusing_deep_nesting():
        # Values on a line each are read as a stream, so that the file may have any size.
        if len(whole) >= min(2, len(lines)) and not _START.fullmatch(lines[0]):
            yield from _values_by_line(first, reading)
        else:
            yield from values_in_text(_text(first, reading), reading)


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    """Turns a `TooDeepError` into the error that the user gets."""
    try:
        yield
    except TooDeepError as error:
        raise InputError(f"has JSON nested past the limit of {MAX_NESTING} levels") from error


def too_large() -> InputError:
    """The error for JSON that would have to be parsed whole, and is past the limit for that."""
    return InputError(f"is JSON past the limit of {MAX_DOCUMENT_BYTES >> 20} MB; export it in parts")


def responses_of(reading: Reading) -> list[ApiResponse]:
    """The API responses met in the file so far, for readers to add to. A break in the JSON counts as one."""
    responses: list[ApiResponse] = reading.memory.setdefault(ApiResponse, [])
    return responses


def _first_line(reading: Reading) -> int | None:
    """The index of the line where the JSON begins, if it begins near the top."""
    filled = [(index, line) for index, line in enumerate(reading.source.head[:100]) if line.strip()]
    for index, line in filled[: MAX_TITLE_LINES + 1]:
        if _START.match(line[:1000]):
            return index
        if reading.inner.times.read_at(line, line.startswith("[")):
            break
    return None


def _values_by_line(first: int, reading: Reading) -> Iterator[Any]:
    for number, line in enumerate(reading.source.lines(), 1):
        if number > first:
            yield from values_in_line(number, line, reading, is_first=number == first + 1)


def values_in_line(number: int, line: str, reading: Reading, is_first: bool = False) -> Iterator[Any]:
    """The value on one line of a file that has one on each. A broken line is counted."""
    if _REMARK.match(line):
        return
    try:
        yield parse_json(line)
    except ValueError:
        # The first line may be the whole file. After it, one broken line costs little.
        if is_first:
            yield from values_in_text("\n" * (number - 1) + line, reading)
        else:
            reading.reject(number)


def _text(first: int, reading: Reading) -> str:
    """The file, with empty lines in place of the first few."""
    content = bytearray()
    for block in reading.source.blocks():
        content += block
        if len(content) > MAX_DOCUMENT_BYTES:
            raise too_large()
    return "\n" * first + content.decode().split("\n", first)[-1].rstrip().removesuffix("\n```")


def values_in_text(text: str, reading: Reading) -> Iterator[Any]:
    """The values in `text`, whose lines are numbered as the file's. It may raise `TooDeepError`."""
    position, is_tidy = 0, False
    while start := _NEXT_VALUE.search(text, position):
        try:
            value, position = parse_json_at(text, start.start())
        except TooDeepError:
            raise
        except ValueError as error:
            if is_tidy:
                yield from _recovered(text, start.start(), error, reading)
                return
            text, is_tidy = text[:position] + tidied(text[position:]), True
        else:
            yield value


def _recovered(text: str, start: int, error: ValueError, reading: Reading) -> Iterator[Any]:
    """What can be read of the value at `start`, which failed to parse, and of those after it."""
    if not isinstance(error, json.JSONDecodeError):
        error = json.JSONDecodeError("a number is too long", text, start)
    reading.reject(error.lineno)
    if error.msg.startswith("Unterminated") or error.lineno > text.rstrip().count("\n"):
        responses_of(reading).append(
            ApiResponse("JSON", losses=(f"the JSON breaks off at line {error.lineno}",))
        )
        return _before_the_cut(text[start : error.pos])
    reading.warn(
        f"line {error.lineno} is not valid JSON ({error.msg}); the whole records around it were read",
        kind="missing",
    )
    return _whole_objects(text, start + 1)


def _before_the_cut(text: str) -> Iterator[Any]:
    end = max((found.end() for found in _END_OF_ITEM.finditer(text)), default=0)
    with suppress(ValueError):
        value = from_json(text[:end], allow_partial=True)
        check_nesting(value)
        yield value


def _whole_objects(text: str, position: int) -> Iterator[Any]:
    while found := _OBJECT_ON_ITS_LINE.search(text, position):
        position = found.end() + 1
        with suppress(ValueError):
            value, position = parse_json_at(text, found.end())
            yield value
