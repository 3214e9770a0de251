"""Opens an incident, or an episode on it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rca_mcp.catalogue.paths import (
    YAML_SUFFIXES,
    incidents_in,
    is_lab_incident,
    is_snapshot,
    key_file,
    kind_of_yaml,
    locate,
)
from rca_mcp.catalogue.suites import unknown_name
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError
from rca_mcp.files.documents import load_yaml
from rca_mcp.incident import RECORDED_MAX_STEPS, Incident
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.digest import count_rows, digest_of_file, digest_of_rows

MAX_SEED = 2**63 - 1
MAX_ROWS_HASHED = 100_000
"""A snapshot or an import with more rows gets its content hash from its files, which is much faster."""


def open_episode(
    incident: str | Path,
    seed: int | None = None,
    *,
    exam: bool = False,
    rubric: str | Path | None = None,
    record: str | Path | None = None,
) -> Episode:
    """Starts an episode on a catalogue name or a path. Close it, or use it in a `with` block.

    `exam` keeps rewards and the answer out of all that the agent reads. `rubric` is a name or a YAML
    file in place of the incident's own. `record` is a folder that gets the transcript.
    """
    loaded = load_incident(incident, seed)
    try:
        return Episode(loaded, exam=exam, rubric=rubric, record=Path(record) if record else None)
    except BaseException:
        loaded.close()
        raise


def load_incident(name_or_path: str | Path, seed: int | None = None) -> Incident:
    """Opens a built-in incident, an incident's YAML, a snapshot file, a data set's scenario, or exports.

    The caller must close it. `seed` matters only for a simulated incident.
    """
    if seed is not None:
        if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed <= MAX_SEED:
            raise InputError(f"a seed is a whole number from 0 to {MAX_SEED}, not {seed!r}")
        seed = int(seed)  # Trainers pass NumPy's integers.
    # The simulator and the importers are slow to import, and an incident needs only one of them.
    path = locate(name_or_path)
    if path.suffix.lower() in YAML_SUFFIXES and path.is_file():
        if is_lab_incident(path):
            from rca_mcp.lab.opening import open_lab_incident

            return open_lab_incident(path, seed)
        if kind_of_yaml(path) == "manifest":
            raise InputError(
                f"{path} is a frozen set; give one of the incidents that `rca-mcp list` shows in it"
            )
        from rca_mcp.sim import simulate

        return simulate(path, seed)
    if is_snapshot(path):
        key, file_digest = _key_beside(path), digest_of_file(path.resolve())
        return _with_content_hash(_imported(path, Snapshot.open(path), key), lambda: file_digest)
    from rca_mcp.importers.datasets import find_scenarios, read_scenario
    from rca_mcp.importers.datasets.suite_archives import on_disk

    given, path = path, on_disk(path)
    if path != given and (is_snapshot(path) or path.suffix.lower() in YAML_SUFFIXES):
        return load_incident(path, seed)
    scenarios = find_scenarios(path)
    if len(scenarios) == 1:
        return _with_content_hash(read_scenario(scenarios[0]))
    if scenarios:
        first = given / scenarios[0].relative_to(path)
        raise InputError(f"{given} is a suite of {len(scenarios)} incidents; give one, such as {first}")
    if not path.exists():
        raise unknown_name(name_or_path)
    if own := incidents_in(path):
        first = given / own[0].relative_to(path)
        raise InputError(
            f"{given} is a suite of incidents, not a folder of exports; give one, such as {first}"
        )
    from rca_mcp.importers import read_exports
    from rca_mcp.importers.digest import digest_of_exports

    key = _key_beside(path)
    incident = _imported(path, read_exports(path), key)
    # A pipe can't be read a second time.
    is_stored = path.is_dir() or path.is_file()
    return _with_content_hash(incident, (lambda: digest_of_exports(path)) if is_stored else None)


def _key_beside(path: Path) -> AnswerKey | None:
    file = key_file(path)
    return load_yaml(file, AnswerKey) if file.exists() else None


def _imported(path: Path, snapshot: Snapshot, key: AnswerKey | None) -> Incident:
    incident = Incident(path.resolve().stem, snapshot)
    if key is None:
        return incident
    causes = incident.vocabulary.with_only_causes(key.causes)
    return replace(incident, key=key, max_steps=RECORDED_MAX_STEPS, vocabulary=causes)


def _with_content_hash(incident: Incident, digest_of_files: Callable[[], str] | None = None) -> Incident:
    """The incident with a hash of its data, page and answer key. No path or file time is part of it."""
    try:
        if digest_of_files and count_rows(incident.snapshot) > MAX_ROWS_HASHED:
            data = digest_of_files()
        else:
            data = digest_of_rows(incident.snapshot)
    except BaseException:
        incident.close()
        raise
    # The debrief is read only after the grade, so a reworded one is still the same incident.
    key = incident.key and incident.key.model_dump(mode="json", exclude_defaults=True, exclude={"debrief"})
    content = json.dumps([data, incident.summary, key], sort_keys=True)
    return replace(incident, content_hash=hashlib.sha256(content.encode()).hexdigest()[:16])
