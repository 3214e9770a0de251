"""When each service is deployed, and with which commit."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import datetime

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.runtime.changes import Deploy
from rca_mcp.lab.scenario.plan import HOUR, MINUTE, Release

_BUILD_SECONDS = 4 * MINUTE


def plan_deploys(
    history: RepositoryHistory,
    services: Sequence[str],
    releases: Mapping[str, Release],
    dice: Dice,
    start: datetime,
    settled: float,
    page: float,
) -> list[Deploy]:
    """All deploys since the first commit, in order. Each takes what is on main, if that has news for its service.

    `releases` holds commits back, by sha, and the first of a service's wins where they disagree. At `settled`,
    every service is brought up to date, so that none runs against another's older behaviour.
    """
    times = [commit.ts / 1e6 - start.timestamp() for commit in history.commits]
    reached = [history.services_of(commit.sha) for commit in history.commits]
    position = {commit.sha: number for number, commit in enumerate(history.commits)}
    deploys = []
    for service in services:
        own = [sha for sha in releases if service in reached[position[sha]]]
        holds = _holds([(times[position[sha]], releases[sha]) for sha in own])
        moments = {
            at: Release(at) for at in (settled + dice.between(0, 600), *_usual_times(dice, times[0], page))
        }
        moments = {
            at: one
            for at, one in moments.items()
            if not any(since <= at <= hold.at + MINUTE for since, hold in holds)
        }
        moments |= {hold.at: hold for _, hold in holds}
        deployed = 0
        deploys.append(Deploy(times[0] + _BUILD_SECONDS, service, history.commits[0].sha))
        for at, release in sorted(moments.items()):
            head = bisect_right(times, at - _BUILD_SECONDS) - 1
            if any(service in reached[number] for number in range(deployed + 1, head + 1)):
                deploys.append(
                    Deploy(at, service, history.commits[head].sha, release.canary, release.at_once)
                )
                deployed = head
                if release.canary:
                    break
    return sorted(deploys, key=lambda one: one.at)


def _holds(wanted: Sequence[tuple[float, Release]]) -> list[tuple[float, Release]]:
    """Each is a commit's time and its release. One that overlaps an earlier one takes that one's release."""
    kept: list[tuple[float, Release]] = []
    for since, release in wanted:
        clash = next((other for begins, other in kept if begins <= release.at and since <= other.at), None)
        kept.append((since, clash or release))
    return kept


def _usual_times(dice: Dice, first: float, page: float) -> list[float]:
    """Once or twice a day, and about every hour on the last one."""
    times, at = [], page - dice.between(4, 60) * MINUTE
    while at > first + HOUR:
        times.append(at + dice.between(0, 59))
        at -= dice.between(35, 110) * MINUTE if at > page - 6 * HOUR else dice.between(8, 30) * HOUR
    return times
