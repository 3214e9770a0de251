"""An application of the lab, as its folder describes it.

| In the folder | Is |
|---|---|
| `repo/` | The company's repository at its newest, with no slip in it. `../kit/` is added to it |
| `application.yaml` | `ApplicationSpec` |
| `features/*.yaml` | Each a `FeatureFile`: the written commits |
| `traffic/` | A package that is a `customers.Traffic` |
"""

import importlib.util
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Literal, cast

from pydantic import Field

from rca_mcp.errors import InputError
from rca_mcp.files.documents import Document, load_yaml
from rca_mcp.files.packaged import INCIDENTS
from rca_mcp.files.text_files import read_text
from rca_mcp.lab.customers import Dice, Traffic

Files = Mapping[str, str]
"""A version of a repository: each file's text by its path."""

APPLICATIONS = INCIDENTS / "lab"
_MAX_FILE_BYTES = 1_000_000
_SOURCE_SUFFIXES = (".py", ".sql", ".toml", ".md")


class Trait(Document):
    """One way in which customers differ."""

    weights: dict[str, float] = Field(default_factory=dict)
    """How common each value is."""
    follows: str | None = None
    """An earlier trait that mostly decides this one, as a country does a currency."""
    usual: dict[str, str] = Field(default_factory=dict)
    """This trait's value for each value of that one."""
    exceptions: float = 0.0
    """The share of customers who take a value from `weights` all the same."""


class HotCache(Document):
    """A costly query on a busy route, which the database can't keep up with unless it is cached."""

    service: str
    location: str
    """The function that reads and fills the cache, as `path:function`."""
    slowness: float = 1.5
    """How many times slower the service's database is in an overload's incident, for that to sustain itself."""


class ApplicationSpec(Document):
    """The contents of `application.yaml`."""

    version: Literal[1]
    company: str
    domain: str
    """Of the authors' addresses. It ends in `.example`."""
    authors: dict[str, tuple[str, ...]]
    """Each team's invented members. `deploy/system.toml` gives each service's team."""
    traits: dict[str, Trait]
    hot_caches: tuple[HotCache, ...] = ()
    failovers: dict[str, str] = Field(default_factory=dict)
    """For a provider that has a stand-by, the flag that switches to it."""

    @property
    def engineers(self) -> list[str]:
        """The members of all teams."""
        return [name for team in self.authors.values() for name in team]


class Edit(Document):
    """One piece of a feature. `after` stands exactly once in the file, and `before` is what it replaced."""

    path: str
    before: str = ""
    after: str | None = None
    """None if the feature added the whole file."""


class Feature(Document):
    """A written commit. Any set of features can be undone together, and the unit tests then pass."""

    message: str
    edits: tuple[Edit, ...] = Field(min_length=1)
    neutral: bool = False
    """Customers get the same answers with and without it."""


class FeatureFile(Document):
    """The contents of one of `features/*.yaml`."""

    version: Literal[1]
    features: dict[str, Feature]


@dataclass(frozen=True, eq=False)
class Application:
    """One application, read from its folder."""

    name: str
    folder: Path
    spec: ApplicationSpec
    files: Files
    features: Mapping[str, Feature]
    traffic: Traffic

    def draw_traits(
        self, dice: Dice, factors: Mapping[tuple[str, str], float] | None = None
    ) -> dict[str, str]:
        """One customer's traits. `factors` multiplies the weights of some values; 0 leaves a value out."""
        traits: dict[str, str] = {}
        for name, trait in self.spec.traits.items():
            weights = trait.weights
            if factors:
                weights = {value: one * factors.get((name, value), 1) for value, one in weights.items()}
            is_exception = dice.chance(trait.exceptions)
            own = dice.weighted(weights) if weights else ""
            traits[name] = trait.usual[traits[trait.follows]] if trait.follows and not is_exception else own
        return traits


def without_feature(files: Files, feature: Feature) -> dict[str, str]:
    """`files` as they were before `feature`. Raises an `InputError` if its text is not there exactly once."""
    older = dict(files)
    for edit in feature.edits:
        if edit.path not in older or (edit.after is not None and older[edit.path].count(edit.after) != 1):
            raise InputError(f'{edit.path} must hold the text of "{feature.message[:60]}" exactly once')
        if edit.after is None:
            del older[edit.path]
        else:
            older[edit.path] = older[edit.path].replace(edit.after, edit.before)
    return older


@cache
def load_application(folder: Path) -> Application:
    """The application in `folder`. Its `traffic/` is run, so the folder must be trusted."""
    spec = load_yaml(folder / "application.yaml", ApplicationSpec)
    files = _read_tree(folder / "repo", "") | _read_tree(APPLICATIONS / "kit", "kit/")
    features: dict[str, Feature] = {}
    for path in sorted((folder / "features").glob("*.yaml")):
        features |= load_yaml(path, FeatureFile).features
    traffic = _load_traffic(folder / "traffic")
    return Application(folder.name, folder, spec, dict(sorted(files.items())), features, traffic)


def _load_traffic(package: Path) -> Traffic:
    # Two applications may have folders of one name, and the package's modules import each other by its name.
    name = f"lab_traffic_{blake2b(bytes(package), digest_size=6).hexdigest()}"
    source = importlib.util.spec_from_file_location(name, package / "__init__.py")
    if not (source and source.loader and (package / "__init__.py").is_file()):
        raise InputError(f"{package.parent} has no traffic/__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(source)
    source.loader.exec_module(module)
    return cast(Traffic, module)


def _read_tree(root: Path, prefix: str) -> dict[str, str]:
    paths = (path for path in root.rglob("*") if path.suffix in _SOURCE_SUFFIXES)
    return {
        prefix + name: read_text(path, _MAX_FILE_BYTES)
        for path in paths
        if not (name := path.relative_to(root).as_posix()).startswith(".")
    }
