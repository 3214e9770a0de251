"""The answer key: what really happened. It stays with the grader."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rca_mcp.domain.actions import MAX_ORIGINS, NONE, Escalation, Link, Remediation
from rca_mcp.domain.proven_fault import ProvenFault
from rca_mcp.files.documents import Document, is_unset

MAX_CAUSES = 200


class Origin(Document):
    """Where one fault began. A false alarm has one origin, whose service is "none"."""

    service: str = Field(min_length=1)
    aliases: tuple[str, ...] = ()
    root_cause: str | None = None
    """The name of a cause, as in `incidents/vocabulary.yaml`. If it is None, any cause counts as right."""
    commit: str = Field(default=NONE, min_length=4)


class RequiredEvidence(Document):
    """A piece of evidence that the agent should see: a result of `tool` that shows something about `service`."""

    tool: str
    service: str
    shows: str | None = None
    """Text that the tool's result must contain for the incident to be fair; `audit` checks it."""
    arguments: dict[str, Any] = Field(default_factory=dict, exclude_if=is_unset)
    """All the arguments of the call that shows it, where `service` alone is not enough."""


class AnswerKey(Document):
    """Everything that any rubric compares a transcript with."""

    version: Literal[1] = 1
    rubric: str = "origin"
    """The name of the rubric to grade with. A key with `service` and `commit` at its top defaults to `culprit`."""
    origins: tuple[Origin, ...] = Field(min_length=1, max_length=MAX_ORIGINS)
    blast_radius: tuple[str, ...] = ()
    """The services that suffered, without the origins."""
    propagation_path: tuple[Link, ...] = ()
    edge_overlap_threshold: float = Field(default=1.0, ge=0, le=1)
    """The share of the path's edges that a diagnosis must name to pass the `chain` formula."""
    remediation: str | None = None
    """The kind of remedy, in RootCauseBench's words: rollback, roll-forward, failover and so on."""
    fixes: tuple[Remediation | Escalation, ...] = ()
    """The actions that together bring lasting recovery. None of them counts as needless, in whatever order."""
    decoys: tuple[str, ...] = ()
    """The shas of commits that look like the cause and are not."""
    noise_alerts: tuple[str, ...] = ()
    """Ids of alerts that have nothing to do with the incident."""
    evidence: tuple[RequiredEvidence, ...] = ()
    optimal_steps: int | None = Field(default=None, ge=1)
    difficulty: str | None = None
    fault: str | None = None
    """The fault's name, for grouping results; several are joined by "+"."""
    debrief: str = ""
    causes: dict[str, str] = Field(default_factory=dict, max_length=MAX_CAUSES)
    """The causes that the agent chooses from, each with what it means. This alone is shown to the agent."""
    faults: tuple[ProvenFault, ...] = Field(default=(), max_length=MAX_ORIGINS, exclude_if=is_unset)
    """What the `lab` formula grades by. If `origins` is left out, it gets one origin for each of their commits."""
    expected_harm: float | None = Field(default=None, ge=0, exclude_if=is_unset)
    """How many requests are harmed in a minute if nobody acts."""

    @model_validator(mode="after")
    def _the_cause_is_listed(self) -> Self:
        for origin in self.origins:
            if self.causes and origin.root_cause and origin.root_cause not in self.causes:
                raise ValueError(f"causes must include the root_cause {origin.root_cause}")
        return self

    @model_validator(mode="before")
    @classmethod
    def _one_origin_may_stand_at_the_top(cls, data: Any) -> Any:
        if isinstance(data, dict) and "origins" not in data and "service" in data:
            origin = {name: data[name] for name in Origin.model_fields if name in data}
            rest = {name: value for name, value in data.items() if name not in origin}
            return ({"rubric": "culprit"} if "commit" in origin else {}) | rest | {"origins": [origin]}
        return data

    @model_validator(mode="before")
    @classmethod
    def _origins_follow_from_faults(cls, data: Any) -> Any:
        if isinstance(data, dict) and "origins" not in data and isinstance(data.get("faults"), list | tuple):
            faults = [ProvenFault.model_validate(fault) for fault in data["faults"]]
            return (
                {"rubric": "lab"} | data | {"origins": [one for fault in faults for one in _origins(fault)]}
            )
        return data


def _origins(fault: ProvenFault) -> list[Origin]:
    """An origin for each commit. Each takes the service at its commit's position, and the others as aliases."""
    origins = []
    for position, commit in enumerate(fault.commits or (NONE,)):
        service = fault.services[min(position, len(fault.services) - 1)]
        others = tuple(name for name in fault.services if name != service)
        origins.append(Origin(service=service, aliases=others, commit=commit))
    return origins
