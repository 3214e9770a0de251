"""Lists the incidents of a suite, without opening them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from rca_mcp.catalogue.paths import YAML_SUFFIXES, incidents_in, key_file, locate, manifest_file
from rca_mcp.errors import InputError, nearest
from rca_mcp.files.documents import YamlFile
from rca_mcp.files.packaged import INCIDENTS
from rca_mcp.frozen_set import FrozenSet, built_in_sets

TIERS = ("easy", "medium", "hard", "expert")
"""The difficulties, easiest first."""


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
    from rca_mcp.importers.datasets.own_incidents import warn_of_unused
    from rca_mcp.importers.datasets.suite_archives import on_disk

    given = locate(name_or_path)
    path = on_disk(given)
    if scenarios := find_scenarios(path):
        return [_scenario_entry(one, str(given / one.relative_to(path)), path) for one in scenarios]
    if not path.exists():
        raise unknown_name(name_or_path)
    files = incidents_in(path)
    found = [_entry(file, str(given / file.relative_to(path))) for file in files or [path]]
    if not any(key_file(file).exists() for file in files):
        return found
    warn_of_unused(path, files)
    name = given.resolve().name.split(".")[0]
    return [
        entry if entry.seeded else _own_entry(entry, file, path, name, number)
        for number, (entry, file) in enumerate(zip(found, files, strict=True), 1)
    ]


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
        tier = next((TIERS.index(word) for word in words if word in TIERS), len(TIERS))
        return entry.suite or "", "" if words[0] in TIERS else words[0], tier

    return tuple(sorted(found, key=lambda entry: (order(entry), entry.name)))


def _entry(path: Path, reference: str) -> CatalogueEntry:
    if path.suffix.lower() not in YAML_SUFFIXES:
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


def unknown_name(name_or_path: str | Path) -> InputError:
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
