"""The YAML of a lab incident: which application, and what may go wrong in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat

from rca_mcp.files.documents import Document, YamlFile
from rca_mcp.lab.application import APPLICATIONS, Application, load_application
from rca_mcp.lab.slips import KINDS

Mechanism = Literal[
    "crash",
    "leak",
    "slow_query",
    "provider_outage",
    "false_alarm",
    "cohort",
    "canary",
    "wrong_answers",
    "two_changes",
    "bad_rows",
    "overload",
    "unsafe_rollback",
    "new_traffic",
    "setting_drift",
]


class LabSettings(Document):
    """What a draw chooses from."""

    application: str
    """A built-in application's name, or a folder relative to the YAML."""
    mechanisms: dict[Mechanism, PositiveFloat] = Field(min_length=1)
    """Each with its weight."""
    faults: int = Field(default=1, ge=1, le=2)
    observers: float = Field(default=0.0, ge=0, le=1)
    """The chance of each misleading observer: a colleague's theory, a stale runbook and a dead exporter."""
    tickets: int = Field(default=3, ge=1, le=8)
    """How many of each fault's harmed customers write a ticket."""
    vague_tickets: float = Field(default=0.0, ge=0, le=1)
    """The chance that a ticket about a wrong answer doesn't say which figure is wrong."""
    mistaken_tickets: int = Field(default=0, ge=0, le=20)
    """How many customers write to doubt a figure that is right."""
    new_customers: int = Field(default=2, ge=1, le=10)
    """About how many harmless kinds of customer first come near an onset."""
    quiet: PositiveFloat = 1.0
    """Where a mechanism can cause either, how many times likelier wrong answers are than failures."""
    same_route: float = Field(default=0.0, ge=0, le=1)
    """The chance that two faults are made to harm the same route, so that they look like one."""
    without_slips: tuple[str, ...] = ()
    """Kinds of slip that never occur, so that another suite can test on them."""


class LabSpec(Document):
    """The contents of the YAML."""

    version: Literal[1]
    suite: str | None = None
    description: str = ""
    difficulty: str | None = None
    max_steps: int = Field(default=80, ge=1, le=500)
    lab: LabSettings


@dataclass(frozen=True)
class LabDefinition:
    """A lab incident, before a seed picks an instance of it."""

    name: str
    spec: LabSpec
    application: Application


def read_lab_definition(path: Path) -> LabDefinition:
    """Reads the YAML and its application, or raises an `InputError` that names the line."""
    file = YamlFile(path)
    spec = file.validate(LabSpec)
    if unknown := [kind for kind in spec.lab.without_slips if kind not in KINDS]:
        raise file.mistake(
            ("lab", "without_slips"), f"{unknown[0]} is no kind of slip; they are {', '.join(KINDS)}"
        )
    for folder in (APPLICATIONS / spec.lab.application, path.parent / spec.lab.application):
        if (folder / "application.yaml").is_file():
            return LabDefinition(path.stem, spec, load_application(folder.resolve()))
    built_in = ", ".join(sorted(one.parent.name for one in APPLICATIONS.glob("*/application.yaml")))
    raise file.mistake(
        ("lab", "application"), f"must be one of {built_in}, or a folder with application.yaml"
    )
