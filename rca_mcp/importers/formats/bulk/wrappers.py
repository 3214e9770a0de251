"""SQL that takes a line out of the commonest wrappers: CRI, Docker's json-file, and a tool's prefix and time."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.lines import prefixes, wrappers
from rca_mcp.importers.formats.lines.parts import Envelope
from rca_mcp.importers.formats.lines.unwrapping import without_escapes

_NO_WRAPPER = Envelope(None, None, None, "")
_DOCKER_LINE = (
    r'\{"log":"(?:[^"\\]|\\["\\nrt]|\\u00[0-7][0-9a-f])*","stream":"std(?:out|err)","time":"[^"\\]+"\}'
)
_NANOSECONDS = sql.ISO_TIME.replace("[T ]", "T").replace(r"(?:[.,]\d{1,9})?", r"\.\d{7,9}")
_TIMESTAMP = rf"^{_NANOSECONDS}(?:Z|[-+]\d\d:\d\d) "


@dataclass(frozen=True)
class SqlWrapper:
    """What stands around every line of a file. A line's source is the part that tells whose line it is."""

    steps: sql.Steps
    """They read the column `line`, and give `source`, `stamp` (the text of a time) and `text`."""
    envelope_of: Callable[[str], Envelope | None]
    """What a source says of its lines; None if it is no source."""
    text_of: Callable[[str], str]
    """Roughly the text inside one line of a sample."""
    is_timed: bool
    sources: Sequence[str] | None = None
    """None if they must be found in the block."""


def _on_a_stream(stream: str) -> Envelope:
    return _NO_WRAPPER._replace(attributes={"stream": stream})


def _inside_docker(line: str) -> str:
    return str(json.loads(line, strict=False)["log"]).rstrip() if re.fullmatch(_DOCKER_LINE, line) else ""


CRI = SqlWrapper(
    [
        {"gap": "strpos(line, ' ')"},
        {
            "source": "CASE WHEN line ^@ '2' THEN substring(line, gap + 1, 6) END",
            "stamp": "left(line, gap - 1)",
            "text": "CASE WHEN substring(line, gap + 7, 3) = ' F ' THEN substring(line, gap + 10) END",
        },
    ],
    _on_a_stream,
    lambda line: line[found.end() :] if (found := wrappers.CRI.match(line)) else "",
    is_timed=True,
    sources=("stdout", "stderr"),
)
DOCKER = SqlWrapper(
    [
        {
            "parts": f"""CASE WHEN {sql.is_all("line", _DOCKER_LINE)}
                THEN TRY(json_extract_string(line, ['$.log', '$.stream', '$.time'])) END"""
        },
        {
            "source": "parts[2]",
            "stamp": "parts[3]",
            "text": "CASE WHEN ends_with(parts[1], chr(10)) THEN parts[1][:-2] END",
        },
    ],
    _on_a_stream,
    _inside_docker,
    is_timed=True,
    sources=("stdout", "stderr"),
)

_PREFIX_ENDS: Mapping[re.Pattern[str], str] = {
    prefixes.KUBECTL: "] ",
    prefixes.KUBETAIL: "] ",
    prefixes.SWARM: "| ",
    prefixes.COMPOSE: "| ",
}


def text_wrapper(prefix: re.Pattern[str] | None, head: Sequence[str]) -> SqlWrapper | None:
    """The wrapper of a text log with this prefix, if any, and these first lines. None if SQL can't read the prefix."""
    if prefix is not None and prefix not in _PREFIX_ENDS:
        return None
    end = _PREFIX_ENDS[prefix] if prefix else ""

    def after_prefix(line: str) -> str:
        return line.partition(end)[2] if end else line

    def envelope_of(source: str) -> Envelope | None:
        found = prefixes.envelope_of(without_escapes(source), prefix) if prefix else _NO_WRAPPER
        return found if found and not found.message else None

    is_timed = 2 * sum(bool(re.match(_TIMESTAMP, after_prefix(line))) for line in head) > len(head)
    steps = [{"source": f"left(line, strpos(line, '{end}') + 1)" if end else "''"}]
    steps.append({"inner_line": "substring(line, length(source) + 1)" if end else "line"})
    if is_timed:
        steps.append({"stamp": f"rtrim({sql.extract('inner_line', _TIMESTAMP)})"})
        steps.append({"text": "substring(inner_line, strlen(stamp) + 2)"})
    else:
        steps.append({"stamp": "NULL::VARCHAR", "text": "inner_line"})
    return SqlWrapper(
        steps,
        envelope_of,
        lambda line: after_prefix(line).partition(" ")[2] if is_timed else after_prefix(line),
        is_timed,
        None if prefix else ("",),
    )
