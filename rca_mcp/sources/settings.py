"""The settings that every source has."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from rca_mcp.files.documents import Document
from rca_mcp.importers.records import ROLES


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path.expanduser()).absolute()


SettingsPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path in a source's settings. A relative one starts at the folder of sources.yaml."""


class SourceSettings(Document):
    """The keys that every entry of sources.yaml may have, besides `type`."""

    name: str | None = Field(None, min_length=1, max_length=80)
    """What the summary and the notes call the source. By default, its type."""
    service: str | None = None
    """The service of records that name none."""
    fields: dict[str, str] = Field(default_factory=dict)
    """The field that holds the time, service, level and so on, as with `import --field`."""
    late_seconds: float = Field(120, ge=0)
    """How long a record may take to arrive. The next fetch reads that much of the recent past again."""

    @field_validator("fields")
    @classmethod
    def _has_known_roles(cls, fields: dict[str, str]) -> dict[str, str]:
        if not fields.keys() <= ROLES.keys():
            raise ValueError(f"the roles are {', '.join(ROLES)}")
        return fields
