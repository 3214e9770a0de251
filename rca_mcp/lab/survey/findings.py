"""What a survey found, as `slips.json` stores it."""

import json
from functools import cache
from hashlib import blake2b
from typing import Literal

from pydantic import Field

from rca_mcp.errors import InputError
from rca_mcp.files.documents import Document
from rca_mcp.files.text_files import read_text, write_text
from rca_mcp.lab.application import Application
from rca_mcp.lab.slips import Slip

_MAX_BYTES = 20_000_000


class SurveyedSlip(Document):
    """A slip that passes the unit tests, and what it does to customers."""

    slip: Slip
    harm: Literal["failed", "slow", "wrong", "leak"]
    share: float
    """Of all visits, those that it harms."""
    cohort: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    spills: bool = False
    """A few customers outside the cohort were harmed too, or had wrong side effects."""
    routes: tuple[str, ...] = ()
    """Those on which customers first meet the harm."""
    services: tuple[str, ...] = ()
    """Those that the harmed requests pass through and that run the slip's file."""
    raises_in: str | None = None
    """The top frame of the exception that it leads to, as `path:function`."""
    raises_service: str | None = None
    flag: str | None = None
    """With this flag off, it harms nobody."""
    with_feature: str | None = None
    """It harms only together with this neutral feature."""
    with_slip: Slip | None = None
    """It harms only together with this slip, which is harmless alone too."""
    repair: str | None = None
    """It leaves bad rows, which this job mends."""


class SurveyFindings(Document):
    """The contents of `slips.json`."""

    version: Literal[1] = 1
    source: str
    """`source_digest` of the application that was surveyed."""
    tried: dict[str, int]
    """How many slips had each fate."""
    retried_routes: tuple[str, ...] = ()
    """Those on which a customer whose request fails keeps trying."""
    slips: tuple[SurveyedSlip, ...]
    harmless: tuple[Slip, ...] = ()
    """They pass the unit tests, and many customers reach them without harm."""


def source_digest(application: Application) -> str:
    """Changes with the application's code, features, traits or traffic."""
    parts = [
        application.files,
        application.spec.model_dump(include={"traits"}),
        {name: feature.model_dump() for name, feature in application.features.items()},
        [read_text(path, _MAX_BYTES) for path in sorted(application.folder.glob("traffic/*.py"))],
    ]
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


@cache
def load_findings(application: Application) -> SurveyFindings:
    """The application's survey. Raises an `InputError` if there is none, or if the application has changed since."""
    path, remedy = application.folder / "slips.json", f"python -m rca_mcp.lab.survey {application.folder}"
    try:
        findings = SurveyFindings.model_validate_json(read_text(path, _MAX_BYTES))
    except (InputError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged; write it with `{remedy}`") from error
    if findings.source != source_digest(application):
        raise InputError(f"{application.name} has changed since its survey; run `{remedy}`")
    return findings


def save_findings(application: Application, findings: SurveyFindings) -> None:
    """Writes `slips.json`, a slip to a line."""
    head = findings.model_dump_json(exclude={"slips", "harmless"})[:-1]
    lists = findings.model_dump(mode="json", include={"slips", "harmless"}, exclude_defaults=True)
    body = "".join(
        f',"{name}":[\n' + ",\n".join(json.dumps(one, separators=(",", ":")) for one in entries) + "\n]"
        for name, entries in lists.items()
    )
    write_text(application.folder / "slips.json", f"{head}{body}}}\n")
