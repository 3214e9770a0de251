"""Reads YAML files into Pydantic models. An error names the file, the line and the cause."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import VERSION, BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from rca_mcp.errors import InputError
from rca_mcp.files.text_files import read_text

MAX_YAML_BYTES = 1_000_000
MAX_YAML_DEPTH = 40
MAX_YAML_NODES = 200_000

DEFER_BUILD = tuple(map(int, VERSION.split(".")[:2])) >= (2, 14)
"""The `defer_build` of every model: building one only when it is first used shortens start-up.

Before 2.14, Pydantic fails to serialize a deferred model that was only ever validated inside another.
"""

M = TypeVar("M", bound=BaseModel)
Location = Sequence[str | int]

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,17})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(_Base):  # type: ignore[misc]
    """A safe YAML loader that leaves `off`, `12:30`, dates and shas such as `0123456` as the text that was typed."""

    yaml_implicit_resolvers: ClassVar = {
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{form})$")) for tag, form in _PLAIN.items()]
    }


class Document(BaseModel):
    """Base of every model that people write by hand: immutable, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        defer_build=DEFER_BUILD,
    )


def is_unset(value: object) -> bool:
    """For `Field(exclude_if=...)`: a field added to a released format stays out of dumps while it is empty."""
    return value is None or value in ((), [], {})


class YamlFile:
    """A parsed YAML file that remembers the line of each value."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path, MAX_YAML_BYTES)
        loader = _Loader(text)
        try:
            self._check_size(text)
            self._root = loader.get_single_node()
            if self._root is None:
                raise InputError(f"{path}:1: the file is empty")
            self._check_keys(self._root)
            self.data: Any = loader.construct_document(self._root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}:{line}: not valid YAML: {error.problem}") from error
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
        finally:
            loader.dispose()

    def validate(self, model: type[M]) -> M:
        """The file's data as an instance of `model`, or an `InputError` that names the line of a mistake."""
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            # A misspelt key is also a missing one; the misspelling is the cause.
            first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self.mistake(first["loc"], cause_of(first)) from error

    def mistake(self, location: Location, cause: str) -> InputError:
        """An error that points at the value at `location`, such as `("faults", 0, "service")`."""
        node, line = self._root, self._root.start_mark.line
        for part in location:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == str(part):
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                node = node.value[part]
                line = node.start_mark.line
        where = ".".join(map(str, location))
        return InputError(f"{self.path}:{line + 1}: {where + ': ' if where else ''}{cause}")

    def _check_size(self, text: str) -> None:
        """Refuses deep nesting and alias bombs from the event stream, before anything is built."""
        nodes = 0
        opened: list[tuple[str | None, int]] = []
        sizes: dict[str | None, int] = {}
        for event in yaml.parse(text, Loader=_Loader):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, nodes))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = opened.pop()
                sizes[anchor] = nodes - before
            elif isinstance(event, yaml.AliasEvent):
                inside_itself = any(anchor == event.anchor for anchor, _ in opened)
                nodes += MAX_YAML_NODES if inside_itself else sizes.get(event.anchor, 1)
            nodes += 1
            if len(opened) > MAX_YAML_DEPTH or nodes > MAX_YAML_NODES:
                line = event.start_mark.line + 1 if event.start_mark else 1
                raise InputError(
                    f"{self.path}:{line}: past the limit of {MAX_YAML_DEPTH} levels "
                    f"or {MAX_YAML_NODES:,} values, aliases expanded"
                )

    def _check_keys(self, node: yaml.Node) -> None:
        """Raises an `InputError` if a mapping has a key twice, since PyYAML would silently keep only the last."""
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self._check_keys(item)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    raise InputError(f"{self.path}:{key.start_mark.line + 1}: {key.value} is given twice")
                seen.add(str(key.value))
                self._check_keys(value)


def cause_of(error: ErrorDetails) -> str:
    """The message of one Pydantic validation error, reworded for a user."""
    if error["type"] == "extra_forbidden":
        return "unknown key; check its spelling and indentation"
    if error["type"] == "missing":
        return "is required"
    if error["type"] == "model_type":
        return "should be a mapping of keys to values"
    if error["type"] == "literal_error" and error["loc"] == ("version",):
        way_out = (
            "upgrade rca-mcp to read a newer file"
            if isinstance(error["input"], int)
            else "write a plain number"
        )
        return f"this release reads version {error['ctx']['expected']}; {way_out}"
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return " ".join(message.split())


def load_yaml(path: Path, model: type[M]) -> M:
    """The YAML file at `path` as `model`, or an `InputError` that names the file, line and cause."""
    return YamlFile(path).validate(model)
