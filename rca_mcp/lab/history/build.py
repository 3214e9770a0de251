"""Builds a history, commit by commit."""

import symtable
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from rca_mcp.importers.times import micros_of
from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import global_names, words_in
from rca_mcp.lab.history.commits import CommitWriter
from rca_mcp.lab.history.feature_lines import undo_features
from rca_mcp.lab.history.git_objects import CommitChain
from rca_mcp.lab.history.record import RepositoryHistory, reverted
from rca_mcp.lab.history.schedule import plan_commits
from rca_mcp.lab.history.slip_trail import SlipTrail
from rca_mcp.lab.history.wishes import HistoryError, Wish
from rca_mcp.lab.history.working_tree import WorkingTree


def build_history(
    application: Application, dice: Dice, wishes: Sequence[Wish], *, now: datetime, quiet_from: datetime
) -> RepositoryHistory:
    """A history that ends by `now`, lands every feature, and has a commit for each wish.

    From `quiet_from` on, only wishes change what customers are answered, or a table. Each wished slip and feature
    reverts cleanly from the newest commit. Raises a `HistoryError` if the wishes collide.
    """
    _check_wishes(application, wishes)
    oldest, places = undo_features(application.files, application.features)
    first, *later = plan_commits(application, places, dice, wishes, now, quiet_from)
    pinned = [
        *(one.location for one in application.spec.hot_caches),
        *(one.near for one in wishes if one.near),
    ]
    tree = WorkingTree(oldest, places, [one.slip for one in wishes if one.slip], pinned)
    writer, chain = CommitWriter(application, tree, dice, wishes), CommitChain(application.spec.domain)
    chain.add(micros_of(first.at), *writer.first_commit(), tree.files)
    by_label, feature_commits, trails = {}, {}, dict[str, SlipTrail]()
    last_honest = [
        one.at for one in later if one.at >= quiet_from and not (one.feature or (one.wish and one.wish.slip))
    ]
    for planned in later:
        wish, before = planned.wish, chain.commits[-1].files
        is_late, to_come = planned.at >= quiet_from, sum(at > planned.at for at in last_honest)
        text = writer.next_commit(wish, planned.feature, is_late, to_come)
        if tree.files == before:
            if wish:
                raise HistoryError(f"nothing is left to rewrite for the wish {wish.label}")
            continue
        sha = chain.add(micros_of(planned.at), *text, tree.files).sha
        # An agent may revert any recent commit, and that should do no harm.
        if wish or is_late:
            tree.keep_revertible(before, is_required=bool(wish and (wish.slip or wish.feature)))
        if wish:
            by_label[wish.label] = sha
            trails |= {wish.label: tree.trails[-1]} if wish.slip else {}
        if planned.feature:
            feature_commits[planned.feature] = sha
    slip_places = {label: trail.place() for label, trail in trails.items()}
    history = RepositoryHistory(
        tuple(chain.commits), application.spec.domain, by_label, feature_commits, slip_places
    )
    for wish in wishes:
        if wish.slip or wish.feature:
            _check_revert(history, wish.label)
    return history


def _check_wishes(application: Application, wishes: Sequence[Wish]) -> None:
    features = [wish.feature for wish in wishes if wish.feature]
    if unknown := [name for name in features if name not in application.features]:
        raise HistoryError(f"{application.name} has no feature called {unknown[0]}")
    slips = [wish.slip.id for wish in wishes if wish.slip]
    for what, names in (("label", [wish.label for wish in wishes]), ("feature", features), ("slip", slips)):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise HistoryError(f"two wishes have the {what} {repeated[0]}")


def _check_revert(history: RepositoryHistory, label: str) -> None:
    """Raises unless the wish's commit reverts cleanly, and leaves no name undefined."""
    newest, sha = history.commits[-1].files, history.by_label[label]
    if (files := reverted(newest, history, sha)) is None:
        raise HistoryError(f"the commit of the wish {label} no longer reverts cleanly")
    for path in history.changed(sha):
        if (
            path.endswith(".py")
            and path in files
            and (lost := _lost_names(newest[path], files[path], history.files_before(sha)[path]))
        ):
            raise HistoryError(f"without the commit of the wish {label}, {path} lacks {lost[0]}")


def _lost_names(newest: str, undone: str, older: str) -> list[str]:
    """The global names that `undone` uses and doesn't define, though one of the other two versions does."""
    suspects = (global_names(newest) | global_names(older)) - global_names(undone)
    if not (suspects := suspects & words_in(undone)):
        return []
    used, scopes = set[str](), [symtable.symtable(undone, "<module>", "exec")]
    for scope in scopes:
        used.update(one.get_name() for one in scope.get_symbols() if one.is_global() and one.is_referenced())
        scopes += scope.get_children()
    return sorted(suspects & used)
