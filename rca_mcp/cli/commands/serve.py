"""`rca-mcp serve`"""

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Literal

import typer

from rca_mcp.cli.environment import load_env_file
from rca_mcp.cli.options import (
    EnvFileOption,
    IncidentOption,
    KeepOption,
    LookbackOption,
    RecordOption,
    RubricOption,
    SeedOption,
    SourcesOption,
    refuse_beside_sources,
    require_sources,
)
from rca_mcp.cli.output import log_to_stderr, note
from rca_mcp.errors import InputError
from rca_mcp.garbage import rare_collections
from rca_mcp.serve.settings import (
    DEFAULT_HOST,
    DEFAULT_IDLE_SECONDS,
    DEFAULT_LOOKBACK_HOURS,
    DEFAULT_MAX_EPISODES,
    DEFAULT_MAX_LAB_EPISODES,
    DEFAULT_MAX_LIVE_EPISODES,
    DEFAULT_OPENENV_WAIT_SECONDS,
    DEFAULT_PORT,
    DEFAULT_WAIT_SECONDS,
    Access,
    Settings,
)


def command(
    incident: IncidentOption = None,
    seed: SeedOption = None,
    offer: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="An incident or data set that callers may start too. Repeatable."),
    ] = None,
    sources: SourcesOption = None,
    env_file: EnvFileOption = None,
    keep: KeepOption = None,
    max_lookback: LookbackOption = None,
    exam: Annotated[
        bool, typer.Option("--exam", help="One episode, no reward until it ends, and never the answer.")
    ] = False,
    rubric: RubricOption = None,
    record: RecordOption = None,
    results: Annotated[
        Literal["both", "text"],
        typer.Option(
            help="text leaves out MCP's structured content, which some clients give the model in place of the text."
        ),
    ] = "both",
    transport: Annotated[
        Literal["stdio", "sse", "http"],
        typer.Option(help="sse and http both serve /mcp, /sse, OpenEnv and the console on one port."),
    ] = "stdio",
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="ADDRESS", help=f"Where to listen.  [default: {DEFAULT_HOST}]"),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"0 takes a free port.  [default: {DEFAULT_PORT}]"),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option("--token", envvar="RCA_TOKEN", metavar="TEXT", help="Require this bearer token."),
    ] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Listen beyond loopback with no token.")] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            envvar="RCA_ALLOW_HOST", metavar="NAME", help="A domain name that callers use. Repeatable."
        ),
    ] = None,
    max_episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="How many episodes may be open at once.  "
            f"[default: {DEFAULT_MAX_EPISODES}, or {DEFAULT_MAX_LIVE_EPISODES} with --sources]",
        ),
    ] = None,
    max_lab_episodes: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many of them may be the lab's, at about 250 MB each.")
    ] = DEFAULT_MAX_LAB_EPISODES,
    max_wait: Annotated[
        int | None,
        typer.Option(
            metavar="SECONDS",
            min=1,
            help="Answer 'call again' when a lab incident's draw or grade has taken this long.  "
            f"[default: {DEFAULT_WAIT_SECONDS}, or {DEFAULT_OPENENV_WAIT_SECONDS} for OpenEnv]",
        ),
    ] = None,
    idle_timeout: Annotated[
        int,
        typer.Option(metavar="SECONDS", min=1, help="Close an episode that has had no call for this long."),
    ] = DEFAULT_IDLE_SECONDS,
) -> None:
    """Serve incidents to agents over MCP, and on a port also over OpenEnv."""
    require_sources(sources, keep=keep, max_lookback=max_lookback, env_file=env_file)
    refuse_beside_sources(
        sources, incident=incident, offer=offer or None, seed=seed, exam=exam, rubric=rubric
    )
    if env_file:
        load_env_file(env_file)
    settings = Settings(
        incident=incident,
        seed=seed,
        offers=tuple(offer or ()),
        exam=exam,
        rubric=rubric,
        record=record,
        max_episodes=max_episodes or (DEFAULT_MAX_LIVE_EPISODES if sources else DEFAULT_MAX_EPISODES),
        idle_seconds=idle_timeout,
        results=results,
        sources=sources,
        max_lookback_hours=max_lookback or DEFAULT_LOOKBACK_HOURS,
        keep=keep,
        max_lab_episodes=max_lab_episodes,
        max_wait_seconds=max_wait,
    )
    log_to_stderr()
    # Like Ctrl+C, so that an import or a query that is under way still cleans up after itself.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if transport == "stdio":
        if host is not None or port is not None:
            raise InputError("--host and --port are for a network server; add --transport http")
        _on_stdio(settings)
    else:
        port = DEFAULT_PORT if port is None else port
        _on_network(settings, Access(host or DEFAULT_HOST, port, token, no_auth, tuple(allow_host or ())))


def _on_stdio(settings: Settings) -> None:
    with _starting():
        from rca_mcp.serve.registry import Registry
        from rca_mcp.serve.stdio import serve_stdio

        registry = Registry(settings)
    with closing(registry):
        if sys.stdin.isatty():
            note("rca-mcp is waiting for an MCP client on stdin. See `rca-mcp connect`, or --transport http.")
        serve_stdio(registry)
        if settings.keep:
            # A client sends SIGTERM soon after it closes stdin, which would break off the last save.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)


def _on_network(settings: Settings, access: Access) -> None:
    with _starting():
        from rca_mcp.serve.network import listen, serve_network, url_of
        from rca_mcp.serve.registry import Registry

    # The port comes first: learning that it is taken should not have to wait for a large import.
    with listen(access) as listener, closing(Registry(settings)) as registry:
        anyone = f"anyone who can reach {access.host}" if access.no_auth else "this machine"
        callers = "callers with the token" if access.token else anyone
        note(f"rca-mcp is serving {url_of(listener)} (the console at /, MCP at /mcp and /sse) to {callers}.")
        serve_network(registry, access, listener)


@contextmanager
def _starting() -> Iterator[None]:
    """Keeps the garbage collector off modules, which never become garbage. It saves a tenth of the start."""
    with rare_collections():
        yield
        gc.freeze()
