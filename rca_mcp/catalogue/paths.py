"""Tells what a name or a path is: an incident of some kind, a snapshot, a frozen set, or a folder of them."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

from rca_mcp.errors import InputError
from rca_mcp.files.documents import YamlFile
from rca_mcp.files.packaged import INCIDENTS
from rca_mcp.frozen_set import FrozenSet, built_in_sets, is_manifest, load_frozen_set

YAML_SUFFIXES = (".yaml", ".yml")
_EXPORTS = (".log", ".json", ".jsonl", ".ndjson", ".csv", ".parquet", ".gz", ".zst")
_DUCKDB_MARK = slice(8, 12), b"DUCK"
_YamlKind = Literal["lab", "manifest", "other"]


def is_lab_incident(path: Path) -> bool:
    """Whether the incident's YAML at `path` is one of the lab's."""
    return kind_of_yaml(path) == "lab"


def lab_file(name_or_path: str | Path) -> Path | None:
    """The YAML of a lab incident, from its name or path. None for anything else."""
    path = locate(name_or_path)
    if path.suffix.lower() not in YAML_SUFFIXES:
        return None
    if not path.exists():
        from rca_mcp.importers.datasets.suite_archives import on_disk

        path = on_disk(path)
    return path.absolute() if path.is_file() and is_lab_incident(path) else None


def kind_of_yaml(path: Path) -> _YamlKind:
    return _read_kind(path, path.stat().st_mtime_ns)


@lru_cache(64)
def _read_kind(path: Path, modified: int) -> _YamlKind:
    data = YamlFile(path).data
    return "manifest" if is_manifest(data) else "lab" if isinstance(data, dict) and "lab" in data else "other"


def manifest_file(name_or_path: str | Path) -> Path | None:
    """The manifest of a frozen set, from its built-in name or its path. None for any other suite."""
    if isinstance(name_or_path, str) and (built_in := built_in_sets().get(name_or_path)):
        return built_in
    path = locate(name_or_path)
    is_yaml = path.suffix.lower() in YAML_SUFFIXES and path.is_file()
    return path if is_yaml and kind_of_yaml(path) == "manifest" else None


def frozen_set(name_or_path: str | Path) -> FrozenSet | None:
    """The contents of `manifest_file`."""
    return load_frozen_set(path) if (path := manifest_file(name_or_path)) else None


def locate(name_or_path: str | Path) -> Path:
    """The path of a built-in incident's YAML, or else the path as given. `./name` reaches a file of that name."""
    if not str(name_or_path).strip():
        raise InputError(
            f"no incident, file or folder is called {str(name_or_path)!r}; `rca-mcp list` shows the catalogue"
        )
    if isinstance(name_or_path, str) and name_or_path.isidentifier() and name_or_path != "vocabulary":
        built_in = INCIDENTS / f"{name_or_path[:200].lower()}.yaml"
        if built_in.is_file():
            return built_in
    try:
        path = Path(name_or_path).expanduser()
        path.exists()
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{str(name_or_path)[:200]!r} is not a usable path: {getattr(error, 'strerror', error)}"
        ) from error
    return path


def incidents_in(folder: Path) -> list[Path]:
    """The incidents in `folder`: those among answer keys, or else its snapshots and YAML, if it has no exports."""
    from rca_mcp.importers.datasets.own_incidents import own_incidents

    files = sorted(folder.glob("[!.]*"))
    own = [file for file in files if is_snapshot(file) or _is_incident_yaml(file)]
    is_exports = any(file.suffix.lower() in _EXPORTS for file in files)
    past = own_incidents(folder)
    return sorted({*past, *own}) if past else [] if is_exports else own


def is_snapshot(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            where, mark = _DUCKDB_MARK
            return file.read(where.stop)[where] == mark or path.suffix == ".duckdb"
    except OSError as error:
        raise InputError(f"{path}: can't be read: {error.strerror}") from error


def _is_incident_yaml(path: Path) -> bool:
    """Whether the file is an incident, and not an answer key, a topology or some other YAML."""
    if path.suffix.lower() not in YAML_SUFFIXES or path.stem.endswith(".key"):
        return False
    try:
        data = YamlFile(path).data
    except InputError:
        return True  # Loading it will say what is wrong; skipping it would hide that.
    if is_manifest(data):
        return False
    return isinstance(data, dict) and "version" in data and ("suite" in data or "description" in data)


def key_file(path: Path) -> Path:
    """The path of the answer key: `NAME.key.yaml` beside `NAME.duckdb` or beside the folder `NAME`."""
    whole = path.absolute() if path.name else path.resolve()
    if not whole.exists():
        from rca_mcp.importers.datasets.suite_archives import on_disk

        whole = on_disk(whole)
    return whole.with_name(f"{whole.name if whole.is_dir() else whole.stem}.key.yaml")
