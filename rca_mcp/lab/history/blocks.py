"""Finds a module's top-level statements without parsing it, so that a rewrite parses only what it changes."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

_STRING_OR_START = re.compile(r'"""(?s:.*?)"""|^[A-Za-z_@#]', re.MULTILINE)
_HEAD = re.compile(r"^(?:(?:async )?def (\w+)|class (\w+)|(\w+)(?::[^=\n]+)? = )", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w*")


class Block(NamedTuple):
    """One top-level statement with its decorators, as whole lines."""

    name: str
    """Empty unless it defines one."""
    kind: Literal["function", "class", "constant", "other"]
    start: int
    text: str
    first_line: int
    """Counted from 0."""
    comments_start: int
    """Where the comments right above it start, or else `start`."""

    @property
    def end(self) -> int:
        """The offset after its last line break."""
        return self.start + len(self.text)

    @property
    def lines(self) -> range:
        """Counted from 0."""
        return range(self.first_line, self.first_line + self.text.count("\n"))


@lru_cache(256)
def blocks_in(text: str) -> tuple[Block, ...]:
    """The top-level statements of a module that is laid out as a formatter would have it."""
    starts = [found.start() for found in _STRING_OR_START.finditer(text) if found[0][0] != '"']
    blocks, line, counted = [], 0, 0
    comments = decorators = None
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        if text[start] == "#":
            is_attached = not text.endswith("\n\n", 0, end)
            comments = (start if comments is None else comments) if is_attached else None
        elif text[start] == "@":
            decorators = start if decorators is None else decorators
        else:
            head = _HEAD.match(text, start)
            name = head[head.lastindex or 0] if head else ""
            start = start if decorators is None else decorators
            line, counted = line + text.count("\n", counted, start), start
            own = text[start:end].rstrip("\n") + "\n"
            blocks.append(Block(name, _kind(head), start, own, line, start if comments is None else comments))
            comments = decorators = None
    return tuple(blocks)


def block_named(text: str, name: str) -> Block | None:
    """The block that defines `name`. A method, given as `Class.method`, is in its class's."""
    outer = name.partition(".")[0]
    return next((block for block in blocks_in(text) if outer and block.name == outer), None)


@lru_cache(256)
def global_names(text: str) -> frozenset[str]:
    """The names that a module defines or imports."""
    imports = (block.text for block in blocks_in(text) if block.text.startswith(("from ", "import ")))
    imported = (word for one in imports for word in words_in(one.partition("import ")[2]))
    return frozenset((*(block.name for block in blocks_in(text)), *imported))


@lru_cache(2048)
def words_in(text: str) -> frozenset[str]:
    """All that could be a name in `text`, in strings and comments too."""
    return frozenset(_WORD.findall(text))


def _kind(head: re.Match[str] | None) -> Literal["function", "class", "constant", "other"]:
    if not head:
        return "other"
    return "function" if head[1] else "class" if head[2] else "constant"
