"""Running one query of an agent on a worker."""

import re
from datetime import datetime

import duckdb

from rca_mcp.errors import ToolError
from rca_mcp.sandbox.messages import CheckRequest, QueryRequest, QueryResult
from rca_mcp.sandbox.pool import POOL
from rca_mcp.snapshot import Snapshot

_LARGE_FILE_BYTES = 50 * 1024**2
_SHUFFLES = re.compile(r"\b(group|distinct|join|union|except|intersect|over)\b", re.IGNORECASE)
_ORDERED = re.compile(r"\border\s+by\b[^)]*$", re.IGNORECASE)


def run_query(
    snapshot: Snapshot,
    query: str,
    clock: datetime,
    page: range,
    row_chars: int,
    until: datetime | None = None,
) -> QueryResult:
    """The rows `page` of `query`, each cut to about `row_chars`; or a `ToolError`.

    The query sees no record later than `until`, so that all its pages see the same while the data grows.
    """
    file = snapshot.file
    if file:
        file.check_unchanged()
    request = QueryRequest(
        page.start, len(page), row_chars, _threads(query, file.version.size if file else 0)
    )
    read = file.read if file else None
    try:
        with POOL.worker_for(snapshot) as worker:
            tables = worker.process.ask(CheckRequest(query, str(clock)), read, threads=1)
            worker.update(snapshot, tables, until)
            return QueryResult(**worker.process.ask(request, read, request.threads))
    except OSError as error:
        raise ToolError(f"The query could not be started: {error.strerror}.") from error
    except duckdb.IOException as error:
        raise ToolError(
            "The query could not be started: the temporary folder can't be written to."
        ) from error


def _threads(query: str, file_bytes: int) -> int:
    """Two threads would shuffle the rows of an unordered grouping or join, and so lose some between pages."""
    may_shuffle = _SHUFFLES.search(query) and not _ORDERED.search(query)
    return 1 if may_shuffle or file_bytes < _LARGE_FILE_BYTES else 2
