"""Finds the exception of one log record or span, in its message or in its attributes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from rca_mcp.analysis.stack_traces.languages import error_chain, named_exception, parse_stack_trace
from rca_mcp.analysis.stack_traces.model import RaisedException, StackTrace

# The names that OpenTelemetry, ECS, Datadog, Lambda and the common logging libraries use, in lower case.
_OBJECTS = ("exception", "error", "err", "thrown")
_TYPE_FIELDS = (
    *(f"{name}.{part}" for name in _OBJECTS for part in ("type", "kind", "class", "name", "exception_class")),
    *("errortype", "error_type", "exc_type", "exception_type", "exception_class"),
)
_MESSAGE_FIELDS = (
    *(f"{name}.{part}" for name in _OBJECTS for part in ("message", "msg", "exception_message")),
    *("errormessage", "error_message", "exc_value", "exception_message", *_OBJECTS, "exc_info"),
)
_STACKS = ("stack", "stacktrace", "stack_trace", "backtrace", "traceback")
_STACK_FIELDS = (*_STACKS, *(f"{name}.{part}" for name in _OBJECTS for part in _STACKS), "error_backtrace")

EXCEPTION_FIELDS = frozenset((*_TYPE_FIELDS, *_MESSAGE_FIELDS, *_STACK_FIELDS))
"""Attributes that describe an exception. Any other attribute of several lines may hold a stack trace too."""

_NO_ERROR = frozenset(("", "-", "0", "null", "nil", "<nil>", "none", "true", "false", "nonetype: none", "{}"))
_ESCAPED_FRAME = re.compile(r'\\n(?: |\\t){1,8}(?:at |from |File \\?")')
_ESCAPE = re.compile(r'\\([nrt"\\])')
_UNESCAPED = {"n": "\n", "r": "", "t": "\t"}
_MOST_CACHED_CHARS = 20_000
_parse_cached = lru_cache(maxsize=256)(parse_stack_trace)


@dataclass(frozen=True)
class FoundException:
    """A record's exception, and where in the record it was."""

    trace: StackTrace
    fields: tuple[str, ...]
    """The attributes that it was read from."""
    stack_in_message: bool = False


def find_exception(message: str, attributes: Mapping[str, Any]) -> FoundException | None:
    """The exception that a record holds: a stack trace if it has one, or else just a type or an error's text."""
    message = _with_line_breaks(message)
    texts = {name: text for name, value in attributes.items() if (text := _exception_text(name, value))}
    by_lower_name = {name.lower(): name for name in texts}
    type_field = next((by_lower_name[name] for name in _TYPE_FIELDS if name in by_lower_name), None)
    message_field = next((by_lower_name[name] for name in _MESSAGE_FIELDS if name in by_lower_name), None)
    declared = tuple(filter(None, (type_field, message_field)))
    stated_type, stated = texts.get(type_field or ""), texts.get(message_field or "", "").partition("\n")[0]

    traces = [(name, trace) for name, text in (*texts.items(), (None, message)) if (trace := _parse(text))]
    if traces:
        # A logger may add the stack of the logging call beside the exception's own, which has a type.
        field, trace = max(traces, key=lambda one: (one[1].type is not None, bool(one[1].message)))
        if trace.type is None and message_field != field and (stated_type or stated):
            first = trace.chain[0]
            chain = (
                [RaisedException(stated_type, stated or first.message, first.frames), *trace.chain[1:]]
                if stated_type
                else error_chain(stated, trace.frames)
            )
            trace = replace(trace, chain=tuple(chain))
        repeated = [
            name for name in declared if any(texts[name] in (one.type, one.message) for one in trace.chain)
        ]
        return FoundException(trace, tuple(dict.fromkeys(filter(None, (field, *repeated)))), field is None)

    if stated_type:
        return FoundException(StackTrace(None, (RaisedException(stated_type, stated),)), declared)
    if stated:
        named = named_exception(stated)
        return FoundException(StackTrace(None, (named,) if named else tuple(error_chain(stated))), declared)
    for name, text in ((None, message), *texts.items()):
        if named := next(filter(None, map(named_exception, text.split("\n", 3)[:3])), None):
            return FoundException(StackTrace(None, (named,)), (name,) if name else ())
    return None


def _exception_text(name: str, value: object) -> str | None:
    """The attribute's text if it may describe an exception. Some loggers give a stack as a list of lines."""
    is_declared = name.lower() in EXCEPTION_FIELDS
    if is_declared and isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str) or value.strip().lower() in _NO_ERROR:
        return None
    value = _with_line_breaks(value)
    return value if is_declared or "\n" in value else None


def _with_line_breaks(text: str) -> str:
    """Undoes the escapes of a stack trace that was put on one line, or encoded as JSON twice."""
    if "\\n" not in text or not _ESCAPED_FRAME.search(text):
        return text
    return _ESCAPE.sub(lambda found: _UNESCAPED.get(found[1], found[1]), text)


def _parse(text: str) -> StackTrace | None:
    if "\n" not in text and "panicked at" not in text and not text.lstrip().startswith(("at ", "File ")):
        return None
    return _parse_cached(text) if len(text) <= _MOST_CACHED_CHARS else parse_stack_trace(text)
