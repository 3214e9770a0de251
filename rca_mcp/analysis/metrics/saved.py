"""What `interpret` makes of a large import's metrics, saved in the snapshot so that no episode repeats the work.

It is a cache, in tables of its own that an agent's SQL can't read. A file without it gives the same results, more
slowly. So does one whose samples were edited, or that was made by other code.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import duckdb

from rca_mcp.analysis.metrics.interpret import Outline, ServiceMetrics, interpret
from rca_mcp.analysis.metrics.packing import (
    Packed,
    SourceCounts,
    meaning_from,
    pack_series,
    plain_meaning,
    unpack_counts,
    unpack_series,
)
from rca_mcp.analysis.series import Meanings, OneService, SeriesReader
from rca_mcp.files.packaged import digest_of_files
from rca_mcp.garbage import rare_collections
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.meta import read_meta, write_meta

MIN_SAMPLES = 500_000
"""With fewer, an episode does the work in under a second."""
MAX_SAMPLES = 50_000_000
"""The work takes about 100 bytes of memory for each, and a cache is no reason for an import to fail."""

_KEY = "interpreted_metrics"
"""In `meta`, what the table of the same name was worked out from."""
_COUNTS = "interpreted_counts"
_DAMAGED = (duckdb.Error, zlib.error, ValueError, TypeError, LookupError)


def save_metrics(snapshot: Snapshot, end_of_data: Callable[[], datetime]) -> None:
    """Saves the interpreted metrics, if there are many. Call it when they are final."""
    if not MIN_SAMPLES <= snapshot.rows("SELECT count(*) FROM metrics")[0][0] <= MAX_SAMPLES:
        return
    reader, undated = SeriesReader(snapshot), end_of_data()
    metrics = interpret(reader.read(undated), reader.classifier)
    meanings = [[metric, kind, plain_meaning(meaning)] for (metric, kind), meaning in reader.meanings.items()]
    with snapshot.cursor() as cursor:
        cursor.execute(
            f"""
            CREATE TABLE {_KEY} (service VARCHAR, outline VARCHAR, about VARCHAR, numbers BLOB);
            CREATE TABLE {_COUNTS} (
                service VARCHAR, position INTEGER,
                -- Each value is compressed by itself. DuckDB would decompress all the rows to read one.
                about BLOB USING COMPRESSION uncompressed, numbers BLOB USING COMPRESSION uncompressed
            )
            """
        )
        cursor.begin()
        for service, own in metrics.items():
            outline = asdict(own.outline) | {"common_labels": sorted(own.outline.common_labels)}
            series, counts = pack_series(own.series)
            cursor.execute(f"INSERT INTO {_KEY} VALUES (?, ?, ?, ?)", [service, json.dumps(outline), *series])
            for position, (about, numbers) in enumerate(counts):
                blobs = zlib.compress(about.encode(), 1), zlib.compress(numbers, 1)
                cursor.execute(f"INSERT INTO {_COUNTS} VALUES (?, ?, ?, ?)", [service, position, *blobs])
        write_meta(cursor, _KEY, json.dumps({"basis": _basis(cursor, undated), "meanings": meanings}))
        cursor.commit()


@rare_collections()
def load_metrics(snapshot: Snapshot, undated: datetime) -> dict[str | None, ServiceMetrics] | None:
    """What `interpret` would give for a snapshot file, if that was saved and still holds."""
    if snapshot.file is None:
        return None
    try:
        with snapshot.cursor() as cursor:
            saved = json.loads(read_meta(cursor, _KEY) or "null")
            if not saved or saved["basis"] != _basis(cursor, undated):
                return None
            rows = cursor.execute(
                f"SELECT service, outline, about, numbers FROM {_KEY} ORDER BY rowid"
            ).fetchall()
        meanings = {(metric, kind): meaning_from(plain) for metric, kind, plain in saved["meanings"]}
        return {
            service: _SavedService(snapshot, service, meanings, undated).load(outline, Packed(about, numbers))
            for service, outline, about, numbers in rows
        }
    except _DAMAGED:
        return None


@dataclass(frozen=True)
class _SavedService:
    snapshot: Snapshot
    service: str | None
    meanings: Meanings
    undated: datetime

    def load(self, outline: str, series: Packed) -> ServiceMetrics:
        plain = json.loads(outline)
        return ServiceMetrics(
            unpack_series(series, cache(self._read_counts)),
            Outline(**plain | {"common_labels": frozenset(map(tuple, plain["common_labels"]))}),
            lambda: self._interpret().stored,
        )

    def _read_counts(self, position: int) -> SourceCounts:
        try:
            with self.snapshot.cursor() as cursor:
                (row,) = cursor.execute(
                    f"SELECT about, numbers FROM {_COUNTS} WHERE service IS NOT DISTINCT FROM ? AND position = ?",
                    [self.service, position],
                ).fetchall()
            about, numbers = map(zlib.decompress, row)
            return unpack_counts(Packed(about.decode(), numbers))
        except _DAMAGED:
            return unpack_counts(pack_series(self._interpret().series)[1][position])

    def _interpret(self) -> ServiceMetrics:
        reader = SeriesReader(self.snapshot, OneService(self.service, self.meanings))
        return interpret(reader.read(self.undated), reader.classifier)[self.service]


def _basis(connection: duckdb.DuckDBPyConnection, undated: datetime) -> list[str]:
    ((samples, described),) = connection.execute(
        """
        SELECT (SELECT sum(hash(ts, service, metric, value, labels, kind)) FROM metrics),
               (SELECT sum(hash(rowid, metric_metadata)) FROM metric_metadata)
        """
    ).fetchall()
    return [_code_digest(), str(undated), str(samples), str(described)]


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[2]
    own = [path for path in sorted(Path(__file__).parent.iterdir()) if path.is_file()]
    return digest_of_files([*own, package / "analysis" / "series.py", package / "domain" / "metric_roles.py"])
