"""The options that `import` and `pull` share, and the parsing of their values."""

import re
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated

import typer

from rca_mcp.errors import InputError, nearest

GitOption = Annotated[
    list[Path] | None,
    typer.Option("--git", metavar="REPO", help="Read commits, diffs and source code from this checkout."),
]
NoCodeOption = Annotated[
    bool, typer.Option("--no-code", help="Leave out the source files of --git. Diffs are still stored.")
]
ServiceOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The service of records that name none.")
]
TimeZoneOption = Annotated[
    str | None,
    typer.Option(
        "--time-zone",
        "--timezone",
        "--tz",
        metavar="ZONE",
        help="The zone of times that have none, such as Europe/Berlin or +02:00.",
    ),
]
NoMaskOption = Annotated[bool, typer.Option("--no-mask", help="Keep tokens, keys and passwords as they are.")]


def zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, available_timezones

    from rca_mcp.importers.times import zone_of_offset

    if name.upper() in ("UTC", "Z", "GMT"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([-+](?:[01]?\d|[01]\d:?[0-5]\d))", name):
        return zone_of_offset(offset[1])
    known = {zone.casefold(): zone for zone in available_timezones()}
    if name.casefold() not in known:
        like = ", ".join(nearest(name, known.values(), most=3)) or "Europe/Berlin"
        raise InputError(
            f"--time-zone: {name!r} is unknown; give a name such as {like}, or an offset such as +02:00"
        )
    return ZoneInfo(known[name.casefold()])


def role_and_field(text: str) -> tuple[str, str]:
    from rca_mcp.importers.records import ROLES

    role, _, name = text.partition("=")
    if role not in ROLES or not name:
        raise InputError(f"--field: write ROLE=NAME, not {text!r}; the roles are {', '.join(ROLES)}")
    return role, name
