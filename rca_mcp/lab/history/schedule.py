"""Decides when each commit is made, and which of them land the features that no wish places."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from rca_mcp.lab.application import Application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import block_named, words_in
from rca_mcp.lab.history.feature_lines import FeatureLines, undo_features
from rca_mcp.lab.history.wishes import HistoryError, Wish
from rca_mcp.lab.slips import Slip

_RUSH = timedelta(hours=5)
_RECENT = timedelta(days=2)
_SECOND = timedelta(seconds=1)
_NEARBY_LINES = 3
_LEAST_PLAIN_COMMITS = 70
# Written commits are as common among the last ones as wished features are, so that being one tells nothing.
_LATE_FEATURE_SHARE = 0.25


@dataclass
class PlannedCommit:
    """A commit that is yet to be written. With neither a wish nor a feature, it is any honest one."""

    at: datetime
    wish: Wish | None = None
    feature: str | None = None


def working_time(dice: Dice, start: datetime, end: datetime) -> datetime:
    """A whole second from `start` up to `end`, drawn as commits' times are: mostly in working hours, in UTC."""
    while True:
        moment = _any_time(dice, start, end)
        if dice.chance(_activity(moment)):
            return moment


def plan_commits(
    application: Application,
    places: Sequence[FeatureLines],
    dice: Dice,
    wishes: Sequence[Wish],
    now: datetime,
    quiet_from: datetime,
) -> list[PlannedCommit]:
    """All commits in order. The first is the import."""
    wished = [
        PlannedCommit(one.at.astimezone(UTC).replace(microsecond=0), one, one.feature) for one in wishes
    ]
    earliest = min((one.at for one in wished), default=now)
    longest, shortest = now - timedelta(weeks=8), min(now - timedelta(weeks=5), earliest - timedelta(hours=1))
    if shortest <= longest or any(wish.at > now for wish in wishes):
        raise HistoryError("a wish must lie within the 8 weeks before now")
    first = PlannedCommit(working_time(dice, longest, shortest))
    least = len(application.features) + len(wishes) + _LEAST_PLAIN_COMMITS
    others = [
        PlannedCommit(at) for at in _other_times(dice, first.at, now, [one.at for one in wished], least)
    ]
    deadlines = _deadlines(application, places, wishes, now, quiet_from)
    for name in sorted(deadlines, key=deadlines.__getitem__):
        free = [one for one in others if not one.feature and one.at < deadlines[name]]
        is_late = dice.chance(_LATE_FEATURE_SHARE)
        free = [one for one in free if (one.at >= quiet_from) == is_late] or free
        if not free:
            free = [dice.choice([one for one in others if not one.feature])]
            free[0].at = working_time(dice, first.at + _SECOND, deadlines[name] - _SECOND)
        dice.choice(free).feature = name
    _order_migrations(application, others, deadlines)
    return [first, *sorted([*others, *wished], key=lambda one: one.at)]


def colliding_slips(application: Application, features: Iterable[str], slips: Iterable[Slip]) -> set[Slip]:
    """Those of `slips` that can't be wished beside one of these features, in a commit of their own.

    Each needs the feature's lines, so it can't come earlier, or touches them, so that the feature wouldn't revert.
    """
    _, places = undo_features(application.files, {name: application.features[name] for name in features})
    return {slip for slip in slips if any(_slip_builds_on(application, place, slip) for place in places)}


def _any_time(dice: Dice, start: datetime, end: datetime) -> datetime:
    return (start + (end - start) * dice.random()).astimezone(UTC).replace(microsecond=0)


def _activity(moment: datetime) -> float:
    hourly = 1 if 8 <= moment.hour < 18 else 0.15 if 7 <= moment.hour < 22 else 0.02
    return hourly * (0.06 if moment.weekday() >= 5 else 1)


def _other_times(
    dice: Dice, start: datetime, now: datetime, wished: Sequence[datetime], least: int
) -> list[datetime]:
    rush, recent, total = now - _RUSH, now - _RECENT, max(dice.between(160, 200), least)
    times = [
        _any_time(dice, rush, now) for _ in range(dice.between(23, 27) - sum(at >= rush for at in wished))
    ]
    # A wished commit is never the only one of its night or weekend.
    for at in wished:
        if at < rush and _activity(at) < 1:
            around = max(at - timedelta(hours=2), start + _SECOND), min(at + timedelta(hours=2), rush)
            times += [_any_time(dice, *around) for _ in range(dice.between(1, 3))]
    so_far = sum(recent <= at < rush for at in (*wished, *times))
    times += [working_time(dice, recent, rush) for _ in range(dice.between(28, 36) - so_far)]
    left = total - 1 - len(wished) - len(times)
    return times + [working_time(dice, start + _SECOND, recent) for _ in range(left)]


def _deadlines(
    application: Application,
    places: Sequence[FeatureLines],
    wishes: Sequence[Wish],
    now: datetime,
    quiet: datetime,
) -> dict[str, datetime]:
    """For each feature that no wish places, the time before which it must land."""
    wished = {wish.feature for wish in wishes}
    deadlines = {
        name: now if feature.neutral and not _migrations(application, name) else quiet
        for name, feature in application.features.items()
        if name not in wished
    }
    for wish in wishes:
        for place in places:
            if place.feature in deadlines and _comes_first(application, place, wish, places):
                deadlines[place.feature] = min(deadlines[place.feature], wish.at.replace(microsecond=0))
    return deadlines


def _comes_first(
    application: Application, place: FeatureLines, wish: Wish, places: Sequence[FeatureLines]
) -> bool:
    """Whether the wish builds on this part of a feature, or would no longer revert if it came later."""
    needed = [(one.path, one.newest) for one in places if one.feature == wish.feature]
    if wish.near:
        path, _, name = wish.near.partition(":")
        block = block_named(application.files.get(path, ""), name)
        needed.append((path, block.lines if block else range(0)))
    return _is_beside(place, needed) or bool(wish.slip and _slip_builds_on(application, place, wish.slip))


def _slip_builds_on(application: Application, place: FeatureLines, slip: Slip) -> bool:
    if place.path != slip.path:
        return _is_beside(place, [(slip.path, range(0))])
    text = application.files.get(slip.path, "")
    block = block_named(text, slip.name) if slip.path.endswith(".py") else None
    first = text.count("\n", 0, max(text.find(slip.before), 0))
    lines = block.lines if block else range(first, first + slip.before.count("\n"))
    new_names = words_in(slip.after) - words_in(slip.before)
    is_import = bool(slip.imports) and "import" in words_in(place.after + place.before)
    needs_name = not new_names.isdisjoint(words_in(place.after) - words_in(place.before))
    return is_import or needs_name or _is_beside(place, [(slip.path, lines)])


def _is_beside(place: FeatureLines, others: Sequence[tuple[str, range]]) -> bool:
    """Whether a feature's part is close to one of these lines, or is a migration of the same database."""
    folder = place.path.rpartition("/")[0] + "/"
    if folder.startswith("migrations/") and any(path.startswith(folder) for path, _ in others):
        return True
    start, stop = place.newest.start - _NEARBY_LINES, place.newest.stop + _NEARBY_LINES
    return any(path == place.path and start <= lines.stop and lines.start <= stop for path, lines in others)


def _migrations(application: Application, feature: str) -> list[str]:
    return [edit.path for edit in application.features[feature].edits if edit.path.startswith("migrations/")]


def _order_migrations(
    application: Application, planned: Sequence[PlannedCommit], deadlines: Mapping[str, datetime]
) -> None:
    """Swaps features so that each database's migrations land in the order of their numbers, deadlines allowing."""
    found = [
        (one, paths[0]) for one in planned if one.feature and (paths := _migrations(application, one.feature))
    ]
    for folder in dict.fromkeys(path.rpartition("/")[0] for _, path in found):
        own = sorted((pair for pair in found if pair[1].startswith(folder + "/")), key=lambda pair: pair[1])
        names = [one.feature or "" for one, _ in own]
        in_time = list(zip(sorted((one for one, _ in own), key=lambda one: one.at), names, strict=True))
        if all(one.at < deadlines[name] for one, name in in_time):
            for one, name in in_time:
                one.feature = name
