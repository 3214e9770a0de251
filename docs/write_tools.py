"""Rewrites the generated part of tools.md from the tools themselves: python docs/write_tools.py"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rca_mcp.files import documents
from rca_mcp.sandbox import limits
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Settings
from rca_mcp.serve.toolset import Toolset
from rca_mcp.snapshot import TABLES
from rca_mcp.tools import cql
from rca_mcp.tools.arguments import MAX_ARGUMENT_CHARS

PAGE = Path(__file__).with_name("tools.md")
MARK = "<!-- All below is written by docs/write_tools.py. -->"


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    return schema.get("type", "string or array")


def _reference() -> Iterator[str]:
    with closing(Registry(Settings())) as registry:
        tools = Toolset(registry).tools.values()
    yield "\n## Reference"
    for tool in tools:
        yield f"\n### `{tool.name}`\n\n{tool.description}"
        arguments = {
            name: part for name, part in tool.input_schema["properties"].items() if name != "episode_id"
        }
        if arguments:
            yield "\n| Argument | Type | |\n|---|---|---|"
        for name, part in arguments.items():
            required = " (required)" if name in tool.input_schema.get("required", ()) else ""
            about = part.get("description", "").replace("*", r"\*").replace("|", r"\|")
            yield f"| `{name}`{required} | {_type(part)} | {about} |"


def _tables() -> Iterator[str]:
    yield "\n## Tables\n\nA snapshot file is a DuckDB database with these tables, and its format version in `meta`."
    yield "\n| Table | Columns | |\n|---|---|---|"
    for name, table in TABLES.items():
        yield f"| `{name}` | {', '.join(f'`{column}`' for column in table.columns)} | {table.about} |"


def _limits() -> Iterator[str]:
    yield "\n## Limits\n\n| What | At most |\n|---|---|"
    yield f"| The arguments of one call | {MAX_ARGUMENT_CHARS:,} characters |"
    yield f"| A CQL query | {cql.MAX_QUERY_CHARS:,} characters, {cql.MAX_DEPTH} levels deep |"
    memory = limits.MAX_MEMORY_BYTES // 1024**2
    yield f"| A SQL query | {limits.MAX_SECONDS} s of CPU time and {memory} MB; {limits.MAX_WORKERS} run at once |"
    yield (
        f"| A YAML file (incident, rubric, answer key, script) | {documents.MAX_YAML_BYTES:,} bytes, "
        f"{documents.MAX_YAML_DEPTH} levels, {documents.MAX_YAML_NODES:,} values with aliases expanded |"
    )
    yield (
        f"\nFor a large snapshot, raise the limits of a SQL query with `{limits.SECONDS_VARIABLE}` and\n"
        f"`{limits.MEMORY_VARIABLE}` in the server's environment. They can't be lowered."
    )


def page() -> str:
    """tools.md as it should be."""
    written = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return "\n".join([written + MARK, *_reference(), *_tables(), *_limits()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
