"""The trained shortcuts. They learn from other incidents' answers, and see no logs, metrics or traces."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import networkx as nx

from rca_mcp.agents.shortcuts.guess import Guess, blame_commit, blame_services
from rca_mcp.agents.shortcuts.lab_rules import LabKnowledge
from rca_mcp.agents.shortcuts.rules import chain_ends
from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts, words
from rca_mcp.agents.shortcuts.visible_telemetry import VisibleTelemetry
from rca_mcp.audit.candidates import CandidateOrigin, candidates_of
from rca_mcp.audit.ranker import Ranker, RankingExample, at_least
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.grading.facts import names_commit

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


@dataclass(frozen=True)
class TrainingCase:
    """One incident as the trained shortcuts see it, with its answer."""

    facts: VisibleFacts
    key: AnswerKey
    telemetry: VisibleTelemetry | None = None
    """For the memoriser, and so only of an incident with seeds."""
    lab: LabKnowledge | None = None
    application: str | None = None
    """The name of the lab's application."""

    @cached_property
    def candidates(self) -> list[CandidateOrigin]:
        """What the memoriser chooses from."""
        return candidates_of(self.facts, self.telemetry) if self.telemetry else []

    @cached_property
    def commits(self) -> RankingExample:
        """The commits as candidates for the culprit, with features from the commits, the deploys and the page."""
        right = [any(names_commit(one.sha, o.commit) for o in self.key.origins) for one in self.facts.commits]
        return RankingExample([_commit_features(self.facts, one) for one in self.facts.commits], right)

    @cached_property
    def services(self) -> RankingExample:
        """The services as candidates for the origin, with features from the alerts and the graph."""
        origins = {name for origin in self.key.origins for name in (origin.service, *origin.aliases)}
        ends = chain_ends(self.facts)
        names = list(self.facts.kinds)
        return RankingExample(
            [_service_features(self.facts, name, ends) for name in names], [n in origins for n in names]
        )


class TrainedShortcuts:
    """Two policies trained on `cases`: one names a commit, the other names origins."""

    def __init__(self, cases: Sequence[TrainingCase]) -> None:
        self._commits = Ranker([case.commits for case in cases])
        self._services = Ranker([case.services for case in cases])
        self._known_culprits = [
            (set(words(case.facts.diff(commit))), origin.root_cause)
            for case in cases
            for origin in case.key.origins
            for commit in case.facts.commits
            if names_commit(commit.sha, origin.commit)
        ]

    def from_commits(self, case: TrainingCase) -> Guess:
        """The likeliest commit, with the cause of the known culprit whose diff is most like it."""
        facts = case.facts
        if not facts.commits:
            return blame_commit(facts, None)
        commit = facts.commits[self._commits.order(case.commits.candidates)[0]]
        own = set(words(facts.diff(commit)))
        alike = max(
            self._known_culprits,
            key=lambda known: len(own & known[0]) / (len(own | known[0]) or 1),
            default=None,
        )
        return blame_commit(facts, commit, alike[1] if alike else None)

    def from_alerts(self, case: TrainingCase, peers: Sequence[TrainingCase]) -> Guess:
        """The likeliest services, as many as `peers` most often have origins."""
        usual = Counter(len(peer.key.origins) for peer in peers).most_common(1)
        names, order = list(case.facts.kinds), self._services.order(case.services.candidates)
        return blame_services(case.facts, [names[index] for index in order[: usual[0][0] if usual else 1]])


def _commit_features(facts: VisibleFacts, commit: ShortcutCommit) -> set[str]:
    diff, page = facts.diff(commit), facts.page
    changed = [line for line in diff.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]
    code = set(words(" ".join(changed)))
    paged = set(words(page.message)) - set(words(page.service))
    longer = sum(len(facts.diff(other)) > len(diff) for other in facts.commits)
    features = {
        f"author:{commit.author}",
        f"sha:{commit.sha[:1]}",
        f"sha length:{len(commit.sha)}",
        f"on the minute:{commit.ts.second == 0}",
        *(f"code:{word}" for word in code),
        *(f"message:{word}" for word in words(commit.message)),
        *(f"file:{word}" for word in words(" ".join(commit.files))),
        *(f"page:{said} message:{word}" for said in sorted(paged)[:6] for word in words(commit.message)[:6]),
        *at_least("length", len(diff)),
        *at_least("longer diffs", longer),
        *at_least("newer commits", facts.commits.index(commit)),
        *at_least("files", len(commit.files)),
        *at_least("page words", len(code & paged)),
        *_value_change(changed),
    }
    live = commit.deploys_by(page.since)
    if live:
        time, service = live[-1]
        others = [deploy for other in facts.commits for deploy in other.deploys_by(page.since)]
        features |= {"live", f"on the paging service:{any(name == page.service for _, name in live)}"}
        features |= {f"service:{word}" for word in words(service)}
        features |= at_least("minutes live", (page.since - time) / timedelta(minutes=1))
        features |= at_least("later deploys", len({deploy for deploy in others if deploy[0] > time}))
        features |= at_least("shipped with", others.count((time, service)))
        features |= at_least("commits of its service", sum(name == service for _, name in others))
        features |= at_least("services reached", len(live))
    return features


def _value_change(changed: Sequence[str]) -> set[str]:
    """The direction and size of the first number that the diff changes."""
    old, new = (
        [float(n) for line in changed if line[:1] == sign for n in _NUMBER.findall(line)] for sign in "-+"
    )
    for before, after in zip(old, new, strict=False):
        if before != after and before and after:
            return at_least("raised" if after > before else "lowered", max(after / before, before / after))
    return set()


def _service_features(facts: VisibleFacts, name: str, ends: Sequence[str]) -> set[str]:
    graph, own = facts.graph, [alert for alert in facts.alerts if alert.service == name]
    alerting = {alert.service for alert in facts.alerts}
    above, callers, callees = nx.ancestors(graph, name), set(graph.pred[name]), set(graph.succ[name])
    features = {
        f"name:{name}",
        f"kind:{facts.kinds[name]}",
        f"leaf:{not callees}",
        f"pages:{name == facts.page.service}",
        f"below the page:{facts.page.service in above}",
        f"callers alert:{bool(callers & alerting)},{callers <= alerting} itself:{bool(own)}",
        f"all above alert:{above <= alerting} itself:{bool(own)} callees:{bool(callees & alerting)}",
        f"chain end:{min(ends.index(name), 4) if name in ends else None}",
        *at_least("above", len(above)),
        *at_least("alerts above", len(above & alerting)),
        *at_least("alerts below", len(nx.descendants(graph, name) & alerting)),
        *at_least("alerts", len(own)),
        *(f"alert:{word}" for alert in own for word in (alert.severity, *words(alert.message))),
    }
    if own:
        since = min(alert.since for alert in own)
        features |= at_least("earlier alerts", sum(alert.since < since for alert in facts.alerts))
        features |= at_least("alerts at the same time", sum(alert.since == since for alert in facts.alerts))
        earlier = {alert.service for alert in facts.alerts if alert.since < since}
        features.add(f"after a caller:{bool(callers & earlier)} after a callee:{bool(callees & earlier)}")
    return features
