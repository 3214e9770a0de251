"""Finding the lines of stored files that hold a text or match a regular expression."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import duckdb

from rca_mcp.errors import ToolError
from rca_mcp.snapshot import Snapshot
from rca_mcp.text import one_line

_RE2_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")


def search_pattern(text: str, as_regex: bool) -> str:
    """`text` in RE2's syntax. Plain text matches in any letter case."""
    return f"(?m){text}" if as_regex else "(?i)" + _RE2_SPECIAL.sub(r"\\\g<0>", text)


def regex_in(text: str) -> str | None:
    """The regular expression that `text` holds between slashes, if it does."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "/" else None


@contextmanager
def refusing_bad_regex() -> Iterator[None]:
    """Turns DuckDB's complaint about a pattern into a `ToolError`."""
    try:
        yield
    except duckdb.InvalidInputException as error:
        cause = one_line(str(error).partition("\n")[0].removeprefix("Invalid Input Error: "), 120)
        raise ToolError(
            f"search is not a regular expression of RE2: {cause}. Plain text needs no slashes."
        ) from None


def matching_lines(snapshot: Snapshot, pattern: str, blobs: Collection[str]) -> dict[str, list[int]]:
    """The numbers of the lines that match, for each of `blobs` that has any."""
    with refusing_bad_regex():
        rows = snapshot.rows(
            """
            SELECT blob, list_filter(
                list_transform(
                    string_split(regexp_replace(content, '\\n$', ''), chr(10)),
                    lambda line, number: if(regexp_matches(line, $pattern), number, NULL)
                ),
                lambda number: number IS NOT NULL
            )
            FROM code_blobs
            WHERE regexp_matches(content, $pattern) AND blob IN (SELECT unnest(string_split($blobs, ' ')))
            """,
            pattern=pattern,
            blobs=" ".join(blobs),
        )
    return {blob: numbers for blob, numbers in rows if numbers}
