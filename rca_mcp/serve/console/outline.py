"""What the console's forms and tabs are made from: an incident's tools, tables, causes and actions."""

from dataclasses import dataclass
from typing import Self

from rca_mcp.domain.vocabulary import Entry
from rca_mcp.episode import Episode
from rca_mcp.snapshot.schema import TABLES


@dataclass(frozen=True)
class TableOutline:
    """A table that SQL can read."""

    name: str
    about: str
    columns: dict[str, str]


@dataclass(frozen=True)
class IncidentOutline:
    """The parts of an incident that say nothing of its answer."""

    tools: list[str]
    tables: list[TableOutline]
    """Those that have rows."""
    causes: dict[str, str]
    causes_are_closed: bool
    actions: dict[str, dict[str, object]]
    declares_arguments: bool

    @classmethod
    def of(cls, episode: Episode, *, may_read: bool) -> Self:
        """The outline of the episode's incident. Unless `may_read`, its data is left alone and no table is listed."""
        incident = episode.incident
        words = incident.vocabulary
        return cls(
            tools=episode.tool_names,
            tables=[
                TableOutline(name, table.about, table.columns)
                for name, table in TABLES.items()
                if may_read and incident.has(name)
            ],
            causes={name: entry.about for name, entry in words.causes.items()},
            causes_are_closed=words.closed or incident.capabilities.checks_answers,
            actions={name: _without_aliases(entry) for name, entry in words.actions.items()},
            declares_arguments=words.declares_arguments,
        )


def _without_aliases(entry: Entry) -> dict[str, object]:
    """Some aliases would give an answer away."""
    return entry.model_dump(
        include={"about", "applies_to", "target", "target_is_optional", "service", "value"}
    )
