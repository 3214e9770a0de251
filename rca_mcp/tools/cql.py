"""CQL, the query language for logs and spans, compiled to a SQL condition with bound parameters."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from rca_mcp.analysis.condition import Condition
from rca_mcp.analysis.text_search import in_json_values, in_text, is_text
from rca_mcp.errors import ToolError
from rca_mcp.snapshot import LEVELS
from rca_mcp.text import one_line
from rca_mcp.tools.times import parse_time

# Lark is slow to import and often not needed, so it is imported when a query is parsed.
if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MAX_QUERY_CHARS = 2_000
MAX_DEPTH = 32

SYNTAX = (
    'words, "quoted phrases", field:value, wildcard *, @duration_ms > 3000, AND, OR, NOT or -, parentheses'
)

OF_TRACE = "trace."
"""Before an attribute's name, it stands for that attribute on any line of the same trace."""

SearchedTable = Literal["logs", "spans"]

_GRAMMAR = r"""
    ?start: any
    ?any: all (_OR all)*
    ?all: unit (_AND? unit)*
    ?unit: (_NOT | _MINUS) unit -> negation
         | "(" any ")"
         | FIELD "(" any ")" -> scoped
         | FIELD (PHRASE | VALUE) -> match
         | COMPARISON (PHRASE | VALUE) -> comparison
         | (PHRASE | WORD) -> text

    _OR.4: /OR(?=[\s("]|$)/
    _AND.4: /AND(?=[\s("]|$)/
    _NOT.4: /NOT(?=[\s("]|$)/
    _MINUS.4: /-(?=-*[^\s)>-])/
    COMPARISON.3: /@?[^\W\d][\w.\/-]*:?\s*(>=|<=|!=|>|<|=)/
    FIELD.2: /@?[^\W\d][\w.\/-]*:(?!\/\/|:(?!:)[^\W\d])/
    PHRASE.1: /"(\\.|[^"\\])*"\*?/s
    WORD: /(?!(AND|OR)(?=[\s("]|$))([^\s()"]|\(\))+/
    VALUE: /(?!(AND|OR)(?=[\s("]|$))[^\s()"]([^\s()"]|\(\))*/
    %ignore /\s+/
"""

_SHARED_COLUMNS = {
    **dict.fromkeys(("service", "service.name", "service_name"), "service"),
    **dict.fromkeys(("ts", "time", "timestamp"), "ts"),
    "trace_id": "trace_id",
}
_COLUMNS: dict[SearchedTable, dict[str, str]] = {
    "logs": {
        **_SHARED_COLUMNS,
        **dict.fromkeys(("message", "msg", "body"), "message"),
        **dict.fromkeys(("level", "severity", "severity_text"), "level"),
        **dict.fromkeys(("pattern_id", "pattern"), "pattern_id"),
    },
    "spans": {
        **_SHARED_COLUMNS,
        **dict.fromkeys(("name", "span.name", "operation"), "name"),
        **{column: column for column in ("span_id", "parent_id", "error", "duration_ms")},
    },
}
_TEXT_COLUMN: dict[SearchedTable, str] = {"logs": "message", "spans": "name"}
# Longer numbers are ids, which a float would blur.
_DECIMAL = re.compile(r"-?[0-9]{1,12}(\.[0-9]+)?")
_TRACE_ID = re.compile(r"[\w=-]{8,}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_LEVEL_ALIASES = {"warning": "warn", "err": "error", "critical": "fatal", "crit": "fatal", "panic": "fatal"}


@dataclass(frozen=True)
class CompiledQuery(Condition):
    """A query's SQL condition, and what the query asks about."""

    texts: tuple[str, ...] = ()
    """The texts that a record may hold to match; those under NOT are left out."""
    attributes: tuple[str, ...] = ()
    """The attributes that it names."""
    reads_text: bool = False
    """False if it is only about small columns, such as the service and the level."""


def level_named(text: str) -> str:
    """One of `LEVELS`, from its usual spellings."""
    level = _LEVEL_ALIASES.get(text.lower(), text.lower())
    if level not in LEVELS:
        raise ToolError(f"{one_line(text, 40)!r} is not a log level. Levels: {', '.join(LEVELS)}.")
    return level


def attribute_named(field: str, table: SearchedTable = "logs") -> str | None:
    """The attribute that `field` stands for, or None if it is a column of `table`."""
    name = field.removeprefix("@")
    return None if name.lower() in _COLUMNS[table] else name.removeprefix("attributes.")


def field_sql(field: str, table: SearchedTable = "logs", parameter: str = "field") -> Condition:
    """The SQL expression for a column or an attribute as text, to group by. It binds at most `$parameter`."""
    attribute = attribute_named(field, table)
    if attribute is None:
        return Condition(f"{_COLUMNS[table][field.removeprefix('@').lower()]}::VARCHAR", {})
    if table == "logs" and attribute.startswith(OF_TRACE):
        return _trace_field_sql(attribute, parameter)
    return Condition(f"json_extract_string(attributes, ${parameter})", {parameter: _pointer(attribute)})


def _pointer(attribute: str) -> str:
    return "/" + attribute.replace("~", "~0").replace("/", "~1")


def _trace_field_sql(attribute: str, parameter: str) -> Condition:
    """A line's own attribute of that whole name, or else the last value in its trace of the rest of the name.

    The last, since an access log writes its line when the request ends.
    """
    sql = f"""coalesce(
        json_extract_string(attributes, '/{OF_TRACE}' || ${parameter}[2:]),
        (
            SELECT last_value FROM (
                SELECT trace_id AS trace, arg_max(json_extract_string(attributes, ${parameter}), ts) AS last_value
                FROM logs GROUP BY trace_id
            ) WHERE trace = trace_id
        )
    )"""
    return Condition(sql, {parameter: _pointer(attribute.removeprefix(OF_TRACE))})


def compile_cql(
    query: str, clock: datetime, service: Callable[[str], str] = str, table: SearchedTable = "logs"
) -> CompiledQuery:
    """The condition that `query` puts on `table`. Text matches in any letter case; `service` resolves names."""
    from lark import UnexpectedInput

    _check_length(query)
    try:
        tree = _parser().parse(query)
    except UnexpectedInput as error:
        ended = getattr(error, "token", None) == ""
        where = (
            "it ends too early" if ended else f"it goes wrong at character {(error.pos_in_stream or 0) + 1}"
        )
        raise ToolError(
            f"query is not valid CQL: {where}. CQL has {SYNTAX}. Quote text that has punctuation."
        ) from None
    compiler = _Compiler(query, table, clock, service)
    sql = compiler.condition(tree, None, 0)
    if compiler.may_be_pasted:
        # `exit code -1` and `NOT NULL constraint failed` are valid CQL, but must find the line they are from.
        sql = f"({sql} OR {compiler.any_reading(query, compiler.anywhere)})"
    return compiler.result(sql)


def compile_text(text: str, table: SearchedTable = "logs") -> CompiledQuery:
    """The condition that a record of `table` holds `text` just as it is, with no syntax in it."""
    _check_length(text)
    compiler = _Compiler(text, table, datetime.min, str)
    return compiler.result(compiler.any_reading(text, compiler.anywhere))


def _check_length(query: str) -> None:
    if len(query) > MAX_QUERY_CHARS:
        raise ToolError(f"query is longer than the limit of {MAX_QUERY_CHARS:,} characters.")


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


class _Compiler:
    """Turns one query's parse tree into SQL, and collects the parameters."""

    def __init__(
        self, query: str, table: SearchedTable, clock: datetime, service: Callable[[str], str]
    ) -> None:
        self.query, self.table, self.clock, self.service = query, table, clock, service
        self.parameters: dict[str, Any] = {}
        self.texts: dict[str, None] = {}
        self.attributes: dict[str, None] = {}
        self.negated = False
        self.has_operator = False
        """Whether some text was read as an operator, and so is not searched for."""
        self.reads_text = False

    @property
    def may_be_pasted(self) -> bool:
        """Whether to search for the query's own text too. That would slow down a query on small columns alone."""
        is_one_exclusion = self.query.startswith("-") and len(self.query.split()) == 1
        return self.has_operator and self.reads_text and not is_one_exclusion

    def result(self, sql: str) -> CompiledQuery:
        return CompiledQuery(sql, self.parameters, tuple(self.texts), tuple(self.attributes), self.reads_text)

    def condition(self, node: Tree[Any], field: str | None, depth: int) -> str:
        """`field` is the one that bare words are values of, inside `field:(a OR b)`."""
        if depth > MAX_DEPTH:
            raise ToolError(f"query is nested deeper than the limit of {MAX_DEPTH} levels.")
        children: list[Any] = node.children
        first, last = children[0], children[-1]
        match node.data:
            case "any" | "all":
                parts = [self.condition(child, field, depth + 1) for child in node.children]
                return f"({(' OR ' if node.data == 'any' else ' AND ').join(parts)})"
            case "negation":
                self.has_operator, self.negated = True, not self.negated
                inner = self.condition(first, field, depth + 1)
                self.negated = not self.negated
                # A record that lacks the field doesn't match it, so it does match the negation.
                return f"NOT coalesce({inner}, false)"
            case "scoped":
                self.has_operator = True
                return self.condition(last, str(first)[:-1], depth + 1)
            case "match":
                return self._match_or_text(str(first)[:-1], first, last)
            case "comparison":
                return self._compare(first, last)
            case _ if field:
                return self._match(field, first)
            case _:
                return self._search(first, self.anywhere)

    def anywhere(self, parts: list[str]) -> str:
        """The condition that the message or name, an attribute's value or the trace id holds `parts`."""
        self._note_text(parts)
        places = [
            in_text(_TEXT_COLUMN[self.table], parts, self._bind),
            in_json_values("attributes", parts, self._bind),
        ]
        # A short word would be part of many trace ids by chance.
        if len(parts) == 1 and _TRACE_ID.fullmatch(parts[0]):
            places.append(f"starts_with(trace_id, {self._bind(parts[0])})")
        return f"({' OR '.join(places)})"

    def any_reading(self, text: str, search: Callable[[list[str]], str]) -> str:
        """A backslash may be itself, or an escape copied from JSON or from a result; either reading matches."""
        decoded = re.sub(r'\\([nrt"\\])', lambda found: _ESCAPES[found[1]], text)
        readings = dict.fromkeys((text, _unquoted(text), decoded))
        return f"({' OR '.join(search([reading]) for reading in readings)})"

    def _in_message(self, parts: list[str]) -> str:
        self._note_text(parts)
        return in_text("message", parts, self._bind)

    def _note_text(self, parts: list[str]) -> None:
        self.reads_text = True
        if not self.negated:
            self.texts[max(parts, key=len)] = None

    def _search(self, token: Token, search: Callable[[list[str]], str]) -> str:
        if not (parts := [part for part in _parts(token) if part]):
            return "true"
        if token.type == "PHRASE":
            return self.any_reading(token.removesuffix("*")[1:-1], search)
        return self.any_reading(parts[0], search) if len(parts) == 1 else search(parts)

    def _bind(self, value: object) -> str:
        name = f"cql{len(self.parameters)}"
        self.parameters[name] = value
        return f"${name}"

    def _column(self, field: str) -> str | None:
        return _COLUMNS[self.table].get(field.removeprefix("@").lower())

    def _value_sql(self, field: str) -> str:
        if (attribute := attribute_named(field, self.table)) is not None:
            self.attributes[attribute], self.reads_text = None, True
        expression = field_sql(field, self.table, f"cql{len(self.parameters)}")
        self.parameters |= expression.parameters
        return expression.sql

    def _as_text(self, first: Token, last: Token) -> str:
        """The condition that a record holds the query's text from `first` to `last`."""
        return self._search(last.update("WORD", self.query[first.start_pos : last.end_pos]), self.anywhere)

    def _match_or_text(self, field: str, first: Token, last: Token) -> str:
        """`pay:8080`, `Error: timeout` and `status=500` may as well be text. With `@` they are not."""
        matches = self._match(field, last)
        if self._column(field) or field.startswith("@") or last == "*":
            self.has_operator |= not field.startswith("@")
            return matches
        return f"({matches} OR {self._as_text(first, last)})"

    def _match(self, field: str, token: Token) -> str:
        column, parts = self._column(field), _parts(token)
        if column == "message":
            return self._search(token, self._in_message)
        value = self._value_sql(field)
        if len(parts) > 1 and not any(parts):
            return f"({value} IS NOT NULL)"
        if column == "ts":
            raise ToolError("A time can only be compared, as in ts > -15m; or use since and until.")
        if column is None:
            self._note_text(parts)
        if len(parts) > 1:
            return is_text(value, parts, self._bind)
        if column == "level":
            return f"(level = {self._bind(level_named(parts[0]))})"
        if column == "service":
            return f"(service = {self._bind(self.service(parts[0]))})"
        if column == "error":
            if parts[0].lower() not in ("true", "false"):
                raise ToolError(f"error is true or false, not {one_line(parts[0], 40)!r}.")
            return f"(coalesce(error, false) = {self._bind(parts[0].lower() == 'true')})"
        same = is_text(value, parts, self._bind)
        if column in (None, "duration_ms") and _DECIMAL.fullmatch(parts[0]):
            same += f" OR try_cast({value} AS DOUBLE) = {self._bind(float(parts[0]))}"
        return f"({same})"

    def _compare(self, first: Token, last: Token) -> str:
        field, operator = re.split(r":?\s*(?=[<>!=])", str(first), maxsplit=1)
        column, value = self._column(field), "".join(_parts(last))
        if operator == "=" and column != "ts":
            return self._match_or_text(field.removeprefix("@"), first, last)
        self.has_operator |= not field.startswith("@")
        if column == "ts":
            return f"(ts {operator} {self._bind(parse_time(field, value, self.clock))})"
        if operator == "!=":
            matches = self._match(field, last)
            if column is None:
                matches += f" OR {in_text(_TEXT_COLUMN[self.table], [f'{field}={value}'], self._bind)}"
            return f"NOT coalesce({matches}, false)"
        if column == "level":
            rank = LEVELS.index(level_named(value)) + 1
            return f"(list_position({self._bind(list(LEVELS))}, level) {operator} {rank})"
        try:
            bound = float(value)
        except ValueError:
            if operator == "<" and ">" in value:
                return self._as_text(first, last)  # A generic type, such as List<String>.
            raise ToolError(
                f"{one_line(field, 60)} {operator} needs a number, not {one_line(value, 40)!r}. "
                "To search for this as text, put it in quotes."
            ) from None
        number = column if column == "duration_ms" else f"try_cast({self._value_sql(field)} AS DOUBLE)"
        return f"({number} {operator} {self._bind(bound)})"


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text)


def _parts(token: Token) -> list[str]:
    """The text of a word or phrase, split at its wildcards. Inside quotes, `*` is itself."""
    if token.type != "PHRASE":
        return re.split(r"\*+", token)
    text = _unquoted(token.removesuffix("*")[1:-1])
    return [text, ""] if token.endswith("*") else [text]
