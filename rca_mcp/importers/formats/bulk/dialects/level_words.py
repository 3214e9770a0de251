"""Patterns for a level that stands before a message."""

import re

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.levels import LEVEL_OF_WORD

_USUAL = ("info", "debug", "warn", "warning", "error", "trace", "fatal", "critical", "notice")
_ANY_CASE = f"(?i:{'|'.join(_USUAL)})"

LEVEL = rf"(?:(?:{'|'.join(_USUAL).upper()})[ \t:|]|\[ *{_ANY_CASE} *\])[ \t:|]*(?:- +)?"
"""A usual level, and all that the general reader takes away with it."""
ANY_LEVEL_WORD = rf"(?i:{'|'.join(word for word in LEVEL_OF_WORD if word.isascii())}|\d)\d*"
ALL_LEVELS = {word: level for word, level in LEVEL_OF_WORD.items() if re.fullmatch("[a-z]+", word)}


def level_named_in(text: str) -> str:
    """SQL for the level in an expression that has a match of `LEVEL`."""
    word = sql.extract(text, "[A-Za-z]{4,}")
    return sql.looked_up(f"lower({word})", {word: LEVEL_OF_WORD[word] for word in _USUAL})
