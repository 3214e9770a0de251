"""Every public name, one per line. To add new ones to contract.txt: python -m tests.released.contract"""

import inspect
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import typer

import rca_mcp
from rca_mcp.catalogue import entries
from rca_mcp.cli.app import _app
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.frozen_set import built_in_sets, load_frozen_set
from rca_mcp.serve.app import create_app
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Access, Settings
from rca_mcp.serve.toolset import Toolset
from rca_mcp.snapshot import TABLES

FILE = Path(__file__).with_name("contract.txt")


def _python():
    yield from (f"python {name}" for name in rca_mcp.__all__)
    yield from (f"python Step.{field.name}" for field in fields(rca_mcp.Step))
    for owner, names in (
        (rca_mcp.Episode, "call close done tools transcript"),
        (rca_mcp.Toolbox, "call pages"),
    ):
        yield from (f"python {owner.__name__}.{name}" for name in names.split() if hasattr(owner, name))
    for position, one in enumerate(inspect.signature(rca_mcp.open_episode).parameters.values()):
        place = "keyword" if one.kind == one.KEYWORD_ONLY else position
        yield f"python open_episode {one.name} {place}" + (
            "" if one.default is one.empty else f" = {one.default}"
        )


def _server():
    with closing(Registry(Settings())) as registry:
        for route in create_app(registry, Access(port=0)).routes:
            yield from (
                f"route {method} {route.path}" for method in getattr(route, "methods", None) or ["ANY"]
            )
        for tool in Toolset(registry).tools.values():
            yield f"tool {tool.name} requires [{', '.join(tool.input_schema.get('required', []))}]"
            for name, part in tool.input_schema["properties"].items():
                for choice in part.get("anyOf", [part]):
                    yield from (
                        f"tool {tool.name} {name} {kind}" for kind in choice.get("enum", [choice["type"]])
                    )


def _commands():
    for name, command in typer.main.get_command(_app("--help")).commands.items():
        yield f"command {name}"
        options = (option for one in command.params for option in (*one.opts, *one.secondary_opts))
        yield from (f"command {name} {option}" for option in options if option.startswith("-"))


def _data():
    yield from (f"incident {entry.name} in {entry.suite}" for entry in entries())
    yield from (f"set {name} {load_frozen_set(path).digest}" for name, path in built_in_sets().items())
    yield from (
        f"column {name}.{column} {kind}"
        for name, one in TABLES.items()
        for column, kind in one.columns.items()
    )
    yield from (f"cause {name}" for name in vocabulary().causes)
    yield from (f"action {name}" for name in vocabulary().actions)


def current():
    return {*_python(), *_server(), *_commands(), *_data()}


def released():
    return set(FILE.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    FILE.write_text("\n".join(sorted(current() | released())) + "\n", encoding="utf-8", newline="\n")
