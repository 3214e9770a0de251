"""What `interpret` makes of a large import's metrics, saved in the snapshot so that no episode repeats the work.

It is a cache, in a table of its own that an agent's SQL can't read. A file without it gives the same results, more
slowly. So does one whose samples were edited, or that was made by other code. It holds JSON and numbers and no
pickle, since people pass snapshots on.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.metrics.counts import Counts
from rca_mcp.analysis.metrics.interpret import Outline, ServiceMetrics, StoredSeries, interpret
from rca_mcp.analysis.metrics.meaning import Meaning
from rca_mcp.analysis.series import Meanings, OneService, Series, SeriesReader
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
_NUMBER_TYPES = {name: np.dtype(name) for name in ("<f4", "<f8", "<i8")}
_SERIES_FIELDS = [one.name for one in fields(Series)]
_COUNTS_FIELDS = [one.name for one in fields(Counts)]


def save_metrics(snapshot: Snapshot, end_of_data: Callable[[], datetime]) -> None:
    """Saves the interpreted metrics, if there are many. Call it when they are final."""
    if not MIN_SAMPLES <= snapshot.rows("SELECT count(*) FROM metrics")[0][0] <= MAX_SAMPLES:
        return
    reader, undated = SeriesReader(snapshot), end_of_data()
    metrics = interpret(reader.read(undated), reader.classifier)
    meanings = [[metric, kind, _plain(meaning)] for (metric, kind), meaning in reader.meanings.items()]
    with snapshot.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {_KEY} (service VARCHAR, about VARCHAR, numbers BLOB)")
        cursor.begin()
        for service, own in metrics.items():
            packer = _Packer()
            outline = asdict(own.outline) | {"common_labels": sorted(own.outline.common_labels)}
            about = {
                "outline": outline,
                "series": list(map(packer.series, own.series)),
                "parts": packer.parts,
            }
            cursor.execute(
                f"INSERT INTO {_KEY} VALUES (?, ?, ?)", [service, json.dumps(about), packer.numbers]
            )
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
            rows = cursor.execute(f"SELECT service, about, numbers FROM {_KEY} ORDER BY rowid").fetchall()
        meanings = {(metric, kind): _meaning(plain) for metric, kind, plain in saved["meanings"]}
        return {
            service: ServiceMetrics(
                *_unpacked(json.loads(about), numbers),
                partial(_read_stored, snapshot, service, meanings, undated),
            )
            for service, about, numbers in rows
        }
    except (duckdb.Error, ValueError, TypeError, LookupError):
        return None


def _read_stored(
    snapshot: Snapshot, service: str | None, meanings: Meanings, undated: datetime
) -> StoredSeries:
    reader = SeriesReader(snapshot, OneService(service, meanings))
    return interpret(reader.read(undated), reader.classifier)[service].stored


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


def _plain(meaning: Meaning) -> dict[str, Any]:
    return vars(meaning) | {"subject": sorted(meaning.subject)}


def _meaning(plain: Mapping[str, Any]) -> Meaning:
    return Meaning(**{**plain, "subject": frozenset(plain["subject"])})


class _Packer:
    """Turns series into JSON. An array, a meaning or a list of labels becomes its index in `parts`, as `[index]`."""

    def __init__(self) -> None:
        self.parts: list[tuple[str, Any]] = []
        self.numbers = bytearray()
        self._indexes: dict[object, int] = {}

    def series(self, series: Series) -> list[Any]:
        return [self._value(getattr(series, name)) for name in _SERIES_FIELDS]

    def _value(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray | Meaning | Counts | list):
            return value
        key = value if isinstance(value, Meaning) else id(value)
        if key not in self._indexes:
            self.parts.append(self._part(value))
            self._indexes[key] = len(self.parts) - 1
        return [self._indexes[key]]

    def _part(self, value: NDArray[Any] | Meaning | Counts | list[Any]) -> tuple[str, Any]:
        if isinstance(value, Meaning):
            return "meaning", _plain(value)
        if isinstance(value, Counts):
            return "counts", [self._value(getattr(value, name)) for name in _COUNTS_FIELDS]
        if isinstance(value, list):
            return "labels", value
        # Counts of requests are most of the numbers, and fit in half the room.
        with np.errstate(over="ignore"):
            short = value.astype("<f4")
        saved = short if value.dtype.kind == "f" and (short == value).all() else value
        place = [value.dtype.str, saved.dtype.str, value.shape, len(self.numbers)]
        self.numbers += saved.tobytes()
        return "array", place


def _unpacked(about: Mapping[str, Any], numbers: bytes) -> tuple[list[Series], Outline]:
    parts: list[Any] = []

    def values(packed: list[Any]) -> list[Any]:
        return [parts[one[0]] if type(one) is list else one for one in packed]

    for kind, part in about["parts"]:
        if kind == "array":
            dtype, saved_dtype, shape, offset = part
            parts.append(
                np.ndarray(shape, _NUMBER_TYPES[saved_dtype], numbers, offset).astype(_NUMBER_TYPES[dtype])
            )
        else:
            parts.append(
                Counts(*values(part)) if kind == "counts" else _meaning(part) if kind == "meaning" else part
            )
    outline = about["outline"] | {"common_labels": frozenset(map(tuple, about["outline"]["common_labels"]))}
    return [Series(*values(one)) for one in about["series"]], Outline(**outline)
