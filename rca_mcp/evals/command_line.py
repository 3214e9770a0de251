"""Reads the command line of `--agent command:…`, and makes it ready to run in another folder."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rca_mcp.errors import InputError

_PLACEHOLDER = re.compile(r"\{(task|task_file|mcp_config|url)\}")
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".md", ".toml", ".yaml", ".yml")
"""Scripts, prompts and settings. Another file may be the program's output, which changes with every episode."""
_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>&1"}


@dataclass(frozen=True)
class CommandLine:
    """A program and its arguments, with absolute paths, and with placeholders such as `{task}` still in them."""

    words: tuple[str, ...]
    digest: str
    """The SHA-256 of the line as typed, and of the scripts, prompts and settings that it names."""

    @classmethod
    def parse(cls, text: str) -> "CommandLine":
        """Splits `text` as a shell would, without running one. Raises `InputError` if it names no program."""
        try:
            words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
        except ValueError as error:
            raise InputError(f"the agent's command can't be read: {str(error).lower()}") from None
        if not words:
            raise InputError("command: needs a program, as in --agent 'command:python my_agent.py'")
        if operators := _SHELL_OPERATORS.intersection(words):
            raise InputError(
                f"no shell runs the agent's command, so {min(operators)} needs sh -c or a script"
            )
        program = shutil.which(os.path.expanduser(words[0]))  # noqa: PTH111 - a Path would drop "./".
        if program is None:
            raise InputError(f"{words[0]}: no such program on PATH, or not executable")
        files = [file for word in words[1:] if (file := _path_in(word)) and file.suffix in _SOURCE_SUFFIXES]
        own_program = [Path(program)] if Path(words[0]).name != words[0] else []
        digest = hashlib.sha256(shlex.join(words).encode(errors="replace"))
        for file in filter(Path.is_file, [*own_program, *files]):
            digest.update(file.read_bytes())
        return cls((str(Path(program).absolute()), *map(_absolute, words[1:])), digest.hexdigest())

    @property
    def takes_task(self) -> bool:
        """Whether an argument hands over the task."""
        return any("{task}" in word or "{task_file}" in word for word in self.words)

    def filled(self, values: Mapping[str, str]) -> list[str]:
        """The words with each placeholder replaced by its value. Other braces, such as JSON's, stay."""
        return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.words]


def _split_option(word: str) -> tuple[str, str]:
    """`--name=` and the value of such an option. Any other word is all value."""
    name, equals, value = word.partition("=")
    return (name + equals, value) if equals and word.startswith("-") else ("", word)


def _path_in(word: str) -> Path | None:
    """The existing file or folder that an argument names. With no dot or slash, it is taken for a plain word."""
    value = _split_option(word)[1]
    path = os.path.expanduser(value)  # noqa: PTH111 - a Path's raises for an unknown user.
    # Unlike a Path, this takes a prompt that is too long for a file's name.
    exists = os.path.exists(path)  # noqa: PTH110
    return Path(path) if exists and {".", "/", os.sep} & set(value) else None


def _absolute(word: str) -> str:
    path = _path_in(word)
    return f"{_split_option(word)[0]}{path.absolute()}" if path else word
