"""The files of the commit being written, and what must stay as it is for later commits and reverts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rca_mcp.lab.application import Files
from rca_mcp.lab.history.blocks import Block, block_named, blocks_in, words_in
from rca_mcp.lab.history.feature_lines import FeatureLines
from rca_mcp.lab.history.git_objects import changed_paths
from rca_mcp.lab.history.line_diff import hunks_between, lines_in, merged, with_lines_replaced
from rca_mcp.lab.history.slip_trail import SlipTrail
from rca_mcp.lab.history.wishes import HistoryError
from rca_mcp.lab.slips import Slip
from rca_mcp.lab.source import with_import


@dataclass
class _WaitingLines:
    """Where a part of a feature that has not landed would go now."""

    place: FeatureLines
    start: int

    @property
    def end(self) -> int:
        return self.start + self.place.before.count("\n")


@dataclass(frozen=True)
class _KeptChange:
    """One file's change in a commit that should still revert at the end."""

    old: str | None
    new: str
    names: Collection[str]
    """The definitions that it changed."""
    is_required: bool
    """If not, it gives way to a feature or a slip."""


class WorkingTree:
    """Applies features, slips and rewrites, and refuses a change that would get in the way of another."""

    def __init__(
        self, files: Files, places: Iterable[FeatureLines], slips: Iterable[Slip], pinned: Iterable[str]
    ) -> None:
        """`pinned` are definitions, as `path:name`, that must keep their names."""
        self.files = dict(files)
        self.trails: list[SlipTrail] = []
        self._waiting: dict[str, list[_WaitingLines]] = {}
        self._slips = list(slips)
        self._kept: dict[str, list[_KeptChange]] = {}
        # By path, and then by what may bring it there.
        self._expected: dict[str, dict[object, str]] = {}
        for place in places:
            self._waiting.setdefault(place.path, []).append(_WaitingLines(place, place.oldest))
            self._expect(place.path, place.feature, place.after)
        for slip in self._slips:
            self._expect(slip.path, slip, f"{slip.name}\n{slip.before}{slip.after}")
        for location in pinned:
            self._expect(location.partition(":")[0], location, location.partition(":")[2])

    def expected_words(self, path: str) -> Collection[str]:
        """The words of code that a feature, a slip or a revert may yet bring into a file."""
        return {word for text in self._expected.get(path, {}).values() for word in words_in(text)}

    def expected_texts(self) -> list[str]:
        """All code that a feature, a slip or a revert may yet bring."""
        return [text for texts in self._expected.values() for text in texts.values()]

    def other_uses(self, path: str, name: str) -> Sequence[str]:
        """The texts that mention a name: other files than `path`, and code that may yet come into any file."""
        texts = [*(text for other, text in self.files.items() if other != path), *self.expected_texts()]
        return [text for text in texts if name in text and name in words_in(text)]

    def expected_paths(self) -> list[str]:
        """The files that exist, and those that a feature or a slip will add."""
        return [*self.files, *self._expected]

    def is_free(self, path: str, block: Block) -> bool:
        """Whether no feature or slip to come, and no revert that must work, changes a definition."""
        if any(one.path == path and one.name.partition(".")[0] == block.name for one in self._slips):
            return False
        if any(block.name in one.names for one in self._kept.get(path, ())):
            return False
        return not any(_changes_block(one, block) for one in self._waiting.get(path, ()))

    def rewrite(self, path: str, text: str, target: str = "", heir: str = "", is_local: bool = False) -> bool:
        """Gives a file a text that behaves the same, unless that is in another change's way. Says whether it did.

        `target` is the rewritten definition, and `heir` the one that took over its code.
        """
        old = self.files.get(path, "")
        if text == old or (path not in self.files and path in self._expected):
            return False
        if path.endswith(".py"):
            touched = _changed_blocks(old, text)[0]
            if not all(
                (is_local and target.startswith(one.name)) or self.is_free(path, one) for one in touched
            ):
                return False
        if any(one.path == path and _disturbs(one, old, text) for one in self._slips):
            return False
        return self._change(path, text, True, target, heir)

    def land(self, feature: str) -> None:
        """Makes a feature's changes."""
        for path, waiting in self._waiting.items():
            while part := next((one for one in waiting if one.place.feature == feature), None):
                waiting.remove(part)
                old, after = self.files.get(path, ""), part.place.after
                if "".join(lines_in(old)[part.start : part.end]) != part.place.before:
                    raise HistoryError(f"the feature {feature} has lost its place in {path}")
                for later in (one for one in waiting if one.place.newest.start >= part.place.newest.stop):
                    is_later = later.place.oldest >= part.place.oldest
                    later.start += (after.count("\n") - (part.end - part.start)) * is_later
                self._write(path, with_lines_replaced(old, [(part.start, part.end, after)]))
            self._expected[path].pop(feature, None)

    def space_constants(self, path: str) -> None:
        """Puts a blank line between neighbouring constants, so that git can revert a change to each alone."""
        blocks = [block for block in blocks_in(self.files.get(path, "")) if block.kind == "constant"]
        for above, below in reversed(list(pairwise(blocks))):
            text, line = self.files[path], above.lines.stop
            new, waiting = f"{text[: above.end]}\n{text[above.end :]}", self._waiting.get(path, ())
            is_within = any(one.start < line < one.end for one in waiting)
            is_within |= any(one.before in text and one.before not in new for one in self._slips)
            if above.end == below.comments_start and not is_within and self._still_reverts(path, new, False):
                for one in waiting:
                    one.start += one.start >= line and one.end > line
                self._write(path, new)

    def apply(self, slip: Slip) -> SlipTrail:
        """Puts a slip in, and follows it from now on."""
        self._slips.remove(slip)
        del self._expected[slip.path][slip]
        old = self.files.get(slip.path, "")
        if not any(self._change(slip.path, text, False) for text in self._versions_with(slip)):
            raise HistoryError(f"the slip in {slip.location} collides with another wish")
        self.trails.append(SlipTrail(slip, old, self.files[slip.path]))
        return self.trails[-1]

    def keep_revertible(self, before: Files, is_required: bool) -> None:
        """Keeps later rewrites away from all that has changed since `before`, and from the names that it used."""
        for path in changed_paths(before, self.files):
            old, new = before.get(path), self.files[path]
            gone, come = ([], []) if not path.endswith(".py") else _changed_blocks(old or "", new)
            names = {block.name for block in (*gone, *come)} - {""}
            self._kept.setdefault(path, []).append(kept := _KeptChange(old, new, names, is_required))
            self._expect(path, id(kept), "".join(block.text for block in gone))

    def _versions_with(self, slip: Slip) -> list[str]:
        """The file with the slip in it: with tidy imports if nothing to come needs them, and without."""
        old = self.files.get(slip.path, "")
        if not slip.before:
            return [slip.after] if slip.fits(self.files) else []
        # While features are undone, the slip's lines may stand elsewhere too.
        block = (
            block_named(old, slip.name) if slip.path.endswith(".py") and old.count(slip.before) > 1 else None
        )
        start = f"\n{old}".find(f"\n{slip.before}", block.comments_start if block else 0)
        if start < 0 or (block and start >= block.end):
            return []
        plain = old[:start] + slip.after + old[start + len(slip.before) :]
        if slip.imports:
            try:
                plain = with_import(plain, *slip.imports.rsplit(".", 1))
            except ValueError:
                return []
        imports = "".join(one.text for one in blocks_in(old) if one.kind == "other")
        dropped = words_in(slip.before) - words_in(slip.after)
        if dropped.isdisjoint(words_in(imports)) or not slip.fits(self.files):
            return [plain]
        tidy = slip.apply({slip.path: old})[slip.path]
        return (
            [tidy, plain]
            if (words_in(plain) - words_in(tidy)).isdisjoint(self.expected_words(slip.path))
            else [plain]
        )

    def _change(self, path: str, text: str, is_optional: bool, target: str = "", heir: str = "") -> bool:
        waiting = self._waiting.get(path, ())
        hunks = hunks_between(self.files.get(path, ""), text) if waiting else ()
        if any(hunk.start <= one.end and one.start <= hunk.end for hunk in hunks for one in waiting):
            return False
        if not self._still_reverts(path, text, is_optional):
            return False
        for one in waiting:
            one.start += next(
                (hunk.new_end - hunk.end for hunk in reversed(hunks) if hunk.end < one.start), 0
            )
        self._write(path, text, target, heir)
        return True

    def _still_reverts(self, path: str, text: str, is_optional: bool) -> bool:
        kept = (one for one in self._kept.get(path, ()) if is_optional or one.is_required)
        return all(one.old is not None and merged(one.new, text, one.old) is not None for one in kept)

    def _write(self, path: str, text: str, target: str = "", heir: str = "") -> None:
        self.files[path] = text
        for trail in self.trails:
            if trail.path == path:
                trail.follow(text, target, heir)

    def _expect(self, path: str, source: object, text: str) -> None:
        texts = self._expected.setdefault(path, {})
        texts[source] = texts.get(source, "") + text


def _changed_blocks(old: str, new: str) -> tuple[list[Block], list[Block]]:
    """The blocks that only `old` has, and those that only `new` has."""
    same = {block.text for block in blocks_in(old)} & {block.text for block in blocks_in(new)}
    gone, come = ([block for block in blocks_in(text) if block.text not in same] for text in (old, new))
    return gone, come


def _changes_block(waiting: _WaitingLines, block: Block) -> bool:
    first, end = block.lines.start, block.lines.stop
    if waiting.start < end and first < waiting.end:
        return True
    after = waiting.place.after
    adds_to_its_end = end <= waiting.start <= end + 1 and after.lstrip("\n").startswith(" ")
    return adds_to_its_end or (
        waiting.end == first and block.kind != "constant" and not after.endswith("\n\n")
    )


def _disturbs(slip: Slip, old: str, new: str) -> bool:
    """Whether a change repeats the lines that a slip is to replace, or touches them."""
    if new.count(slip.before) != old.count(slip.before):
        return True
    start = old.count("\n", 0, max(old.find(slip.before), 0))
    end = start + slip.before.count("\n")
    return slip.before in old and any(
        one.start <= end and start <= one.end for one in hunks_between(old, new)
    )
