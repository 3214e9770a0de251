"""A slip, as it is stored and applied."""

import re
from dataclasses import dataclass
from hashlib import blake2b
from posixpath import split

from rca_mcp.lab.application import Files
from rca_mcp.lab.source import with_import, without_unused_imports


@dataclass(frozen=True)
class Slip:
    """One small change of behaviour. `dataclasses.asdict` gives JSON, and `Slip(**that)` gives it back."""

    kind: str
    """A key of `KINDS`."""
    path: str
    name: str
    """The function, constant, dotted setting or index."""
    before: str
    """Whole lines that stand exactly once in the pristine file. Empty if the slip adds the file."""
    after: str
    line: int
    """A line of the pristine file that a request must run for the slip to matter. 0 outside functions."""
    explanation: str
    """One sentence that says what was changed."""
    imports: str = ""
    """A name that `after` needs from a module that the file imports from already, as `module.name`."""

    @property
    def id(self) -> str:
        """Ten hexadecimal digits, which don't change when other parts of the file do."""
        parts = (self.kind, self.path, self.name, self.before, self.after)
        return blake2b("\0".join(parts).encode(), digest_size=5).hexdigest()

    @property
    def location(self) -> str:
        """As `path:name`."""
        return f"{self.path}:{self.name}"

    def fits(self, files: Files) -> bool:
        """Whether `apply` will find its place in `files`."""
        if not self.before:
            folder = split(self.path)[0]
            earlier = (text for path, text in files.items() if split(path)[0] == folder and path < self.path)
            return self.path not in files and any(self.name in text.split() for text in earlier)
        text = files.get(self.path, "")
        module = self.imports.rpartition(".")[0]
        return stands_once(self.before, text) and (not module or f"\nfrom {module} import " in f"\n{text}")

    def apply(self, files: Files) -> dict[str, str]:
        """A copy of `files` with the slip in it, and imports to match. Raises a ValueError unless it `fits`."""
        if not self.fits(files):
            raise ValueError(f"the text that slip {self.id} changes is not exactly once in {self.location}")
        if not self.before:
            return {**files, self.path: self.after}
        text = files[self.path].replace(self.before, self.after)
        if self.imports:
            text = with_import(text, *self.imports.rsplit(".", 1))
        if self.path.endswith(".py"):
            text = without_unused_imports(files[self.path], text)
        return {**files, self.path: text}


def stands_once(lines: str, text: str) -> bool:
    """Whether `lines` is found in `text` at one place only, and that is the start of a line."""
    first = text.find(lines)
    return first >= 0 and text[first - 1 : first] in ("", "\n") and text.find(lines, first + 1) < 0


def changed_lines(text: str, first_line: int, old: str, new: str) -> tuple[str, str]:
    """A slip's `before` and `after`, where the lines `old`, from `first_line` of `text` on, become `new`.

    They hold the fewest unchanged lines with which `before` stands once, and those of `old` if they will do.
    """
    lines, was, now = (re.findall(r".*\n|.+", one) for one in (text, old, new))
    head = _common_length(was, now)
    tail = _common_length(was[head:][::-1], now[head:][::-1])
    start, end = first_line - 1 + head, first_line - 1 + len(was) - tail
    for most_above, most_below in ((head, tail), (start, len(lines) - end)):
        for extra in range(most_above + most_below + 1):
            for above in range(min(extra, most_above), max(extra - most_below, 0) - 1, -1):
                upper, lower = lines[start - above : start], lines[end : end + extra - above]
                before = "".join(upper + lines[start:end] + lower)
                if before.strip() and stands_once(before, text):
                    return before, "".join(upper + now[head : len(now) - tail] + lower)
    raise ValueError("the text is blank")


def _common_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))
