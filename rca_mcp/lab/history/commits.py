"""Writes the changes, message and author of each commit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.doc_edits import doc_edits
from rca_mcp.lab.history.idle_settings import idle_setting_changes, with_idle_setting
from rca_mcp.lab.history.messages import feature_message, rewrite_message, with_ticket
from rca_mcp.lab.history.reach import owners_of
from rca_mcp.lab.history.rewriter import CommitFocus, Rewriter
from rca_mcp.lab.history.settings_edits import UnusedIndex, next_migration, unused_indexes
from rca_mcp.lab.history.wishes import HistoryError, Wish
from rca_mcp.lab.history.working_tree import WorkingTree
from rca_mcp.lab.manifest import FLAGS, manifest_of
from rca_mcp.lab.slips import Slip

_FIRST_REWRITES = 12
_FIRST_UNUSED_INDEXES = 3
_SORTS = {"code": 0.72, "docs": 0.14, "tests": 0.07, "settings": 0.05, "migration": 0.02}
_DROPPING_SHARE = 0.85
_IDLE_SETTING_SHARE = 0.5
# Rewrites are costly, and only the last day's features need to look like one that comes with a slip.
_PLAIN_FEATURE_SHARE, _PLAIN_EARLY_FEATURE_SHARE = 0.4, 0.85
_SPACED_SHARE = 0.7
_OTHER_TEAM_SHARE = 0.1
_IMPORT_MESSAGES = ("Import the platform into one repository", "Move all services into this repository")


class CommitText(NamedTuple):
    """Who made a commit, and what they said of it."""

    author: str
    message: str


class CommitWriter:
    """Changes a working tree, one commit at a time."""

    def __init__(
        self, application: Application, tree: WorkingTree, dice: Dice, wishes: Sequence[Wish]
    ) -> None:
        self._application, self._tree, self._dice = application, tree, dice
        self._rewriter = Rewriter(tree, dice)
        self._ticket_number = dice.between(300, 4000)
        self._new_indexes = dice.shuffled(unused_indexes(tree.files, tree.expected_texts()))
        self._old_indexes: list[UnusedIndex] = []
        # How much redundant code is left for the last commits, which are the ones that get read.
        self._spared = 0
        # Files with a slip in a constant need the space. Others have it too, so that it tells nothing.
        needed = [wish.slip.path for wish in wishes if wish.slip and wish.slip.name.isupper()]
        paths = (path for path in application.files if path.startswith(("services/", "shared/")))
        self._spaced = [path for path in paths if dice.chance(_SPACED_SHARE) or path in needed]

    def first_commit(self) -> CommitText:
        """Makes this seed's source differ from every other's from the start."""
        modules = self._rewriter.modules("services/", "shared/")
        for path in self._spaced:
            self._tree.space_constants(path)
        for _ in range(_FIRST_REWRITES):
            self._rewriter.rewrite_any(CommitFocus(""), [modules])
        self._rewriter.add_redundant_code(modules)
        for path in [one for one in self._tree.files if one.startswith("config/")]:
            text = with_idle_setting(self._tree.files, path, self._tree.expected_texts(), self._dice)
            if text and self._dice.chance(_IDLE_SETTING_SHARE):
                self._tree.rewrite(path, text)
        # Later commits drop these, so that not every dropped index is a slip.
        for index in self._new_indexes[:_FIRST_UNUSED_INDEXES]:
            self._new_indexes.remove(index)
            if self._tree.rewrite(index.path, self._tree.files[index.path] + index.statement):
                self._old_indexes.append(index)
        return CommitText(self._author(""), self._dice.choice(_IMPORT_MESSAGES))

    def next_commit(self, wish: Wish | None, feature: str | None, is_late: bool, to_come: int) -> CommitText:
        """Makes what the wish asks for, and lands the feature. With neither, any honest change.

        `is_late` is whether it is made on the last day, and `to_come` how many of that day's honest commits follow.
        """
        self._spared = int(to_come * _DROPPING_SHARE * _SORTS["code"])
        self._ticket_number += self._dice.between(1, 6)
        if feature:
            return self._feature_commit(feature, wish, is_late)
        if wish and wish.slip:
            return self._described(self._slip(wish.slip))
        if wish and wish.near:
            return self._described(self._near(*wish.near.split(":", 1)))
        if wish and wish.service:
            return self._described(self._code(f"services/{wish.service}/"))
        sort = "code" if wish else self._dice.weighted(_SORTS)
        if sort == "docs" and (text := self._docs()):
            return text
        others = {"tests": self._tests, "settings": self._settings, "migration": self._migration}
        return self._described(
            (others[sort]() if sort in others else None) or self._code("services/", "shared/")
        )

    def _feature_commit(self, name: str, wish: Wish | None, is_late: bool) -> CommitText:
        feature = self._application.features[name]
        self._tree.land(name)
        paths = [edit.path for edit in feature.edits]
        for path in (path for path in self._spaced if path in paths and not wish):
            self._tree.space_constants(path)
        code = [path for path in self._rewriter.modules("services/", "shared/") if path in paths]
        owners = [owner for path in paths for owner in owners_of(self._tree.files, path)]
        if not code or self._dice.chance(0.3):
            code += self._rewriter.modules(*(f"services/{owner}/" for owner in owners[:1]))
        if not wish and self._dice.chance(_PLAIN_FEATURE_SHARE if is_late else _PLAIN_EARLY_FEATURE_SHARE):
            code = []
        focus = self._slip(wish.slip) if wish and wish.slip else self._rewriter.stand_in(code)
        if focus:
            self._rewriter.accompany(focus)
        message = feature_message(self._dice, feature.message, focus.summaries if focus else (), self._ticket)
        return CommitText(self._author(f"services/{owners[0]}" if owners else ""), message)

    def _slip(self, slip: Slip) -> CommitFocus:
        focus = CommitFocus(slip.path, slip.name, self._tree.apply(slip).lines)
        if not slip.before:
            self._add_index(focus)
        return focus

    def _near(self, path: str, name: str) -> CommitFocus:
        is_code = path.endswith(".py") and path in self._tree.files
        focus = self._rewriter.stand_in_at(path, name) if is_code else None
        if is_code and not focus:
            focus = self._rewriter.stand_in_at(path, name, is_needed=True) or self._rewriter.document(
                path, name
            )
        if not focus:
            raise HistoryError(f"no rewrite fits {path}:{name}")
        return focus

    def _code(self, *folders: str) -> CommitFocus:
        modules = self._rewriter.modules(*folders)
        focus = (
            self._rewriter.drop_redundant_code(modules, self._spared)
            if self._dice.chance(_DROPPING_SHARE)
            else None
        )
        focus = focus or self._rewriter.stand_in(modules) or self._rewriter.stand_in(modules, is_needed=True)
        if not focus:
            raise HistoryError(f"nothing is left to rewrite in {folders[0]}")
        return focus

    def _tests(self) -> CommitFocus | None:
        modules = self._rewriter.modules("tests/test_")
        return CommitFocus(self._dice.choice(modules)) if modules else None

    def _settings(self) -> CommitFocus | None:
        paths = [path for path in self._tree.files if path.startswith("config/") and path != FLAGS]
        for path in self._dice.shuffled(paths):
            changes = idle_setting_changes(self._tree.files, path, self._tree.expected_texts(), self._dice)
            if any(self._tree.rewrite(path, text) for text in changes):
                return CommitFocus(path)
        for path in self._dice.shuffled(paths):
            if self._rewriter.rewrite_settings(CommitFocus(path)):
                return CommitFocus(path)
        return None

    def _migration(self) -> CommitFocus | None:
        """A new migration that drops an unused index, or adds one, or both."""
        files, known = self._tree.files, self._tree.expected_paths()
        for index in [*self._old_indexes, *self._new_indexes]:
            folder, is_old = index.path.rpartition("/")[0], index in self._old_indexes
            # Its number would come before that of a migration that lands later.
            if all(path in files for path in known if path.startswith(f"{folder}/")):
                focus = CommitFocus(
                    next_migration(known, folder, f"drop_{index.name}" if is_old else index.name)
                )
                if is_old:
                    self._old_indexes.remove(index)
                    self._tree.rewrite(focus.path, f"DROP INDEX {index.name};\n")
                self._add_index(focus)
                return focus
        return None

    def _add_index(self, focus: CommitFocus) -> None:
        folder = focus.path.rpartition("/")[0]
        for index in [one for one in self._new_indexes if one.path.startswith(f"{folder}/")][:1]:
            self._new_indexes.remove(index)
            if self._tree.rewrite(focus.path, self._tree.files.get(focus.path, "") + index.statement):
                focus.summaries.append(f"index {index.table} by {index.column}")
                focus.subject = (focus.path, "")

    def _docs(self) -> CommitText | None:
        for edit in doc_edits(self._tree.files, self._dice):
            if self._tree.rewrite(edit.path, edit.text):
                return CommitText(self._author(""), with_ticket(self._dice, edit.subject, self._ticket))
        return None

    def _described(self, focus: CommitFocus) -> CommitText:
        self._rewriter.accompany(focus)
        path, name = focus.subject or (focus.path, focus.name)
        summaries = focus.summaries or [f"tidy {name or 'up'}"]
        return CommitText(
            self._author(path), rewrite_message(self._dice, path, name, summaries, self._ticket)
        )

    @property
    def _ticket(self) -> str:
        project = re.sub(r"[^A-Z]", "", self._application.spec.company.upper())[:4]
        return f"{project}-{self._ticket_number}"

    def _author(self, path: str) -> str:
        """Mostly a member of the team that owns `path`."""
        teams, services = self._application.spec.authors, manifest_of(self._tree.files).services
        own = [
            name
            for owner in owners_of(self._tree.files, path)
            for name in teams.get(services[owner].team, ())
        ]
        everyone = [name for team in teams.values() for name in team]
        return self._dice.choice(own if own and not self._dice.chance(_OTHER_TEAM_SHARE) else everyone)
