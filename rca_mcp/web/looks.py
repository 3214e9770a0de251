"""Which services an episode's queries were about, whichever way a query named them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache

from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.domain.vocabulary import squash
from rca_mcp.errors import ToolError
from rca_mcp.tools.cql import SearchedTable, compile_cql

_SEARCHED: dict[str, SearchedTable] = {"check_logs": "logs", "check_traces": "spans"}
_WILDCARD = re.compile(r"[*%]?[\w-]{3,}[*%]|[*%][\w-]{3,}")


def looked_at(transcript: Transcript) -> list[str]:
    """The services that a query asked for: as its `service`, in CQL or SQL, in a path, or by a wildcard.

    A service that only turned up in a wider result is not among them.
    """
    known = {squash(name): name for edge in transcript.edges for name in edge}
    known |= {squash(one.service): one.service for one in transcript.key.origins} if transcript.key else {}
    queries = (call for call in transcript.calls if not (call.is_error or call.move))
    return list(dict.fromkeys(known.get(squash(name), name) for call in queries for name in _asked_for(call)))


def _asked_for(call: Call) -> Iterator[str]:
    if call.focus:
        yield call.focus
        return
    shown = [name for names in call.shown.values() for name in names]
    text = " ".join(str(value) for name, value in call.arguments.items() if name != "cursor").lower()
    patterns = [found.replace("%", "*") for found in _WILDCARD.findall(text)]
    query, table = call.arguments.get("query"), _SEARCHED.get(call.tool)
    in_query = _cql_services(query, table) if table and isinstance(query, str) else ()
    # Where there are rows, a service that the query names only to leave it out is not among them.
    for name in shown:
        is_named = re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", text)
        is_matched = any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
        if is_named or is_matched or squash(name) in map(squash, in_query):
            yield name
    if not shown:
        yield from in_query


@lru_cache(maxsize=1_024)
def _cql_services(query: str, table: SearchedTable) -> tuple[str, ...]:
    """The values that a query compares the service with."""
    found: list[str] = []

    def note(name: str) -> str:
        found.append(name)
        return name

    with suppress(ToolError):
        compile_cql(query, datetime(2000, 1, 1), note, table)
    return tuple(found)
