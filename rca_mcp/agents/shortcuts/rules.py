"""The shortcuts that need no training: fixed rules, such as blaming the latest deploy.

`docs/audit.md` lists them.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import networkx as nx

from rca_mcp.agents.shortcuts.guess import Guess, blame_commit, blame_services
from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts, words
from rca_mcp.domain.actions import FALSE_ALARM, NONE

Rule = Callable[[VisibleFacts], Guess]


def _last_deployed(facts: VisibleFacts, service: str | None = None) -> ShortcutCommit | None:
    """The commit that went live last before the page."""
    times = {
        commit: time
        for commit in facts.commits
        for time, reached in commit.deploys_by(facts.page.since)
        if service in (None, reached)
    }
    return max(times, key=times.__getitem__, default=None)


def _plausible(facts: VisibleFacts) -> list[ShortcutCommit]:
    """The commits that were live before the page, with their diffs read.

    A recorded deploy names only one commit, so in recorded data all commits count.
    """
    live = [commit for commit in facts.commits if commit.deploys_by(facts.page.since)]
    chosen = live if facts.live and live else facts.commits
    facts.read_diffs(chosen)
    return chosen


def _latest_commit(facts: VisibleFacts) -> Guess:
    return blame_commit(facts, next(iter(facts.commits), None))


def _latest_deploy(facts: VisibleFacts) -> Guess:
    return blame_commit(facts, _last_deployed(facts))


def _paging_deploy(facts: VisibleFacts) -> Guess:
    return blame_commit(facts, _last_deployed(facts, facts.page.service))


def _longest_diff(facts: VisibleFacts) -> Guess:
    return blame_commit(facts, max(_plausible(facts), key=lambda one: len(facts.diff(one)), default=None))


def _alert_words(facts: VisibleFacts) -> Guess:
    said = set(words(" ".join([facts.summary, *(alert.message for alert in facts.alerts)])))

    def shared(commit: ShortcutCommit) -> int:
        return len(said.intersection(words(f"{commit.message} {commit.files} {facts.diff(commit)}")))

    return blame_commit(facts, max(_plausible(facts), key=shared, default=None))


def _always_none(_: VisibleFacts) -> Guess:
    return Guess((NONE,), FALSE_ALARM)


def _paging_service(facts: VisibleFacts) -> Guess:
    return blame_services(facts, [facts.page.service])


def _rollback_all(facts: VisibleFacts) -> Guess:
    """Takes each service back to before the first of its deploys, the latest deployed first."""
    deploys = sorted(
        (time, service, one.ts, one.sha) for one in facts.commits for time, service in one.deploys
    )
    first = {service: sha for _, service, _, sha in reversed(deploys)}
    return replace(_latest_deploy(facts), rollbacks=tuple(first.items()) if facts.live else ())


def _alerting(facts: VisibleFacts) -> list[str]:
    """The services that have an alert, the earliest first."""
    return list(dict.fromkeys(alert.service for alert in sorted(facts.alerts, key=lambda alert: alert.since)))


def _deepest(graph: "nx.DiGraph[str]", services: Iterable[str]) -> list[str]:
    return sorted(services, key=lambda name: -len(nx.ancestors(graph, name)))


def chain_ends(facts: VisibleFacts) -> list[str]:
    """The alerting services with no alerting callee, those with the longest unbroken chain of alerts first."""
    alerting = _alerting(facts)
    storm = facts.graph.subgraph(alerting)
    return _deepest(storm, [name for name in alerting if name in storm and not storm.out_degree(name)])


def _deepest_alert(facts: VisibleFacts) -> Guess:
    return blame_services(facts, _deepest(facts.graph, filter(facts.graph.has_node, _alerting(facts)))[:1])


def _earliest_alert(facts: VisibleFacts) -> Guess:
    return blame_services(facts, _alerting(facts)[:1])


def _longest_chain(facts: VisibleFacts) -> Guess:
    return blame_services(facts, chain_ends(facts)[:1])


def _two_chains(facts: VisibleFacts) -> Guess:
    return blame_services(facts, chain_ends(facts)[:2])


RULES: dict[str, Rule] = {
    "latest_commit": _latest_commit,
    "latest_deploy": _latest_deploy,
    "paging_deploy": _paging_deploy,
    "longest_diff": _longest_diff,
    "alert_words": _alert_words,
    "rollback_all": _rollback_all,
    "always_none": _always_none,
    "paging_service": _paging_service,
    "deepest_alert": _deepest_alert,
    "earliest_alert": _earliest_alert,
    "longest_chain": _longest_chain,
    "two_chains": _two_chains,
}
