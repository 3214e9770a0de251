"""Builds a history, commit by commit."""

from collections.abc import Sequence
from datetime import datetime

from rca_mcp.importers.times import micros_of
from rca_mcp.lab.application import Application, without_feature
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.feature_lines import undo_features
from rca_mcp.lab.history.git_objects import CommitChain
from rca_mcp.lab.history.line_diff import lines_in, lines_written, merged
from rca_mcp.lab.history.record import RepositoryHistory, SlipPlace
from rca_mcp.lab.history.schedule import plan_commits
from rca_mcp.lab.history.wishes import HistoryError, Wish


def build_history(
    application: Application, dice: Dice, wishes: Sequence[Wish], *, now: datetime, quiet_from: datetime
) -> RepositoryHistory:
    """A history that ends by `now`, lands every feature, and has a commit for each wish.

    From `quiet_from` on, only wishes change behaviour or a schema. Raises a `HistoryError` if wishes collide.
    """
    files, places = undo_features(application.files, application.features)
    chain, waiting = CommitChain(application.spec.domain), dict(application.features)
    authors = [name for team in application.spec.authors.values() for name in team]
    by_label, feature_commits = {}, {}
    for number, planned in enumerate(plan_commits(application, places, dice, wishes, now, quiet_from)):
        message = "Update the notes" if number else "Import the repository"
        files["NOTES.md"] = f"{number}\n"
        if planned.feature:
            feature = waiting.pop(planned.feature)
            message, new = feature.message.strip(), undo_features(application.files, waiting)[0]
            old = without_feature(new, feature)
            for path in dict.fromkeys(edit.path for edit in feature.edits):
                if (text := merged(old.get(path, ""), files.get(path, ""), new[path])) is None:
                    raise HistoryError(f"the feature {planned.feature} collides with a slip in {path}")
                files[path] = text
        if planned.wish and (slip := planned.wish.slip):
            if not slip.fits(files):
                raise HistoryError(f"the slip in {slip.location} doesn't fit the code of its time")
            files = slip.apply(files)
        sha = chain.add(micros_of(planned.at), dice.choice(authors), message, files).sha
        if planned.wish:
            by_label[planned.wish.label] = sha
        if planned.feature:
            feature_commits[planned.feature] = sha
    slip_places = {}
    for wish in wishes:
        if slip := wish.slip:
            text = files[slip.path]
            old_text = text.replace(slip.after, slip.before) if slip.after else text
            first = min(lines_written(old_text, text), default=0)
            slip_places[wish.label] = SlipPlace((slip.location,), slip.path, first + 1, lines_in(text)[first])
    return RepositoryHistory(
        tuple(chain.commits), application.spec.domain, by_label, feature_commits, slip_places
    )
