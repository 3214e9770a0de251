"""Trace ids as logs write them, reduced to the form that spans have, and told from placeholders."""

import re

from rca_mcp.importers.fields import text_of

# Both Python and DuckDB run these three on a field's whole value.
PLACEHOLDER = (
    r"(?i:[-0 ]*|null|nil|none|undefined|unknown|unset|empty|missing|true|false|n/?a|ignored_trace"
    r"|no[-_ ]?trace(?:[-_ ]?id)?|trace[-_.]?id(?:_is_undefined)?|[<(\[][a-z ]*[>)\]]|[%$]\S*)"
)
"""What loggers write outside a trace, and the variables of a log pattern that were never filled in."""
ID_SHAPE = r"[-0-9A-Za-z_:./=;+@#|]{1,200}"
"""Anything else, such as a stack trace in a field called `trace`, is no id."""
ID_IN_HEADER = (
    r"(?:projects/[^/]+/traces/|[0-9a-f]{2}-)?([0-9a-fA-F]{32})(?:-[0-9a-f]{16}\S*|/[0-9]+\S*)?"  # W3C, B3, Google
    r"|(?:\S*Root=)?1-([0-9a-f]{8}-[0-9a-f]{24})(?:;\S*)?"  # X-Ray
    r"|([0-9a-f]{16,32})(?:-[0-9a-f]{16}\S*|:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+)"  # 64-bit B3, Jaeger
)
"""The headers that carry more than the id. One of its three groups matches."""

_PLACEHOLDER, _ID_SHAPE, _ID_IN_HEADER = map(re.compile, (PLACEHOLDER, ID_SHAPE, ID_IN_HEADER))
NAMED_IN_TEXT = re.compile(
    r"""[tT]race(?:[-_. ]?(?:[iI][dD]|[pP]arent))?["']?[=:] ?["'\[]?((?:Root=)?[0-9a-fA-F][-0-9a-fA-F]{15,54})\b"""
)
X_RAY = re.compile(r"Root=1-[0-9a-f]{8}-[0-9a-f]{24}")
SPRING = re.compile(r"\[(?:[\w.-]*,)?([0-9a-f]{32}|[0-9a-f]{16})[,-][0-9a-f]{16}(?:,\w+)?\]")


def trace_id_of(value: object) -> str | None:
    """The id in a field's value. It is "" for a placeholder, and None for a value that is something else."""
    text = text_of(value) or ""
    if found := _ID_IN_HEADER.fullmatch(text):
        text = found[found.lastindex or 0].replace("-", "").lower()
    if _PLACEHOLDER.fullmatch(text):
        return ""
    return text if _ID_SHAPE.fullmatch(text) else None


def trace_id_in(text: str) -> str | None:
    """The id that a line of text names, as in `trace_id=…`, `Root=1-…` or Spring's `[app,trace,span]`."""
    if "race" in text and (found := NAMED_IN_TEXT.search(text)):
        return trace_id_of(found[1]) or None
    if "Root=" in text and (found := X_RAY.search(text)):
        return trace_id_of(found[0]) or None
    if "[" in text and (found := SPRING.search(text)):
        return trace_id_of(found[1]) or None
    return None
