"""Parsing JSON as people edit it, within a limit on nesting."""

import gc
import json
import re
from typing import Any

MAX_NESTING = 100

_DECODER = json.JSONDecoder(strict=False)
_STRING_OR_EXTRA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[}\]])|//[^\n]*|/\*[^\n]*?\*/')
_TRAILING_COMMA = re.compile(r",\s*[}\]]")


class TooDeepError(ValueError):
    """JSON nested past `MAX_NESTING`."""


def parse_json(text: str) -> Any:
    """The one value that `text` is, or a `ValueError`."""
    try:
        value, end = parse_json_at(text, len(text) - len(text.lstrip()))
    except json.JSONDecodeError:
        if not _TRAILING_COMMA.search(text) or (tidy := tidied(text)) == text:
            raise
        text = tidy.strip()
        value, end = parse_json_at(text, 0)
    if text[end:].strip(", \t\n"):
        raise ValueError("more follows the value")
    return value


def parse_json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError as error:
        raise TooDeepError from error
    if (
        end - start > 2 * MAX_NESTING
        and text.count("{", start, end) + text.count("[", start, end) > MAX_NESTING
    ):
        check_nesting(value)
    return value, end


def tidied(text: str) -> str:
    """`text` without comments and trailing commas. Lines keep their numbers."""
    return _STRING_OR_EXTRA.sub(lambda found: found[1] or "", text)


def check_nesting(value: Any) -> None:
    """Raises `TooDeepError` for parsed JSON that is past the limit."""
    level = [value]
    for _ in range(MAX_NESTING):
        # This lists the members of all the lists and objects in C, which is quicker than a loop.
        if not (level := gc.get_referents(*level)):
            return
    if any(type(item) in (dict, list) for item in level):
        raise TooDeepError


def unquoted(text: str) -> str:
    """What stood between two quotes, with its escapes resolved if they are JSON's."""
    try:
        return str(_DECODER.decode(f'"{text}"')) if "\\" in text else text
    except ValueError:
        return text
