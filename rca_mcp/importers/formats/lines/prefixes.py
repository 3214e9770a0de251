"""What tools put before each line when they merge the output of several pods, containers or processes."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from rca_mcp.importers.fields import workload_of
from rca_mcp.importers.formats.lines.parts import Envelope

MIN_PREFIXED_SHARE = 0.3

_POD = r"(?P<pod>[a-z][-a-z0-9]*-(?:[a-z0-9]{6,10}-[a-z0-9]{5}|[bcdfghjklmnpqrstvwxz2-9]{5}|\d{1,2}))"
KUBECTL = re.compile(r"\[pod/(?P<pod>[^/\]]+)/(?P<container>[^\]]+)\](?: |$)")
SWARM = re.compile(r"(?P<container>(?P<name>[\w-]+)\.\w+\.[a-z0-9]{12,25})@(?P<host>\S+) +\|(?: |$)")
COMPOSE = re.compile(r"(?P<container>(?P<name>[a-z][\w.-]*?)(?:[-_.]\d+ *| +))\|(?: |$)")
_FOREMAN = re.compile(r"\d\d:\d\d:\d\d (?P<instance>(?P<name>[a-z][\w-]*)\.\d+) +\|(?: |$)")
_PM2 = re.compile(r"(?P<instance>\d+\|(?P<name>[\w.-]+)) *\|(?: |$)")
_STERN = re.compile(rf"(?:(?P<namespace>[a-z][-a-z0-9]*) )?{_POD} (?P<container>[a-z][-a-z0-9]*)(?: |$)")
KUBETAIL = re.compile(rf"\[{_POD}(?: (?P<container>[a-z][-a-z0-9]*))?\](?: |$)")


def prefix_in(lines: Sequence[str]) -> re.Pattern[str] | None:
    """The prefix that a good share of `lines` have. One line alone may only look like a prefixed one."""
    filled = [line for line in lines if line.strip()]
    for pattern in (KUBECTL, SWARM, COMPOSE, _FOREMAN, _PM2, _STERN, KUBETAIL):
        prefixed = sum(envelope_of(line, pattern) is not None for line in filter(pattern.match, filled))
        if prefixed > MIN_PREFIXED_SHARE * len(filled):
            return pattern
    return None


def envelope_of(line: str, prefix: re.Pattern[str]) -> Envelope | None:
    """The rest of `line`, with the service and the attributes that its prefix names."""
    if not (found := prefix.match(line)):
        return None
    service, attributes = _source_in(found[0], prefix)
    return Envelope(None, service, None, line[found.end() :], None, attributes) if service else None


@lru_cache(maxsize=4096)
def _source_in(text: str, prefix: re.Pattern[str]) -> tuple[str | None, Mapping[str, str]]:
    found = prefix.match(text)
    assert found
    attributes = {key: value.strip() for key, value in found.groupdict().items() if value}
    service = attributes.pop("name", None) or workload_of(attributes["pod"])
    # `info | started` has the outline of Compose's prefix.
    if attributes.get("container") == service and service in ("info", "warn", "error", "debug", "warning"):
        return None, {}
    return service, attributes
