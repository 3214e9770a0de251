"""logfmt, which is rewritten as JSON and then read as that."""

import json
import re
from collections.abc import Sequence

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.dialects.level_words import ANY_LEVEL_WORD
from rca_mcp.importers.formats.bulk.json_layout import Layout
from rca_mcp.importers.formats.bulk.json_records import record_steps
from rca_mcp.importers.formats.lines import logfmt
from rca_mcp.importers.reading import Reading

_KEY = r"[A-Za-z_][\w./-]*"
_PAIR = rf'{_KEY}=(?:"(?:[^"\\\t{sql.ODD_CHARACTERS}]|\\["\\nt])*"|[^"\\= \t{sql.ODD_CHARACTERS}]*)'
_LINE = rf"[a-z][a-z_.]*={_PAIR.partition('=')[2]}(?: {_PAIR})+"
_START = re.compile(r"[a-z][a-z_.]*=\S.* [\w./-]+=")
# Heroku's router has rules of its own, and an access log's line may have fields before it.
_OTHER_RULES = r'(?:^| )(?:at=|service=\d+ms)|\] +"'
_MAY_START_WITH_A_LEVEL = rf"^(?:[ \t<]|\[ *[^\x00-\x7f]|(?:\[ *)?{ANY_LEVEL_WORD}(?:[^A-Za-z]|$))"
"""The general reader takes that from the message of a line that has no time of its own."""
_QUOTED, _BACKSLASH, _QUOTE = "chr(1)", "chr(2)", "chr(3)"
"""Marks that stand for a moment before a quoted value, and for the two escapes that would confuse the splitting."""


def fits(text: str) -> bool:
    return _START.match(text) is not None


def steps(sample: Sequence[str], reading: Reading, is_timed: bool) -> sql.Steps | None:
    if not (layout := Layout.of((json.dumps(logfmt.record_of(text)) for text in sample), reading)):
        return None
    has_own_rules = sql.all_of(
        """contains(text, 'at=') OR contains(text, 'ms') OR contains(text, ']')""",
        sql.matches("text", _OTHER_RULES),
    )
    hidden = rf"""replace(replace(text, '\\', {_BACKSLASH}), '\"', {_QUOTE})"""
    # Between quotes, every second piece is a value. The others hold keys and bare values.
    pieces = f"""list_transform(string_split({hidden}, '"'), lambda piece, number: CASE
        WHEN number % 2 = 0 THEN {_QUOTED} || piece ELSE replace(replace(piece, ' ', '","'), '=', '":"') END)"""
    as_texts = f"""concat('{{"', list_reduce({pieces}, lambda left_part, piece: left_part || piece), '"}}')"""
    with_numbers = rf"""regexp_replace({as_texts}, '":"({logfmt.NUMBER.pattern})"', '":\1', 'g')"""
    restored = (
        rf"""replace(replace(replace({with_numbers}, {_QUOTED}, ''), {_BACKSLASH}, '\\'), {_QUOTE}, '\"')"""
    )
    conditions = [
        "fits_layout AND level IS NOT NULL AND is_hint_sure",
        sql.is_all("message", sql.TO_THE_END),
        f"written IS NOT NULL OR NOT {sql.matches('message', _MAY_START_WITH_A_LEVEL)}",
    ]
    return [
        {"json": f"CASE WHEN {sql.is_all('text', _LINE)} AND NOT {has_own_rules} THEN {restored} END"},
        *record_steps(layout, reading),
        *sql.trace_id_steps("text", "stated_id IS NULL"),
        {"trace_id": "coalesce(stated_id, hinted_id)", "is_regular": sql.all_of(*conditions)},
    ]
