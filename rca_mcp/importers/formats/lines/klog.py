"""klog and glog, as Kubernetes components write them: `E0211 19:03:32.472695 23328 server.go:225] text`."""

import re

from rca_mcp.importers.levels import level_of
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.times import MONTHS
from rca_mcp.snapshot.rows import LogRow

NAME = "klog"
START = re.compile(r"A0000")

LINE = re.compile(
    r"(?P<level>[IWEF])(?P<year>\d{4}|\d\d)?(?P<month>0[1-9]|1[0-2])(?P<day>\d\d) (?P<clock>\d\d:\d\d:\d\d)"
    r"(?:\.(?P<fraction>\d+))?"
    r" +(?P<thread>\w+) (?P<caller>[^\s\]]+)(?:\] ?|(?<=\d) +)(?P<message>.*)"
)


def parse(line: str, reading: Reading) -> LogRow | None:
    found = LINE.match(line)
    if not found:
        return None
    # CockroachDB writes the year in two digits.
    year = f"20{found['year'][-2:]}" if found["year"] else ""
    ts = reading.times.read(f"{MONTHS[int(found['month']) - 1]} {found['day']} {year} {found['clock']}")
    if ts is not None and found["fraction"]:
        ts += int(found["fraction"].ljust(6, "0")[:6])
    attributes = {"caller": found["caller"], "thread": found["thread"]}
    return LogRow(ts, None, level_of(found["level"]), found["message"].rstrip(), None, attributes)
