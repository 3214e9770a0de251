"""Chooses where and how a commit rewrites code. Commits with and without a slip go through the same steps."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import Block, block_named, blocks_in, words_in
from rca_mcp.lab.history.line_diff import hunks_between, line_after, lines_written
from rca_mcp.lab.history.reach import owners_of
from rca_mcp.lab.history.rewrites import KINDS, RewriteKind, RewriteSite
from rca_mcp.lab.history.settings_edits import settings_rewrites
from rca_mcp.lab.history.working_tree import WorkingTree
from rca_mcp.lab.source import definitions

_REWRITE_COUNTS = {2: 0.6, 3: 0.3, 4: 0.1}
_MOST_TRIES_OF_A_KIND = 3
_MOST_DEFINITIONS_TRIED = 40
_SAME_LINES_SHARE = 0.7
_SAME_DEFINITION_SHARE = 0.4
_SAME_FILE_SHARE = 0.8
_RISKY_KINDS = tuple(kind for kind in KINDS if kind.looks_risky)
_ADDING_KINDS = tuple(kind._replace(weight=3 * kind.weight) for kind in KINDS if kind.redundancy == "adds")
_DROPPING_KINDS = tuple(kind for kind in KINDS if kind.redundancy == "drops")
# Beside a slip, the others could undo it, or make another definition look just as much to blame.
_KINDS_AT_FOCUS = tuple(kind for kind in KINDS if not (kind.redundancy or kind.spans_definitions))
_MAY_TAKE_MORE = re.compile(r"= \{|    if |\bfor |[A-Z](?:\[|\.get\()")
_MOST_REDUNDANT = {"function": 2, "constant": 4}
_TABLE_WEIGHT = 18


@dataclass
class CommitFocus:
    """What a commit is mostly about, and the rewrites that its message may tell of."""

    path: str
    name: str = ""
    lines: Collection[int] = ()
    """Of the file, from 0: the slip's, or those of the rewrite that stands in for one."""
    summaries: list[str] = field(default_factory=list)
    subject: tuple[str, str] | None = None
    """The path and name of the first rewrite that is told of."""


class Rewriter:
    """Rewrites a working tree."""

    def __init__(self, tree: WorkingTree, dice: Dice) -> None:
        self._tree, self._dice = tree, dice
        self._used: dict[tuple[str, str, str], RewriteKind] = {}
        self._failed: set[tuple[str, str, int]] = set()
        # The path and name of a definition, once for each redundant check or entry that it has been given.
        self._redundant: list[tuple[str, str]] = []

    def modules(self, *folders: str) -> list[str]:
        """The Python files in these folders that hold anything."""
        files = self._tree.files
        return [
            path for path, text in files.items() if path.startswith(folders) and path.endswith(".py") and text
        ]

    def add_redundant_code(self, paths: Sequence[str]) -> None:
        """Adds checks and entries that change nothing, so that honest commits can drop some, as slips do."""
        for path in paths:
            for block in filter(_is_rewritten, blocks_in(self._tree.files[path])):
                current = block_named(self._tree.files[path], block.name)
                if current and self._tree.is_free(path, current) and _MAY_TAKE_MORE.search(block.text):
                    for _ in range(_MOST_REDUNDANT[block.kind]):
                        if not self._rewrite(CommitFocus(""), path, block.name, _ADDING_KINDS):
                            break

    def drop_redundant_code(self, paths: Sequence[str], spared: int) -> CommitFocus | None:
        """Drops one such check or entry in `paths`, as an honest commit's untold change, if over `spared` are left."""
        if len(self._redundant) <= spared:
            return None
        for path, name in self._dice.shuffled([one for one in self._redundant if one[0] in paths]):
            if focus := self._untold(path, name, _DROPPING_KINDS, is_needed=True):
                return focus
            self._redundant.remove((path, name))
        return None

    def stand_in(self, paths: Sequence[str], is_needed: bool = False) -> CommitFocus | None:
        """Makes the untold change that an honest commit has in place of a slip, in one of `paths`."""
        for path, name in self._definitions(paths):
            if focus := self.stand_in_at(path, name, is_needed):
                return focus
        noted = (self.document(path, name) for path, name in self._definitions(paths if is_needed else ()))
        return next(filter(None, noted), None)

    def stand_in_at(self, path: str, name: str, is_needed: bool = False) -> CommitFocus | None:
        """Makes that change in one definition. If it `is_needed`, any kind will do, also one that was used there."""
        return self._untold(path, name, KINDS if is_needed else _RISKY_KINDS, is_needed)

    def document(self, path: str, name: str) -> CommitFocus | None:
        """Notes in a function where it is called from: the last resort if no rewrite fits it."""
        files = self._tree.files
        block = block_named(files[path], name)
        if not block or block.kind != "function":
            return None
        texts = (files[path], *self._tree.other_uses(path, name))
        users = (
            one for text in texts for one in blocks_in(text) if one.kind == "function" and one.name != name
        )
        callers = [one.name for one in users if f"{name}(" in one.text and not one.name.startswith("test_")]
        note = (
            f"Used by {callers[0]}{', among others' * (len(callers) > 1)}." if callers else "An entry point."
        )
        head = re.match(r'''(?s:.*?):\n(    """(?s:.*?)"""\n)?''', block.text)
        at = block.start + (head.end() if head else 0)
        for place, indent in ((at, "    "), (block.start, "")):
            if self._tree.rewrite(
                path, f"{files[path][:place]}{indent}# {note}\n{files[path][place:]}", name, "", True
            ):
                return CommitFocus(path, name)
        return None

    def accompany(self, focus: CommitFocus) -> None:
        """Adds two to four rewrites: the first at the focus if it can be, the others there or close by."""
        wanted = self._dice.weighted(_REWRITE_COUNTS)
        if not focus.summaries and not (self._dice.chance(_SAME_LINES_SHARE) and self._at_focus(focus, True)):
            self._at_focus(focus, False)
        for _ in range(wanted - len(focus.summaries)):
            if not (self._dice.chance(_SAME_DEFINITION_SHARE) and self._at_focus(focus, False)):
                self.rewrite_any(focus, self._close_to(focus.path))

    def rewrite_any(self, focus: CommitFocus, groups: Iterable[Sequence[str]]) -> bool:
        """Rewrites some definition in the first group of files where that can be done."""
        places = (place for paths in groups for place in self._definitions(paths))
        return any(self._rewrite(focus, *place, self._kinds_beside(focus, *place)) for place in places)

    def rewrite_settings(self, focus: CommitFocus) -> bool:
        """Changes the focus, a settings file, so that its service behaves the same."""
        for found in settings_rewrites(self._tree.files, focus.path, self._dice):
            if self._tree.rewrite(focus.path, found.text):
                focus.summaries.append(found.summary)
                focus.subject = focus.subject or (focus.path, "")
                return True
        return False

    def _untold(
        self, path: str, name: str, kinds: Sequence[RewriteKind], is_needed: bool
    ) -> CommitFocus | None:
        old, untold = self._tree.files[path], CommitFocus(path, name)
        if not self._rewrite(untold, path, name, kinds, is_needed=is_needed):
            return None
        return CommitFocus(path, untold.name, lines_written(old, self._tree.files[path]))

    def _kinds_beside(self, focus: CommitFocus, path: str, name: str) -> Sequence[RewriteKind]:
        """Fewer kinds for a definition that is the focus, names it or is named in it."""
        for own_path, own, other in ((focus.path, focus.name, name), (path, name, focus.name)):
            if (block := block_named(self._tree.files.get(own_path, ""), own)) and other in words_in(
                block.text
            ):
                return _KINDS_AT_FOCUS
        return KINDS

    def _at_focus(self, focus: CommitFocus, is_on_its_lines: bool) -> bool:
        if focus.path.endswith(".toml"):
            return not focus.summaries and self.rewrite_settings(focus)
        lines = focus.lines if is_on_its_lines else ()
        return focus.path.endswith(".py") and self._rewrite(
            focus, focus.path, focus.name, _KINDS_AT_FOCUS, lines
        )

    def _close_to(self, path: str) -> Iterator[Sequence[str]]:
        if path.endswith(".py"):
            if self._dice.chance(_SAME_FILE_SHARE):
                yield [path]
            yield self.modules(path.rpartition("/")[0] + "/")
        else:
            owners = owners_of(self._tree.files, path)
            yield self.modules(*(f"services/{name}/" for name in owners)) or self.modules("services/")

    def _definitions(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Some of the files' functions and constants, as often as slips are in them."""
        files = self._tree.files
        sizes = {path: sum(_weights(files[path]).values()) for path in paths}
        seen = set()
        for _ in range(_MOST_DEFINITIONS_TRIED if sizes else 0):
            path = self._dice.weighted(sizes)
            blocks = _weights(files[path])
            if blocks and (place := (path, self._dice.weighted(blocks))) not in seen:
                seen.add(place)
                yield place

    def _rewrite(
        self,
        focus: CommitFocus,
        path: str,
        name: str,
        kinds: Sequence[RewriteKind],
        lines: Collection[int] = (),
        is_needed: bool = False,
    ) -> bool:
        """Applies one of `kinds` to a definition. If `lines` are given, it must change one of them."""
        old = self._tree.files[path]
        block = block_named(old, name)
        if not block or (block.kind == "class" and all(one.name != name for one in definitions(block.text))):
            return False
        attempt = (path, block.text, id(kinds))
        if attempt in self._failed and not is_needed:
            return False
        site = RewriteSite(path, old, block, name, self._dice, self._tree)
        site.is_free = self._tree.is_free(path, block)
        site.wanted_lines = [line - block.first_line + 1 for line in lines]
        for kind in self._kinds_to_try(site, kinds, is_needed):
            for found in islice(kind.find(site), _MOST_TRIES_OF_A_KIND):
                if lines and all(
                    line_after(hunks_between(old, found.text), line) is not None for line in lines
                ):
                    break
                # Slips hardly ever lengthen the code, so what stands in for one doesn't either.
                if (
                    kinds is _RISKY_KINDS
                    and not kind.spans_definitions
                    and found.text.count("\n") > old.count("\n")
                ):
                    break
                if self._tree.rewrite(path, found.text, name, found.heir, kind.is_local):
                    is_gone = not block_named(found.text, name)
                    self._note(kind, path, name, found.heir)
                    if (path, name) == (focus.path, focus.name) and is_gone:
                        focus.name = found.heir
                    focus.summaries.append(found.summary)
                    focus.subject = focus.subject or (path, found.heir if is_gone else name)
                    return True
        if not lines:
            self._failed.add(attempt)
        return False

    def _note(self, kind: RewriteKind, path: str, name: str, heir: str) -> None:
        if kind.redundancy == "adds":
            self._redundant.append((path, name))
            return
        self._used |= {(path, one, kind.family): kind for one in (name, heir)}
        if kind.redundancy == "drops" and (path, name) in self._redundant:
            self._redundant.remove((path, name))

    def _kinds_to_try(
        self, site: RewriteSite, kinds: Sequence[RewriteKind], is_needed: bool
    ) -> list[RewriteKind]:
        turns = {}
        for kind in kinds:
            earlier = self._used.get((site.path, site.name, kind.family))
            is_fresh = not earlier or (earlier is kind and kind.repeats)
            if (site.is_free or kind.is_local) and (is_needed or is_fresh):
                turn = self._dice.random() / kind.weight
                if is_needed or turn < 1:
                    turns[kind] = turn
        return sorted(turns, key=turns.__getitem__)


@lru_cache(512)
def _weights(text: str) -> Mapping[str, int]:
    """A module's definitions. Slips are commonest in tables and in functions with branches, and rare in handlers."""
    weights = {}
    for block in filter(_is_rewritten, blocks_in(text)):
        if block.kind == "constant":
            weights[block.name] = _TABLE_WEIGHT if "{" in block.text else 4
        else:
            weights[block.name] = (
                4 if block.text.startswith("@") else 5 + 4 * min(block.text.count(" if "), 3)
            )
    return weights


def _is_rewritten(block: Block) -> bool:
    return block.kind == "function" or (block.kind == "constant" and block.name.isupper())
