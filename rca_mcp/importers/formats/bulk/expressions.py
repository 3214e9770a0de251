"""SQL for what the general reader does with one value, such as a time, a level or a trace id."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC

from rca_mcp.importers import trace_ids
from rca_mcp.importers.formats.bulk.loose_patterns import loosened
from rca_mcp.importers.formats.lines import parts
from rca_mcp.importers.levels import LEVEL_IN_TEXT, LEVEL_SEARCH_CHARS
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.times import EPOCH_MAX_SECONDS, EPOCH_MIN_SECONDS, EPOCH_UNITS_PER_SECOND
from rca_mcp.snapshot.patterns import sql_literal

Steps = list[dict[str, str]]
"""Columns by name, in rounds. Each is an SQL expression over those of the rounds before it."""

ODD_CHARACTERS = (
    r"\x00-\x08\x0a-\x1f\x7f-\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
)
"""Controls, and the blanks that only Python takes for blanks. No regular line has one."""
TO_THE_END = rf"(?:[^{ODD_CHARACTERS}]*[^ \t{ODD_CHARACTERS}])?"
"""Matches the rest of a regular line, which doesn't end with a blank."""
ISO_TIME = r"(?:19[1-9]|2[012]\d)\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d{1,9})?"
OFFSET = r"[-+](?:0\d|1[0-4])(?::?[0-5]\d)?"


def query_of(source: str, steps: Steps) -> str:
    """A relation with the columns of the relation `source` and of all `steps`."""
    for step in steps:
        source = f"(SELECT *, {', '.join(f'{sql} AS {name}' for name, sql in step.items())} FROM {source})"
    return source


def matches(text: str, pattern: str) -> str:
    """SQL for whether `pattern` is found anywhere in the expression `text`."""
    return f"regexp_matches({text}, {sql_literal(pattern)})"


def is_all(text: str, pattern: str) -> str:
    """SQL for whether `pattern` matches the whole of the expression `text`."""
    return f"regexp_full_match({text}, {sql_literal(pattern)})"


def extract(text: str, pattern: str, group: int = 0) -> str:
    """SQL for the first match, or "". A group other than 0 costs time for each character of the match."""
    return f"regexp_extract({text}, {sql_literal(pattern)}, {group})"


def all_of(*conditions: str) -> str:
    """SQL that is true or else false, never null. It stops at the first condition that fails."""
    return f"CASE WHEN {' AND '.join(f'({one})' for one in conditions)} THEN true ELSE false END"


def text_list(texts: Sequence[str | None]) -> str:
    """An SQL list."""
    return f"[{', '.join('NULL' if text is None else sql_literal(text) for text in texts)}]::VARCHAR[]"


def looked_up(key: str, table: Mapping[str, str]) -> str:
    """SQL for the value of the expression `key` in a small table, or null."""
    return f"({text_list(list(table.values()))})[list_position({text_list(list(table))}, {key})]"


def time_of(text: str, reading: Reading) -> str:
    """As `reading.times.read`, for ISO 8601 and epochs. Null for anything else, and for a local time."""
    local = f"TRY_CAST(replace({text}, ',', '.') AS TIMESTAMP)"
    in_utc = f"{ISO_TIME}Z?" if reading.times.zone in (None, UTC) else f"{ISO_TIME}Z"
    hhmm = f"rpad(replace({extract(f'{text}[-6:]', f'{OFFSET}$')}, ':', ''), 5, '0')::INT"
    whole = f"TRY_CAST(split_part({text}, '.', 1) AS BIGINT)"
    fraction = f"rpad(split_part({text}, '.', 2), 6, '0')::BIGINT"
    epochs = " ".join(
        f"WHEN {EPOCH_MIN_SECONDS * unit} <= {whole} AND {whole} < {EPOCH_MAX_SECONDS * unit} THEN "
        + (
            f"{whole} // {unit // 10**6}"
            if unit >= 10**6
            else f"{whole} * {10**6 // unit} + {fraction} // {unit}"
        )
        for unit in EPOCH_UNITS_PER_SECOND
    )
    is_epoch = is_all(text, r"\d{9,19}(?:\.\d+)?")
    return f"""CASE
        WHEN {is_all(text, in_utc)} THEN {local}
        WHEN {is_all(text, ISO_TIME + OFFSET)} THEN {local} - to_minutes({hhmm} // 100 * 60 + {hhmm} % 100)
        WHEN {is_epoch} THEN make_timestamp(CASE {epochs} END)
    END"""


def lacks_zone(text: str) -> str:
    """SQL for whether a time that `time_of` can read states no zone."""
    return f"CASE WHEN ends_with({text}, 'Z') THEN false ELSE {is_all(text, ISO_TIME)} END"


def time_inside(collected: str, written: str, has_no_zone: str) -> str:
    """As `parts.inside_of`: a line's time, from its wrapper's and its own."""
    delay, step = f"(epoch_us({collected}) - epoch_us({written}))", parts.ZONE_STEP
    lag = f"(({delay} % {step} + {step}) % {step})"
    is_coarser = f"epoch_us({written}) % {parts.SECOND} = 0 AND {delay} BETWEEN 0 AND {parts.MIN_DELAY - 1}"
    return f"""CASE
        WHEN {has_no_zone} THEN CASE
            WHEN abs({delay}) <= {parts.MAX_ZONE_OFFSET} AND {lag} BETWEEN {parts.MIN_DELAY} AND {parts.MAX_SKEW}
            THEN {collected} - to_microseconds({lag}) ELSE {collected} END
        WHEN {delay} BETWEEN {-parts.MAX_SKEW} AND {parts.MAX_BACKFILL} AND NOT ({is_coarser}) THEN {written}
        ELSE {collected}
    END"""


def level_word_in(text: str) -> str:
    """The word that `levels.level_in` finds, in lower case. Null or "" if there is none."""
    word = ", ".join(extract(f"left({text}, {LEVEL_SEARCH_CHARS})", LEVEL_IN_TEXT, n) for n in range(1, 5))
    return f"CASE WHEN {matches(text, LEVEL_IN_TEXT)} THEN lower(concat({word})) END"


def trace_id_of(text: str) -> str:
    """As `trace_ids.trace_id_of`, with null for a placeholder. Most ids are plain, and pass the first test."""
    header = f"^(?:{trace_ids.ID_IN_HEADER})$"
    groups = ", ".join(extract(text, header, n) for n in range(1, 4))
    return f"""CASE
        WHEN {is_all(text, "0*[1-9a-f][0-9a-f]*")} THEN {text}
        WHEN {matches(text, header)}
            THEN nullif(regexp_replace(lower(replace(concat({groups}), '-', '')), '^0+$', ''), '')
        WHEN NOT {is_all(text, trace_ids.PLACEHOLDER)} THEN {text}
    END"""


def trace_id_steps(text: str, may_have_one: str = "true") -> Steps:
    """As `trace_ids.trace_id_in`, where `may_have_one` holds. Gives `hinted_id`, and `is_hint_sure`."""
    named = extract(extract(text, trace_ids.NAMED_IN_TEXT.pattern), "(?:Root=)?[0-9a-fA-F][-0-9a-fA-F]{15,}$")
    forms = {
        "race": named,
        "Root=": extract(text, trace_ids.X_RAY.pattern),
        "[": extract(text, trace_ids.SPRING.pattern, 1),
    }
    each = {
        f"hint_{number}": f"CASE WHEN {may_have_one} AND contains({text}, '{mark}') THEN {found} END"
        for number, (mark, found) in enumerate(forms.items())
    }
    # To RE2, a letter that is not ASCII is no part of a word.
    is_unsure = matches(
        text, rf"{loosened(trace_ids.NAMED_IN_TEXT)}[^\x00-\x7f]|{loosened(trace_ids.SPRING)}"
    )
    return [
        each,
        {"hint": "coalesce(" + ", ".join(f"nullif({name}, '')" for name in each) + ")"},
        {
            "hinted_id": f"CASE WHEN hint IS NOT NULL THEN {trace_id_of('hint')} END",
            "is_hint_sure": f"NOT {all_of(may_have_one, f'strlen({text}) != length({text})', is_unsure)}",
        },
    ]


def member(key: str, value: object) -> str:
    """One member of a JSON object, as text."""
    return json.dumps({key: value}, ensure_ascii=False, separators=(",", ":"))[1:-1]


def with_defaults(attributes: str, members: Mapping[str, str]) -> str:
    """The text of a JSON object, with those of `members` first that it lacks. They are expressions, by key."""
    if not members:
        return attributes
    added = []
    for key, text in members.items():
        has_key = all_of(f"""contains({attributes}, '"{key}":')""", matches(attributes, f'[{{,]"{key}":'))
        added.append(f"CASE WHEN NOT {has_key} THEN {text} END")
    return f"'{{' || concat_ws(',', {', '.join(added)}, nullif({attributes}[2:-2], '')) || '}}'"


def with_file_facts(attributes: str, service: str, reading: Reading) -> str:
    """As `joining.with_file_facts`: the attributes, with the pod or instance that the file's name gives."""
    source = reading.named_source
    if not source.attributes:
        return attributes
    members = {key: sql_literal(member(key, value)) for key, value in source.attributes.items()}
    return f"""CASE WHEN {service} != {sql_literal(source.service)} THEN {attributes}
        ELSE {with_defaults(attributes, members)} END"""
