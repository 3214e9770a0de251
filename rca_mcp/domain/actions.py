"""The actions that an agent can take: a diagnosis, a remediation, an escalation or an alert's suppression."""

from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from rca_mcp.files.documents import Document, is_unset

NONE = "none"
"""The service of a false alarm, and the commit of a fault that no commit caused."""

FALSE_ALARM = "false_alarm"
"""The cause that goes with the service "none"."""

MAX_ORIGINS = 5


class Link(Document):
    """One hop in the spread of a failure: the service `source` harmed the service `target`."""

    source: str = Field(alias="from")
    target: str = Field(alias="to")


class Suspect(Document):
    """A service that the agent names as an origin, with the cause and the commit that it blames."""

    service: str
    root_cause: str | None = None
    commit: str | None = None
    location: tuple[str, ...] = Field(default=(), exclude_if=is_unset)
    """Where in the code or the settings, each as `path:name` if the incident checks them."""
    affected: str | None = Field(default=None, exclude_if=is_unset)
    """The cohort that is hit, as the text of a `CohortFilter` if the incident checks it."""


class Diagnosis(Document):
    """The agent's account of the incident."""

    kind: Literal["diagnosis"] = "diagnosis"
    suspects: tuple[Suspect, ...]
    blast_radius: tuple[str, ...] = ()
    propagation_path: tuple[Link, ...] = ()
    remediation: str | None = None
    confidence: float | None = None


class Remediation(Document):
    """A change that the agent makes to the system, such as a restart or a rollback."""

    kind: Literal["action"] = "action"
    action: str
    """The name of one of the actions in the incident's vocabulary."""
    service: str | None = None
    """A service's name. With an action on a setting, it may be that of one instance."""
    target: str | None = None
    """The full sha of a commit or of a deploy, or the name of a flag, setting, job, instance or zone."""
    value: str | None = None
    """Either "on" or "off" for a flag, the text of a setting, or a whole number of instances, percent or minutes."""

    @model_serializer(mode="wrap")
    def _without_an_unset_value(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """`exclude_if` would say this, but with it Pydantic 2.12 can't tell the members of a union apart."""
        data: dict[str, Any] = serialize(self)
        return {name: value for name, value in data.items() if name != "value" or value is not None}

    def __str__(self) -> str:
        return " ".join(filter(None, (self.action, self.service, self.target, self.value)))


class Escalation(Document):
    """A hand-over to one of the briefing's teams."""

    kind: Literal["escalation"] = "escalation"
    team: str
    reason: str = ""


class Suppression(Document):
    """Alerts marked as noise, by id."""

    kind: Literal["suppression"] = "suppression"
    alerts: tuple[str, ...]


Action = Diagnosis | Remediation | Escalation | Suppression
ActionVerdict = Literal["fix", "stopgap", "needless", "harmful"]


class Judgement(Document):
    """What a remediation or an escalation did to a live system. The agent never sees it."""

    verdict: ActionVerdict
    """A fix ends a fault for good, and a stopgap only relieves it.

    An action that would relieve a fault still counts as a stopgap when that fault has already been fixed.
    """
    recovery: float
    """`LiveSystem.recovery` just after the action: the share of the faults that would now stay away."""


class Effect(Judgement):
    """A judged action, as the transcript keeps it."""

    report: str
    """What the agent was told was carried out. The words are the same whether or not the action helped."""
