"""Follows a slip's lines through the changes that come after it."""

import re

from rca_mcp.lab.history.blocks import blocks_in
from rca_mcp.lab.history.line_diff import hunks_between, line_after, lines_in, lines_written
from rca_mcp.lab.history.record import SlipPlace
from rca_mcp.lab.slips import Slip

_TOKEN = re.compile(r"\w+|[<>=!]=|//|[-+*/<>%]")


class SlipTrail:
    """Where one slip is in the newest text of its file."""

    def __init__(self, slip: Slip, old: str, new: str) -> None:
        self.path = slip.path
        self.names = [slip.name]
        """The definitions that hold it or once did, the latest last."""
        self._text = new
        self._own_tokens = _tokens(slip.after) - _tokens(slip.before)
        written = [line for line in lines_written(old, new) if lines_in(new)[line].strip()]
        self.lines = self._within_names(written) or written or [0]
        """Counted from 0."""

    def follow(self, text: str, target: str, heir: str) -> None:
        """Takes the file's next text, in which `heir`, if given, has taken over code from `target`."""
        hunks, old, new = hunks_between(self._text, text), lines_in(self._text), lines_in(text)
        self._text = text
        moved = {line: line_after(hunks, line) for line in self.lines}
        kept = [line for line in moved.values() if line is not None]
        if heir and target in self.names and len(self._within_names(kept)) < len(moved):
            self.names.append(heir)
        added = self._within_names([line for hunk in hunks for line in range(hunk.new_start, hunk.new_end)])
        for line in (line for line, place in moved.items() if place is None):
            was = _tokens(old[line]) if line < len(old) else set()
            same = [one for one in added if new[one].strip() == "".join(old[line : line + 1]).strip()]
            kept += same[:1] or _most_alike(was, {one: _tokens(new[one]) for one in added}, self._own_tokens)
        nearest = next((hunk.new_start for hunk in hunks if hunk.end > self.lines[0]), 0)
        self.lines = sorted(set(kept)) or [max(min(nearest, len(new) - 1), 0)]

    def place(self) -> SlipPlace:
        """The slip's lines in the definition that holds most of it, and every name for where it is."""
        lines = lines_in(self._text)
        telling = [line for line in self.lines if self._own_tokens & _tokens("".join(lines[line : line + 1]))]
        chosen, names = telling or self.lines, self.names[::-1]
        holders = [one for one in blocks_in(self._text) if self._is_python and set(chosen) & set(one.lines)]
        if holder := next((one for name in names for one in holders if one.name == name), None):
            chosen, names = [line for line in chosen if line in holder.lines], [holder.name, *names]
        locations = tuple(f"{self.path}:{name}" for name in dict.fromkeys(names))
        return SlipPlace(locations, self.path, chosen[0] + 1, "".join(lines[chosen[0] : chosen[-1] + 1]))

    @property
    def _is_python(self) -> bool:
        return self.path.endswith(".py")

    def _within_names(self, lines: list[int]) -> list[int]:
        if not self._is_python:
            return lines
        outer = [name.partition(".")[0] for name in self.names]
        own = [block.lines for block in blocks_in(self._text) if block.name in outer]
        return [line for line in lines if any(line in one for one in own)]


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


def _most_alike(was: set[str], candidates: dict[int, set[str]], telling: set[str]) -> list[int]:
    """The lines that are mostly made of an old line's tokens, or have its telling ones, or else the closest."""
    shares = {line: len(tokens & was) / len(tokens) for line, tokens in candidates.items() if tokens & was}
    least = min(max(shares.values(), default=0), 0.6)
    return [line for line, share in shares.items() if share >= least or candidates[line] & was & telling]
