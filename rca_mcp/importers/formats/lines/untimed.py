"""Lines that start a record but have no date: a level comes first, or a time of day does."""

import re

from rca_mcp.importers.formats.lines import postgres
from rca_mcp.importers.levels import level_in, level_of
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow

NAME = "plain text"
START = re.compile(r"(?!0000|[Aa]a+ )")

DOTNET = re.compile(r"(?:\d\d:\d\d:\d\d\S* )?(trce|dbug|info|warn|fail|crit): (?=\S+\[-?\d+\])")
"""The first line of .NET's console logger, which names a category and an event id."""
CLOCK = re.compile(r"\[?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?| ?[AP]M)[ \]|]")
MYSQL_USER = "# User@Host: "
"""In the slow log, this line comes first when the time is the same as the last query's."""
# With an empty `log_line_prefix`, or with the numbers that it gives its lines in syslog.
POSTGRES = re.compile(r"[A-Z]+:  |\[\d+-\d+\] ")
_LEVEL_FIRST = re.compile(
    r" {0,2}(?:\[ ?([A-Za-z]{3,11}) *\]|([A-Z]{4})\[\d{4}\]|([^\W\d]{3,13})(?=[:\t| ])|<([0-7])>)"
)
_LOWER_CASE_LEVELS = ("debug", "verbose", "info", "http", "warn", "warning", "error", "fatal")
_ALSO_PLAIN_WORDS = ("HTTP", "NOTE", "NORMAL", "LOG", "SUCCESS", "ATTENTION", "EXCEPTION")


def parse(line: str, reading: Reading) -> LogRow | None:
    if found := DOTNET.match(line):
        return LogRow(None, None, level_of(found[1]), line[found.end() :])
    if CLOCK.match(line):
        return LogRow(None, None, level_in(line), line)
    if line.startswith(MYSQL_USER):
        return LogRow(None, None, None, line)
    if POSTGRES.match(line) and (log := postgres.parse_after_time(None, line)):
        return log
    if not (found := _LEVEL_FIRST.match(line)):
        return None
    word = found[3]
    is_marked = word is None or (
        word not in _ALSO_PLAIN_WORDS
        and (word == word.upper() or (word in _LOWER_CASE_LEVELS and line[found.end()] != " "))
    )
    level = level_of(found[found.lastindex or 0]) if is_marked else None
    return LogRow(None, None, level, line) if level else None
