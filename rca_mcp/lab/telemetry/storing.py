"""The snapshot of a lab incident: making it, filling it, and keeping a copy to start from again."""

import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from rca_mcp.importers.code.from_memory import write_history
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.telemetry.sources import micros_of
from rca_mcp.snapshot import Snapshot, WriteOptions, Writer
from rca_mcp.snapshot.derived import DerivedStep
from rca_mcp.snapshot.derived.graph import extend_graph
from rca_mcp.snapshot.rows import Row

STEPS = (DerivedStep(extend_graph, reads=("spans",), writes=("calls", "edges")),)
"""Of an import's derived steps, the one that finds anything to do in these rows, which state their own services,
deploys and kinds of metric, and spell names one way. The others would only make each step of an episode slower."""


def new_snapshot() -> Snapshot:
    """An empty snapshot."""
    return Snapshot.in_memory(synthetic=True, steps=STEPS)


def lab_writer(snapshot: Snapshot) -> Writer:
    """A writer that masks nothing, since an application of the lab has no secrets."""
    return snapshot.writer(WriteOptions(mask=False))


def store_rows(snapshot: Snapshot, rows: Iterable[Row]) -> None:
    """Stores `rows` with a `lab_writer`."""
    with lab_writer(snapshot) as writer:
        writer.write(rows)


def write_code(writer: Writer, history: RepositoryHistory, until: datetime) -> None:
    """Stores the commits made by `until` that the snapshot lacks, with their files. A time with no zone is UTC."""
    write_history(writer, [commit for commit in history.commits if commit.ts <= micros_of(until)])


def save_snapshot(snapshot: Snapshot) -> bytes:
    """The contents of a snapshot file, for `load_snapshot`."""
    with tempfile.TemporaryDirectory() as folder:
        snapshot.copy_to(path := Path(folder, "snapshot.duckdb"))
        return path.read_bytes()


def load_snapshot(saved: bytes | Path) -> Snapshot:
    """A writable copy, in memory, of what `save_snapshot` gave, or of a file that holds that."""
    if isinstance(saved, Path):
        return Snapshot.copy_of(saved, synthetic=True, steps=STEPS)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "snapshot.duckdb")).write_bytes(saved)
        return load_snapshot(path)
