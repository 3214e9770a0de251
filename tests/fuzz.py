"""Coverage-guided fuzzing of our parsers. Each may refuse its input, but only with one of our own errors.

    pip install atheris
    python -m tests.fuzz TARGET [CORPUS_FOLDER] [-max_total_time=SECONDS]

Start all but `cql` and `times` from a folder with copies of small inputs; the fuzzer adds to it.
"""

import json
import sys
import tempfile
from contextlib import closing, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["rca_mcp"]):
    from rca_mcp.analysis.code import frames
    from rca_mcp.analysis.stack_traces.languages import parse_stack_trace
    from rca_mcp.analysis.window import from_micros
    from rca_mcp.domain import locations
    from rca_mcp.errors import InputError, ToolError
    from rca_mcp.importers.detection import format_of
    from rca_mcp.importers.exports import fill
    from rca_mcp.importers.formats import large_documents
    from rca_mcp.importers.inputs import find_inputs
    from rca_mcp.importers.kubernetes import rows_of_text
    from rca_mcp.importers.options import ImportOptions
    from rca_mcp.importers.reading import Reading
    from rca_mcp.importers.source import Source
    from rca_mcp.importers.times import TimeReader
    from rca_mcp.snapshot import Snapshot
    from rca_mcp.tools.cql import compile_cql
    from rca_mcp.tools.times import parse_time

CLOCK = datetime(2026, 3, 2, 12)
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 1e308, 10**30, -(10**19), float("nan"), float("inf")),
    *("", " ", "x", "1e999", "9" * 30, "\ud800", "\0", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"),
    *([], [None], [[]], ["x", 1], {}, {"": None}, {"a": {"b": [1]}}),
)
SCRATCH = tempfile.TemporaryDirectory(prefix="rca-fuzz-")


@cache
def one_line_snapshot():
    snapshot = Snapshot.in_memory()
    snapshot.append("logs", {"ts": [CLOCK], "message": ["a"], "level": ["info"], "attributes": ['{"a": 1}']})
    return snapshot


def saved(data):
    path = Path(SCRATCH.name, "export")
    path.write_bytes(data)
    return path


def cql(data):
    with suppress(ToolError):
        condition = compile_cql(data.decode(errors="replace"), CLOCK)
        one_line_snapshot().rows(f"SELECT count(*) FROM logs WHERE {condition.sql}", **condition.parameters)


def times(data):
    text = data.decode(errors="replace")
    with suppress(ToolError):
        parse_time("since", text, CLOCK)
    with suppress(InputError):
        TimeReader().read_at(text)
        from_micros(TimeReader().read(text) or 0)


def stack_traces(data):
    text = data.decode(errors="replace")
    parse_stack_trace(text)
    frames.parse_locations(text)
    with suppress(ToolError):
        locations.parse_locations(text)


def kubectl(data):
    with suppress(InputError):
        rows_of_text(data.decode(errors="replace"))


def formats(data, choose=format_of):
    path = saved(data)
    reading = Reading(Source(path, path.name), one_line_snapshot(), ImportOptions(), path.parent, named=True)
    with suppress(InputError):
        list(choose(reading).read(reading))
    one_line_snapshot().connection.execute("DELETE FROM logs")


def large_document(data):
    large_documents.READ_AHEAD_CHARS = 64
    formats(data, lambda _: large_documents)


def whole_import(data):
    path = saved(data)
    with closing(Snapshot.in_memory()) as snapshot, suppress(InputError):
        fill(snapshot, find_inputs([path], path.parent), ImportOptions(), path.parent)


def mutate(data, most_bytes, seed):
    """Changes of bytes seldom leave JSON whole, so half the time one value is swapped for an odd one."""
    draw, lines = Random(seed), data.split(b"\n")
    at = draw.randrange(len(lines))
    with suppress(ValueError, RecursionError):
        if seed % 2:
            lines[at] = json.dumps(with_odd_value(json.loads(lines[at]), draw)).encode()
            return b"\n".join(lines)[:most_bytes]
    return atheris.Mutate(data, most_bytes)


def with_odd_value(node, draw):
    if not isinstance(node, dict | list) or not node or draw.random() < 0.1:
        return draw.choice(ODD_VALUES)
    key = draw.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = with_odd_value(node[key], draw)
    return node


TARGETS = {
    "cql": cql,
    "times": times,
    "stack-traces": stack_traces,
    "kubectl": kubectl,
    "formats": formats,
    "large-document": large_document,
    "import": whole_import,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[sys.argv[1]], custom_mutator=mutate)
    atheris.Fuzz()
