"""SQL that reads a JSON object as `structured.log_of_record` does."""

import json
import re
from collections.abc import Iterable, Iterator

from rca_mcp.importers import records
from rca_mcp.importers.fields import IGNORED_IN_NAMES, Names, fold
from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.json_layout import KeyPath, Layout, names_of
from rca_mcp.importers.formats.lines.structured import NESTED_LEVEL_FIELDS, SHIPPER_FIELDS
from rca_mcp.importers.reading import MAX_LINE_CHARS, Reading
from rca_mcp.importers.trace_ids import ID_SHAPE
from rca_mcp.snapshot.patterns import sql_literal

_COLUMNS = {
    "time": "time",
    "service": "service",
    "level": "level_word",
    "message": "message",
    "trace_id": "stated_id",
}
_FRACTION = r"-?\d+[.eE][-+\deE]+"
"""Python and DuckDB spell some of these differently."""
_UNFLATTENED = r'(?:[^\\]|\\\\)":\{|\[\[|[\[,]\{|[:,\[]-?(?i:nan|inf|infinity)[,\]}]'


def record_steps(layout: Layout, reading: Reading) -> sql.Steps:
    """Reads the column `json`, which is valid JSON or null.

    It gives `written`, `lacks_zone`, `service`, `level`, `message`, `stated_id`, `attributes` and `fits_layout`.
    """
    nested = [*layout.objects, *((*path, key) for path, keys in layout.objects.items() for key in keys)]
    slots = {path: f"nested[{number}]" for number, path in enumerate(dict.fromkeys(nested), 1)}
    removed = dict.fromkeys(path[0] for path in (*layout.roles.values(), *layout.objects))
    texts = {role: f"nullif(texts[{number}], '')" for number, role in enumerate(layout.roles, 1)}
    if layout.is_serilog:
        unstated = f"CASE WHEN {texts['time']} IS NOT NULL THEN 'info' END"
        texts["level"] = f"coalesce({texts.get('level', 'NULL')}, {unstated})"
    if "trace_id" in texts:
        texts["trace_id"] = sql.trace_id_of(texts["trace_id"])
    word = f"CASE WHEN level_word IS NOT NULL THEN lower(level_word) ELSE {sql.level_word_in('message')} END"
    return [
        {
            "texts": f"json_extract_string(json, {_json_paths(layout.roles.values())})",
            "nested": f"json_extract(json, {_json_paths(slots)})::VARCHAR[]" if slots else "NULL",
            "rest": f"json_merge_patch(json, {sql_literal(json.dumps(removed))})::VARCHAR",
            "keys": "json_keys(json)",
        },
        {column: texts.get(role, "NULL::VARCHAR") for role, column in _COLUMNS.items()},
        {
            "written": sql.time_of("time", reading),
            "lacks_zone": sql.lacks_zone("time"),
            "level": sql.looked_up(word, layout.levels),
            "attributes": _attributes(layout, slots),
        },
        {"fits_layout": sql.all_of(*_conditions(layout, slots, reading))},
    ]


def _conditions(layout: Layout, slots: dict[KeyPath, str], reading: Reading) -> Iterator[str]:
    """What must hold for SQL to read a line as the general reader would."""
    yield "message IS NOT NULL AND NOT ends_with(message, chr(10)) AND NOT ends_with(message, chr(13))"
    yield f"strlen(message) + strlen(attributes) <= {MAX_LINE_CHARS}"
    yield "(written IS NOT NULL OR time IS NULL) AND (level IS NOT NULL OR level_word IS NULL)"
    yield from (f"NOT coalesce({text} ^@ '{{', false)" for text in ("message", "service", "stated_id"))
    yield from (f"NOT coalesce({sql.is_all(text, _FRACTION)}, false)" for text in ("message", "service"))
    yield f"CASE WHEN stated_id IS NULL THEN true ELSE {sql.is_all('stated_id', ID_SHAPE)} END"
    # Of a key that stands twice, Python keeps the last value and DuckDB the first.
    known = ", ".join(f"hash({sql.text_list(keys)})" for keys in layout.key_orders) or "NULL"
    yield f"CASE WHEN hash(keys) IN ({known}) THEN true ELSE list_unique(keys) = len(keys) END"
    likelier = list(NESTED_LEVEL_FIELDS)
    for role, column in _COLUMNS.items():
        wanted = names_of(role, reading, layout.is_bunyan)
        if role in layout.roles:
            likelier += wanted[: wanted.index(fold(".".join(layout.roles[role]))) + 1]
        fallbacks = {
            "service": reading.records.pod_names + records.BUNYAN[0],
            "level": records.HTTP_STATUS + records.OTHER_LEVELS + SHIPPER_FIELDS,
            "time": records.SECONDS,
        }
        any_key = sql_literal(_key_pattern(wanted + fallbacks.get(role, ())))
        unstated = f"{column} IS NULL"
        if role == "level" and layout.is_serilog:
            unstated += " OR level = 'info'"
        yield f"CASE WHEN {unstated} THEN NOT regexp_matches(attributes, {any_key}) ELSE true END"
    yield f"NOT regexp_matches(attributes, {sql_literal(f'{_UNFLATTENED}|{_key_pattern(tuple(likelier))}')})"
    if layout.is_bunyan:
        yield from (f"contains(rest, '\"{key}\":')" for (key,) in records.BUNYAN)
    for path, keys in layout.objects.items():
        # An object is as long as its known members only if it has no others.
        members = " + ".join(f"coalesce(strlen({slots[(*path, key)]}) + {len(key) + 4}, 0)" for key in keys)
        yield f"coalesce({slots[path]} ^@ '{{' AND strlen({slots[path]}) = greatest(1 + {members}, 2), true)"


def _attributes(layout: Layout, slots: dict[KeyPath, str]) -> str:
    members = [
        f"{sql_literal(json.dumps('.'.join(path)) + ':')} || {slot}"
        for path, slot in slots.items()
        if path not in layout.objects and path not in layout.roles.values()
    ]
    if not members:
        return "rest"
    return f"'{{' || concat_ws(',', nullif(rest[2:-2], ''), {', '.join(members)}) || '}}'"


def _key_pattern(wanted: Names) -> str:
    """Matches a JSON key that folds to one of `wanted`."""
    gap = f"[{IGNORED_IN_NAMES}]*"
    spellings = "|".join(gap.join(map(re.escape, name)) for name in wanted)
    return f'(?i:"{gap}(?:{spellings}){gap}":)'


def _json_paths(paths: Iterable[KeyPath]) -> str:
    return "[" + ", ".join(sql_literal("$" + "".join(f'."{key}"' for key in path)) for path in paths) + "]"
