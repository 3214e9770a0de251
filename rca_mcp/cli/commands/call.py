"""`rca-mcp call`: calls one tool of a running server from a shell."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rca_mcp.cli.output import note, print_json, say
from rca_mcp.errors import InputError, nearest

if TYPE_CHECKING:
    from rca_mcp.client.remote import RemoteServer

EXIT_REFUSED = 2


def command(
    tool: Annotated[
        str | None, typer.Argument(metavar="TOOL", help="A tool, or a resource such as rca://vocabulary.")
    ] = None,
    words: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE", help="Lists are JSON.")] = None,
    url: Annotated[
        str | None, typer.Option("--url", envvar="RCA_URL", metavar="URL", help="The server.")
    ] = None,
    episode: Annotated[
        str | None, typer.Option(envvar="RCA_EPISODE", metavar="ID", help="From start_incident.")
    ] = None,
    token: Annotated[
        str | None, typer.Option("--token", envvar="RCA_TOKEN", metavar="TEXT", help="The server's token.")
    ] = None,
    describe: Annotated[
        bool, typer.Option("--describe", help="Explain the arguments; call nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the structured result.")] = False,
) -> None:
    """Call one tool on a running server. With no TOOL, list them.

    \b
    rca-mcp call start_incident --url http://127.0.0.1:8000
    rca-mcp call check_logs --describe
    rca-mcp call check_logs level=error query='"connection refused"'
    """
    from rca_mcp.client.remote import RemoteServer
    from rca_mcp.client.shell_arguments import parse_arguments

    if not url:
        raise InputError("no server was named; give --url, such as http://127.0.0.1:8000, or set RCA_URL")
    server = RemoteServer(url, token)
    if tool is not None and "://" in tool:
        _read(server, tool, as_json)
        return
    tools = {listed["name"]: listed for listed in server.request("tools/list")["tools"]}
    chosen = list(tools.values()) if tool is None else [_choose(tools, tool)]
    if tool is None or describe:
        if as_json:
            print_json(chosen)
        else:
            _explain(chosen, in_full=describe)
        return
    schema = chosen[0]["inputSchema"]
    own = {"episode_id": episode} if episode and "episode_id" in schema["properties"] else {}
    arguments = own | parse_arguments(words or (), schema)
    call = partial(server.request, "tools/call", name=chosen[0]["name"], arguments=arguments)
    if _is_pending(result := call()):
        note("Waiting for the server, which needs more time for this call.")
    while _is_pending(result):
        result = call()
    _report(result, as_json)


def _is_pending(result: dict[str, Any]) -> bool:
    return bool(result.get("_meta", {}).get("pending"))


def _choose(tools: dict[str, Any], word: str) -> Any:
    name = word.replace("-", "_")
    if name not in tools:
        raise InputError(
            f"the server has no tool {word!r}; try {', '.join(nearest(name, tools, 3) or tools)}"
        )
    return tools[name]


def _read(server: "RemoteServer", uri: str, as_json: bool) -> None:
    (content,) = server.request("resources/read", uri=uri)["contents"]
    if as_json:
        print_json(content)
    else:
        say(content["text"])


def _explain(tools: list[dict[str, Any]], *, in_full: bool) -> None:
    from rca_mcp.client.shell_arguments import describe_arguments, signature

    for tool in tools:
        say(signature(tool["name"], tool["inputSchema"]), "bold")
        say(f"    {tool['description']}")
        for line in describe_arguments(tool["inputSchema"]) if in_full else ():
            say(f"      {line}")
    if not in_full:
        say("\nAdd --describe for the arguments. rca://vocabulary and rca://schema can be called too.")


def _report(result: dict[str, Any], as_json: bool) -> None:
    text = "\n".join(part.get("text", "") for part in result["content"])
    data = result.get("structuredContent") or {}
    if result.get("isError"):
        if as_json:
            print_json({"error": text})
        in_a_shell = " Pass it as --episode or RCA_EPISODE." if "needs an episode_id" in text else ""
        note(f"rca-mcp: {text}{in_a_shell}")
        raise typer.Exit(EXIT_REFUSED)
    if as_json:
        print_json(data)
        return
    say(text)
    if episode := data.get("episode_id"):
        note(f"\nGive each call --episode {episode}, or: export RCA_EPISODE={episode}")
