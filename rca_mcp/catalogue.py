"""Finds an incident or a suite by its name or path, and opens the incident or an episode on it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError, nearest
from rca_mcp.files.documents import YamlFile, load_yaml
from rca_mcp.files.packaged import INCIDENTS
from rca_mcp.frozen_set import FrozenSet, built_in_sets, is_manifest, load_frozen_set
from rca_mcp.incident import RECORDED_MAX_STEPS, Incident
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.digest import count_rows, digest_of_file, digest_of_rows

MAX_SEED = 2**63 - 1
MAX_ROWS_HASHED = 100_000
"""A snapshot or an import with more rows gets its content hash from its files, which is much faster."""

_YAML = (".yaml", ".yml")
_EXPORTS = (".log", ".json", ".jsonl", ".ndjson", ".csv", ".parquet", ".gz", ".zst")
_TIERS = ("easy", "medium", "hard", "expert")
_DUCKDB_MARK = slice(8, 12), b"DUCK"

_YamlKind = Literal["lab", "manifest", "other"]


@dataclass(frozen=True)
class CatalogueEntry:
    """Describes one incident of a suite, without opening it."""

    name: str
    reference: str
    """Its built-in name or its path, as `load_incident` takes it."""
    suite: str | None = None
    description: str = ""
    seeded: bool = False
    """Whether each seed gives another instance."""
    neutral_name: str | None = None
    """What an agent may call it, where its own name or its place in the suite may give the answer away."""
    in_lab: bool = False
    """Whether it is one of the lab's, whose instances take a while to draw."""
    frozen_seeds: tuple[int | None, ...] = field(default=(), compare=False)
    """If the suite is a frozen set, the seeds that it has of this incident."""


Instance = tuple[CatalogueEntry, int | None]
"""An incident with a seed. None stands for its default seed, or for an incident that isn't simulated."""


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
    path = _locate(name_or_path)
    if path.suffix.lower() in _YAML and path.is_file():
        if is_lab_incident(path):
            from rca_mcp.lab.opening import open_lab_incident

            return open_lab_incident(path, seed)
        if _kind_of_yaml(path) == "manifest":
            raise InputError(
                f"{path} is a frozen set; give one of the incidents that `rca-mcp list` shows in it"
            )
        from rca_mcp.sim import simulate

        return simulate(path, seed)
    if _is_snapshot(path):
        key, file_digest = _key_beside(path), digest_of_file(path.resolve())
        return _with_content_hash(_imported(path, Snapshot.open(path), key), lambda: file_digest)
    from rca_mcp.importers.datasets import find_scenarios, read_scenario
    from rca_mcp.importers.datasets.suite_archives import on_disk

    given, path = path, on_disk(path)
    if path != given and (_is_snapshot(path) or path.suffix.lower() in _YAML):
        return load_incident(path, seed)
    scenarios = find_scenarios(path)
    if len(scenarios) == 1:
        return _with_content_hash(read_scenario(scenarios[0]))
    if scenarios:
        first = given / scenarios[0].relative_to(path)
        raise InputError(f"{given} is a suite of {len(scenarios)} incidents; give one, such as {first}")
    if not path.exists():
        raise _unknown(name_or_path)
    if own := _incidents_in(path):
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


def is_lab_incident(path: Path) -> bool:
    """Whether the incident's YAML at `path` is one of the lab's."""
    return _kind_of_yaml(path) == "lab"


def lab_file(name_or_path: str | Path) -> Path | None:
    """The YAML of a lab incident, from its name or path. None for anything else."""
    path = _locate(name_or_path)
    if path.suffix.lower() not in _YAML:
        return None
    if not path.exists():
        from rca_mcp.importers.datasets.suite_archives import on_disk

        path = on_disk(path)
    return path.absolute() if path.is_file() and is_lab_incident(path) else None


def _kind_of_yaml(path: Path) -> _YamlKind:
    return _read_kind(path, path.stat().st_mtime_ns)


@lru_cache(64)
def _read_kind(path: Path, modified: int) -> _YamlKind:
    data = YamlFile(path).data
    return "manifest" if is_manifest(data) else "lab" if isinstance(data, dict) and "lab" in data else "other"


def entries() -> list[CatalogueEntry]:
    """The built-in incidents, by suite and then from easy to hard."""
    return list(_entries())


def suite(name_or_path: str | Path) -> list[CatalogueEntry]:
    """The incidents of a suite's name, of one incident, of a frozen set, of a data set or of a folder."""
    if named := [entry for entry in _entries() if name_or_path in (entry.suite, entry.name)]:
        return named
    if manifest := manifest_file(name_or_path):
        return _frozen_entries(manifest)
    from rca_mcp.importers.datasets import find_scenarios
    from rca_mcp.importers.datasets.own_incidents import warn_of_lone_keys
    from rca_mcp.importers.datasets.suite_archives import on_disk

    given = _locate(name_or_path)
    path = on_disk(given)
    if scenarios := find_scenarios(path):
        return [_scenario_entry(one, str(given / one.relative_to(path)), path) for one in scenarios]
    if not path.exists():
        raise _unknown(name_or_path)
    files = _incidents_in(path)
    found = [_entry(file, str(given / file.relative_to(path))) for file in files or [path]]
    if not any(key_file(file).exists() for file in files):
        return found
    warn_of_lone_keys(path, files)
    name = given.resolve().name.split(".")[0]
    return [
        entry if entry.seeded else _own_entry(entry, file, path, name, number)
        for number, (entry, file) in enumerate(zip(found, files, strict=True), 1)
    ]


def manifest_file(name_or_path: str | Path) -> Path | None:
    """The manifest of a frozen set, from its built-in name or its path. None for any other suite."""
    if isinstance(name_or_path, str) and (built_in := built_in_sets().get(name_or_path)):
        return built_in
    path = _locate(name_or_path)
    is_yaml = path.suffix.lower() in _YAML and path.is_file()
    return path if is_yaml and _kind_of_yaml(path) == "manifest" else None


def frozen_set(name_or_path: str | Path) -> FrozenSet | None:
    """The contents of `manifest_file`."""
    return load_frozen_set(path) if (path := manifest_file(name_or_path)) else None


def instances(
    entries: Sequence[CatalogueEntry], seeds: Sequence[int] | None, default: Sequence[int | None] = (None,)
) -> list[Instance]:
    """Each incident with each of `seeds`, or else of `default`. A recorded one has one instance, whatever the seeds.

    A frozen set has only its own instances: all of them, or those among `seeds`.
    """

    def seeds_of(entry: CatalogueEntry) -> Sequence[int | None]:
        if entry.frozen_seeds:
            return [seed for seed in entry.frozen_seeds if seed is None or not seeds or seed in seeds]
        return seeds or default if entry.seeded else (None,)

    if not (found := [(entry, seed) for entry in entries for seed in seeds_of(entry)]):
        raise InputError("the frozen set has none of these seeds; leave out --seeds to get all of its own")
    return found


def _frozen_entries(manifest: Path) -> list[CatalogueEntry]:
    file = YamlFile(manifest)
    frozen, found = file.validate(FrozenSet), dict[str, CatalogueEntry]()
    for index, one in enumerate(frozen.instances):
        if not (entry := found.get(one.incident) or _listed_entry(file, frozen, one.incident)):
            raise file.mistake(
                ("instances", index, "incident"), "must be built in, or have an entry in paths"
            )
        if entry.seeded != (one.seed is not None):
            raise file.mistake(
                ("instances", index, "seed"), "must be null for a recorded incident, and only then"
            )
        found[one.incident] = replace(entry, frozen_seeds=(*entry.frozen_seeds, one.seed))
    return list(found.values())


def _listed_entry(file: YamlFile, frozen: FrozenSet, name: str) -> CatalogueEntry | None:
    """The incident that a manifest calls `name`."""
    if name not in frozen.paths:
        return next((entry for entry in _entries() if entry.name == name), None)
    path = file.path.resolve().parent / frozen.paths[name]
    try:
        found = [] if manifest_file(path) else suite(path)
    except InputError as error:
        raise file.mistake(("paths", name), str(error)) from error
    if len(found) != 1:
        raise file.mistake(("paths", name), "must be one incident, and not a suite")
    return replace(found[0], name=name)


@cache
def _entries() -> tuple[CatalogueEntry, ...]:
    found = [_entry(path, path.stem) for path in INCIDENTS.glob("*.yaml") if path.stem != "vocabulary"]

    def order(entry: CatalogueEntry) -> tuple[str, str, int]:
        words = entry.name.split("_")
        tier = next((_TIERS.index(word) for word in words if word in _TIERS), len(_TIERS))
        return entry.suite or "", "" if words[0] in _TIERS else words[0], tier

    return tuple(sorted(found, key=lambda entry: (order(entry), entry.name)))


def _entry(path: Path, reference: str) -> CatalogueEntry:
    if path.suffix.lower() not in _YAML:
        return CatalogueEntry(path.resolve().stem, reference)
    data = YamlFile(path).data
    fields = data if isinstance(data, dict) else {}
    description = str(fields.get("description", ""))
    return CatalogueEntry(
        path.stem, reference, fields.get("suite"), description, seeded=True, in_lab="lab" in fields
    )


def _scenario_entry(path: Path, reference: str, folder: Path) -> CatalogueEntry:
    """A data set's scenario, which was found in `folder`."""
    from rca_mcp.importers.datasets import opsbench

    if opsbench.scenarios_at(path):
        # Numbers would follow the categories, and `folder` may be named after one.
        name = opsbench.name_of(path)
        neutral = f"case_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
        return CatalogueEntry(name, reference, opsbench.SUITE, neutral_name=neutral)
    # One of Nezha's is named by its time of day, and needs its day in front.
    name = f"{path.parent.name}/{path.name}" if path.name[:1].isdigit() and not path.exists() else path.name
    return CatalogueEntry(name, reference, folder.resolve().name)


def _own_entry(
    entry: CatalogueEntry, path: Path, folder: Path, suite_name: str, number: int
) -> CatalogueEntry:
    """One of a team's past incidents, which lies at `path` in `folder`."""
    key = key_file(path)
    name = "/".join([*path.parent.relative_to(folder).parts, key.name.removesuffix(".key.yaml")])
    lack = f"No answer key, so it can be served but not graded. To grade it, write {key.name} beside it."
    return CatalogueEntry(
        name,
        entry.reference,
        suite_name,
        "" if key.exists() else lack,
        neutral_name=f"{suite_name}_{number:02}",
    )


def _locate(name_or_path: str | Path) -> Path:
    """The path of a built-in incident's YAML, or else the path as given. `./name` reaches a file of that name."""
    if not str(name_or_path).strip():
        raise _unknown(name_or_path)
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


def _unknown(name_or_path: str | Path) -> InputError:
    """The error for a name that is no incident, with the nearest names."""
    name = str(name_or_path)
    if members := [entry.name for entry in _entries() if entry.suite == name]:
        return InputError(f"{name} is a suite; give one of its incidents: {', '.join(members)}")
    if name in built_in_sets():
        return InputError(
            f"{name} is a frozen set; give one of the incidents that `rca-mcp list {name}` shows"
        )
    known = [*(one for entry in _entries() for one in (entry.suite, entry.name) if one), *built_in_sets()]
    close = nearest(name, known, 3)
    hint = f"did you mean {' or '.join(close)}? " if close else ""
    return InputError(
        f"no incident, file or folder is called {name!r}; {hint}`rca-mcp list` shows the catalogue"
    )


def _incidents_in(folder: Path) -> list[Path]:
    """The incidents in `folder`: those among answer keys, or else its snapshots and YAML, if it has no exports."""
    from rca_mcp.importers.datasets.own_incidents import own_incidents

    files = sorted(folder.glob("[!.]*"))
    own = [file for file in files if _is_snapshot(file) or _is_incident_yaml(file)]
    is_exports = any(file.suffix.lower() in _EXPORTS for file in files)
    past = own_incidents(folder)
    return sorted({*past, *own}) if past else [] if is_exports else own


def _is_snapshot(path: Path) -> bool:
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
    if path.suffix.lower() not in _YAML or path.stem.endswith(".key"):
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
