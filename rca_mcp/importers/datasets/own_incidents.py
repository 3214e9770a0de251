"""A folder of a team's own past incidents: snapshots or exports, each with `NAME.key.yaml` beside it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.importers.datasets import find_scenarios
from rca_mcp.importers.datasets.suite_archives import on_disk

KEY_SUFFIX = ".key.yaml"

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_NO_INCIDENTS = ("node_modules", "__pycache__", "__MACOSX")
_MOST_DEPTH = 2

_log = logging.getLogger(__name__)


def own_incidents(folder: Path) -> list[Path]:
    """The incidents in `folder`, in order, with those that lack a key. Empty unless it is such a suite.

    Incidents may be grouped in folders, such as one for each year.
    """
    members = _members(folder, 1)
    keyed = [path for path in members if _has_key(path)]
    if len(keyed) == 1 and keyed[0].is_file() and keyed[0].parent == folder and len(_visible(folder)) > 2:
        # Exports with the snapshot that was made from them, or some other file that has a key, among them.
        return []
    return members if keyed else []


def warn_of_unused(folder: Path, incidents: Iterable[Path]) -> None:
    """Logs each folder or archive in `folder` that is not among `incidents`, and each key that belongs to none."""
    names = {name_of(path) for path in incidents}
    for path in _members(folder, 1):
        if (name := name_of(path)) not in names:
            _log.warning(
                "%s is left out; if it is an incident, put %s beside it", path.name, name + KEY_SUFFIX
            )
    for key in _visible(folder):
        if key.name.endswith(KEY_SUFFIX) and (name := key.name.removesuffix(KEY_SUFFIX)) not in names:
            _log.warning("%s is not used, as no folder or file beside it is called %s", key.name, name)


def refuse_suites(paths: Iterable[Path]) -> None:
    """Raises `InputError` if one of `paths` holds several incidents, which one snapshot would mix up."""
    for path in paths:
        folder = on_disk(path)
        found = (own_incidents(folder) or find_scenarios(folder)) if folder.is_dir() else []
        if len(found) > 1:
            raise InputError(
                f"{path} is a suite of {len(found)} incidents, not the exports of one; give one, such as "
                f"{path / found[0].relative_to(folder)}, or run `rca-mcp eval` on the suite as it is"
            )


def name_of(incident: Path) -> str:
    """What the incident's answer key is named after: a folder's name, or a file's without its last suffix."""
    return incident.name if incident.is_dir() else incident.stem


def _members(folder: Path, depth: int) -> list[Path]:
    members: dict[str, list[Path]] = {}
    for path in _visible(folder):
        if path.is_dir():
            inner = [] if _has_key(path) or depth == _MOST_DEPTH else _members(path, depth + 1)
            is_group = sum(map(_has_key, inner)) > 1 or any(one.is_dir() and _has_key(one) for one in inner)
            members.setdefault(path.name, inner if is_group else [path])
        elif path.suffix == ".duckdb":
            # It was made from the exports of the same name, with options that they may need.
            members[path.stem] = [path]
        elif path.name.endswith(_ARCHIVES) or (
            _has_key(path) and path.suffix not in (".yaml", ".yml", ".md")
        ):
            members.setdefault(path.stem, [path])
    return [path for paths in members.values() for path in paths]


def _has_key(path: Path) -> bool:
    return path.with_name(name_of(path) + KEY_SUFFIX).is_file()


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.name not in _NO_INCIDENTS)
