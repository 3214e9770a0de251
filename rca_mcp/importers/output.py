"""Writing a snapshot file whole or not at all."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.analysis.log_summary import save_log_summary
from rca_mcp.analysis.metrics.saved import save_metrics
from rca_mcp.errors import InputError, RcaError
from rca_mcp.garbage import rare_collections
from rca_mcp.snapshot import TABLES, Snapshot
from rca_mcp.snapshot.exception_patterns import store_exception_patterns
from rca_mcp.snapshot.file import OFFLINE
from rca_mcp.snapshot.schema import FORMAT_VERSION, create_statements

MEMORY_LIMIT = "2GB"
"""DuckDB's share. It spills to the scratch folder beyond that."""

# At the end DuckDB would merge the batches' partly filled row groups, which compresses them again and renumbers rows.
_CONFIG: dict[str, Any] = {**OFFLINE, "memory_limit": MEMORY_LIMIT, "max_vacuum_tasks": 0}
_SUFFIX = ".part"


@contextmanager
def new_snapshot(path: Path) -> Iterator[tuple[Snapshot, Path]]:
    """An empty snapshot and a scratch folder. The snapshot becomes `path` only if the block succeeds."""
    target = path.resolve()
    try:
        _check_replaceable(path)
        with rare_collections(), _scratch_beside(target) as scratch:
            draft = scratch / "draft.duckdb"
            with duckdb.connect(str(draft), config=_CONFIG) as connection:
                # Without its version, what a killed import leaves behind is no snapshot to any reader.
                connection.execute(f"{create_statements()} DELETE FROM meta")
                snapshot = Snapshot(connection)
                yield snapshot, scratch
                snapshot.catch_up(*TABLES)
                store_exception_patterns(connection)
                save_log_summary(snapshot)
                save_metrics(snapshot, lambda: AnalysisCache(snapshot).opened)
                connection.execute(
                    f"INSERT INTO meta VALUES ('format_version', '{FORMAT_VERSION}'); CHECKPOINT"
                )
            draft.replace(target)
    except OSError as error:
        raise RcaError(f"{path}: not written: {error.strerror}; nothing was changed") from error
    except (duckdb.OperationalError, duckdb.FatalException) as error:
        cause = str(error).splitlines()[0].rpartition('": ')[2]
        raise RcaError(f"{path}: not written: {cause}; nothing was changed") from error


def _check_replaceable(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"{path}: its folder does not exist; create it first")
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(12)
        if not start or start.endswith(b"DUCK"):
            return
    raise InputError(f"{path}: exists and is not a snapshot, so it won't be replaced; give -o another name")


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """A private folder on the same disk. Those of imports that were killed are removed first."""
    prefix = f".{path.name}."
    for lock in path.parent.glob(f"{glob.escape(prefix)}*{_SUFFIX}/lock"):
        with suppress(duckdb.Error):
            duckdb.connect(str(lock)).close()
            shutil.rmtree(lock.parent, ignore_errors=True)
    scratch = Path(tempfile.mkdtemp(_SUFFIX, prefix, path.parent))
    try:
        # An open database is a lock that works on every system, and that dies with its process.
        with duckdb.connect(str(scratch / "lock"), config={"threads": 1}):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
