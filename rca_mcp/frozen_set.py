"""A frozen set: a manifest of instances, each with its content hash and the rules that it is played by."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from rca_mcp.files.documents import Document, load_yaml
from rca_mcp.files.packaged import INCIDENTS

BUILT_IN_SETS = INCIDENTS / "sets"


class FrozenInstance(Document):
    """One instance, as it was when the set was frozen."""

    incident: str = Field(min_length=1)
    seed: int | None = Field(ge=0, lt=2**63)
    """None for a recorded incident."""
    content_hash: str = Field(pattern=r"^[0-9a-f]{16}$")
    rubric: str
    rubric_revision: int = Field(ge=0)
    max_steps: int | None = Field(ge=1)


class FrozenSet(Document):
    """The contents of a manifest. The set's name is that of its file."""

    version: Literal[1]
    description: str = ""
    paths: dict[str, str] = Field(default_factory=dict)
    """For each incident that isn't built in, its path from the manifest's folder."""
    instances: tuple[FrozenInstance, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _each_is_listed_once(self) -> Self:
        seen: set[tuple[str, int | None]] = set()
        for one in self.instances:
            if (one.incident, one.seed) in seen:
                raise ValueError(f"instances lists seed {one.seed} of {one.incident} twice")
            seen.add((one.incident, one.seed))
        return self

    @property
    def digest(self) -> str:
        """Identifies the instances and their rules, whatever their order, the set's name or where its files lie."""
        rows = sorted(
            json.dumps(
                [one.incident, one.seed, one.content_hash, one.rubric, one.rubric_revision, one.max_steps]
            )
            for one in self.instances
        )
        return hashlib.sha256("\n".join(rows).encode()).hexdigest()[:12]

    def as_yaml(self) -> str:
        """The manifest's text, with an instance to a line."""

        def flow(value: object) -> str:
            return json.dumps(value, ensure_ascii=False)

        head = self.model_dump(exclude={"instances"}, exclude_defaults=True)
        lines = [f"{name}: {flow(value)}" for name, value in head.items()]
        rows = [f"  - {flow(one.model_dump())}" for one in self.instances]
        return "\n".join([*lines, "instances:", *rows, ""])


def built_in_sets() -> dict[str, Path]:
    """The manifests that come with rca-mcp, by name."""
    return {path.stem: path for path in sorted(BUILT_IN_SETS.glob("*.yaml"))}


def is_manifest(data: object) -> bool:
    """Whether the data of a YAML file is meant as a frozen set."""
    return isinstance(data, dict) and "instances" in data


def load_frozen_set(path: Path) -> FrozenSet:
    """Reads a manifest, or raises an `InputError` that names the line."""
    return load_yaml(path, FrozenSet)
