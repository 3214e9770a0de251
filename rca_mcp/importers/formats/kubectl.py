"""What kubectl prints as text: YAML, descriptions, tables, a rollout's history, and `cluster-info dump`."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from rca_mcp.errors import InputError
from rca_mcp.importers.formats import text_log
from rca_mcp.importers.formats.lines.joining import with_file_facts
from rca_mcp.importers.kubernetes import OutputScope, rows_of_text
from rca_mcp.importers.kubernetes.describe import DESCRIPTION, HISTORY
from rca_mcp.importers.kubernetes.output import YAML_OBJECT, as_printed
from rca_mcp.importers.kubernetes.scope import COMMAND
from rca_mcp.importers.kubernetes.tables import EVENT_LINE, HEADER, kind_of_table
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.source import MAX_DOCUMENT_BYTES
from rca_mcp.snapshot.rows import Row

NAME = "kubectl output"
MAX_TITLE_LINES = 5

_DUMP = re.compile(r'\s*\{\s*"kind": "NodeList",')
_LOG_START, _LOG_END = "==== START logs for ", "==== END logs for "
_YAML_LINE = re.compile(r"(?:- )?[\w\"./-]+:(?: .*)?|\s.*|#.*|---.*|```\w*|")


def matches(reading: Reading) -> bool:
    if all(line.startswith('{"') for line in reading.source.head[: MAX_TITLE_LINES + 2]):
        return False
    head = [as_printed(line) for line in reading.source.head]
    text = "\n".join(head) + "\n"
    if _DUMP.match(text):
        # A folder's nodes.json begins as the dump does, and is plain JSON.
        return any(line == "{" for line in islice(reading.source.lines(), 1, None))
    for number, line in enumerate(islice(filter(str.strip, head), MAX_TITLE_LINES + 1)):
        start = text.find(line)
        is_table = HEADER.fullmatch(line) and kind_of_table(line)
        if (
            is_table
            or EVENT_LINE.fullmatch(line)
            or DESCRIPTION.match(text, start)
            or HISTORY.match(text, start)
        ):
            return True
        if COMMAND.match(line) and (len(head) > number + 1 and HEADER.fullmatch(head[number + 1])):
            return True
        if reading.inner.times.read_at(line, line.startswith("[")):
            return False
    # A log may quote an object. In YAML, nothing but a title comes before it that is not YAML.
    found = YAML_OBJECT.search(text)
    before = text[: found.start()].split("\n") if found else []
    return bool(found) and all(map(_YAML_LINE.fullmatch, before[MAX_TITLE_LINES:]))


def read(reading: Reading) -> Iterator[Row]:
    own: list[str] = []
    logs = _log_lines(reading, own)
    first = list(islice(logs, 1))
    if first:
        yield from with_file_facts(text_log.join_lines(chain(first, logs), reading, False, False), reading)
    rows = rows_of_text("\n".join(own), OutputScope(reject=reading.reject))
    # An empty list gives no rows, and is no mistake.
    if rows or first or not reading.not_understood:
        reading.found(NAME)
    yield from rows


def _log_lines(reading: Reading, others: list[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines of the logs in a dump, with their headings. All other lines are added to `others`."""
    is_log, size = False, 0
    for number, line in reading.lines():
        is_log = is_log or line.startswith(_LOG_START)
        if not is_log:
            others.append(line)
            if (size := size + len(line)) > MAX_DOCUMENT_BYTES:
                raise InputError(f"is past the limit of {MAX_DOCUMENT_BYTES >> 20} MB; export it in parts")
            continue
        # A log that doesn't end with a line break runs into the heading after it.
        last, ending, rest = line.partition(_LOG_END)
        if last or not ending:
            yield number, last
        if ending:
            is_log = False
            yield number, ending + rest
