"""`rca-mcp connect`: prints or writes the configuration that makes an MCP client start the server."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rca_mcp.cli.environment import NETWORK_VARIABLES, read_env_file, secret_variables
from rca_mcp.cli.options import (
    EnvFileOption,
    IncidentOption,
    KeepOption,
    LookbackOption,
    RecordOption,
    SeedOption,
    SourcesOption,
    refuse_beside_sources,
    require_sources,
)
from rca_mcp.cli.output import note, print_json, say

if TYPE_CHECKING:
    from rca_mcp.client.applications import ClientApp


def command(
    client: Annotated[
        Literal["claude-desktop", "claude-code", "codex", "cursor", "gemini", "vscode"],
        typer.Argument(metavar="CLIENT", case_sensitive=False, help="The application to configure."),
    ],
    incident: IncidentOption = None,
    seed: SeedOption = None,
    sources: SourcesOption = None,
    env_file: EnvFileOption = None,
    keep: KeepOption = None,
    max_lookback: LookbackOption = None,
    exam: Annotated[bool, typer.Option("--exam", help="Serve by exam rules.")] = False,
    record: RecordOption = None,
    results: Annotated[
        Literal["both", "text"],
        typer.Option(help="text: the model reads each result's text. both: structured content is sent too."),
    ] = "text",
    write: Annotated[
        bool, typer.Option("--write", help="Merge it into the client's file, after a backup.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="The client's file, if not the usual one."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, also with --write or for codex.")
    ] = False,
) -> None:
    """Print or write the configuration that connects a client."""
    import tomlkit

    from rca_mcp.client.applications import CLIENTS
    from rca_mcp.client.configuration import merge
    from rca_mcp.client.launch import server_command

    require_sources(sources, keep=keep, max_lookback=max_lookback, env_file=env_file)
    refuse_beside_sources(sources, incident=incident, seed=seed, exam=exam)
    app = CLIENTS[client]
    variables = _variables_to_pass(app, sources, env_file) if sources else []
    file = config or app.file()
    reference = incident and _from_any_folder(incident)
    words = server_command(
        incident=reference,
        seed=seed,
        # A link is not followed, since the paths inside the file start from where it appears to be.
        sources=sources and sources.absolute(),
        env_file=env_file and env_file.absolute(),
        keep=keep and keep.resolve(),
        max_lookback=max_lookback,
        exam=exam,
        record=record and record.resolve(),
        results=results,
    )
    if not write:
        if app.syntax == "TOML" and not as_json:
            say(tomlkit.dumps(app.document(words, variables)).rstrip())
        else:
            print_json(app.document(words, variables))
        note(f"This goes in {file}. Add --write to merge it in.")
        return
    merged = merge(app, words, file, variables)
    if as_json:
        print_json({"file": file, "changed": merged.changed, "backup": merged.backup})
    elif merged.changed:
        kept = f" The old file is {merged.backup}." if merged.backup else ""
        consent = f" {app.consent}," if app.consent else ""
        say(f"Wrote {file}.{kept} Restart {app.title},{consent} and ask it to investigate the incident.")
    else:
        say(f"{file} is up to date.")


def _variables_to_pass(app: "ClientApp", sources: Path, env_file: Path | None) -> list[str]:
    """The names of the variables that the client must hand to the server. It tells the user what is left to do."""
    in_file = read_env_file(env_file) if env_file else {}
    secrets = [name for name in secret_variables(sources) if name not in in_file]
    listed = ", ".join(secrets)
    if secrets and not app.passes_variables:
        note(
            f"Warning: {app.title} passes no variables to a server, so the sources that need {listed} will "
            "fail. Put NAME=value lines in a file that only you can read, and run this again with --env-file FILE."
        )
    elif secrets:
        note(f"Start {app.title} from a shell that exports {listed}, or use --env-file. No value is written.")
    network = [name for usual in NETWORK_VARIABLES for name in (usual, usual.lower()) if os.environ.get(name)]
    return secrets + [name for name in network if name not in in_file]


def _from_any_folder(incident: str) -> str:
    """A built-in name or an absolute path. An unknown incident is refused here, where the user sees why."""
    from rca_mcp import catalogue

    if any(entry.name == incident for entry in catalogue.entries()):
        return incident
    path = Path(incident).expanduser()
    if not path.exists():
        # An incident inside an archive has a path that is on no disk.
        catalogue.load_incident(incident).close()
    return str(path.resolve())
