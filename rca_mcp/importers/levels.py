"""Every logger's words and numbers for severity, reduced to the six levels of a snapshot."""

import re

_WORDS = {
    "trace": "trace trac trc t finest finer verbose vrb silly",
    "debug": "debug debu dbg d fine config",
    "info": "info inf i information informational notice note normal ok success log",
    "warn": "warn wrn w warning deprecation",
    "error": "error erro err e severe eror exception",
    "fatal": "fatal fata pani ftl f critical crit panic dpanic alert emerg emergency",
}
LEVEL_OF_WORD = {word: level for level, words in _WORDS.items() for word in words.split()}

_BY_SYSLOG_SEVERITY = ("fatal", "fatal", "fatal", "error", "warn", "info", "info", "debug")
_BY_RANK = tuple(_WORDS)

_LOUD = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|FATAL|CRITICAL|PANIC|DBG|INF|WRN|ERR|FTL"
_QUIET = "trace|debug|info|notice|warn|warning|error|crit|critical|alert|emerg|fatal|panic"
LEVEL_SEARCH_CHARS = 120
LEVEL_IN_TEXT = (
    rf"^([IWEF])[0-9]{{4}} [0-9]{{2}}:|(?:^|^[a-z]+\.|[ \t\[(|<:])({_LOUD})(?:$|[ \t\n\])|>:,\[]|/[A-Z][a-z])"
    rf"|(?:[\[<]|level=| at=|\[[a-z_]+:)({_QUIET}|Note|Info|Warning|Error|Fatal)(?:$|[ \t\n\]>])"
    rf"|^({_QUIET}|Error|Warning|Fatal)[:\t]"
)
"""Where a line of text states its level. Both Python and DuckDB run it; one of its four groups matches."""
_LEVEL_IN_TEXT = re.compile(LEVEL_IN_TEXT)


def level_of(value: object) -> str | None:
    """The level that a field's value means: a word, a syslog severity, or pino's and bunyan's 10 to 60."""
    word = str(value).strip().lower()
    if level := LEVEL_OF_WORD.get(word):
        return level
    if word.isascii() and word.isdigit() and len(word) <= 2:
        number = int(word)
        return _BY_SYSLOG_SEVERITY[number] if number < 8 else _BY_RANK[min(max(number // 10, 1), 6) - 1]
    return LEVEL_OF_WORD.get(word.rstrip("0123456789+-.:"))


def level_of_otlp(number: int) -> str | None:
    """The level of an OpenTelemetry severity number, 1 to 24."""
    return _BY_RANK[(number - 1) // 4] if 1 <= number <= 24 else None


def level_of_status(status: int) -> str:
    """The level of a request with this HTTP status."""
    return "error" if status >= 500 else "warn" if status >= 400 else "info"


def level_in(text: str) -> str | None:
    """The level that a line states near its start, as in `12:00 [main] ERROR ...`."""
    found = _LEVEL_IN_TEXT.search(text[:LEVEL_SEARCH_CHARS])
    return LEVEL_OF_WORD[found[found.lastindex or 0].lower()] if found else None
