"""Turns a shortcut's pick of a commit or services into a whole answer, and plays it.

The cause and the blast radius are guessed as well as they can be without telemetry, so that the audit doesn't
understate what a shortcut can score.
"""

from dataclasses import dataclass

import networkx as nx

from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts, words
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.actions import MAX_ORIGINS, NONE
from rca_mcp.domain.vocabulary import vocabulary


@dataclass(frozen=True)
class Guess:
    """Origins, their common cause and commit, and the (service, sha) pairs to roll back."""

    services: tuple[str, ...]
    cause: str | None = None
    commit: str = NONE
    blast_radius: tuple[str, ...] = ()
    rollbacks: tuple[tuple[str, str], ...] = ()

    def play(self, toolbox: Toolbox) -> None:
        """Diagnoses first, so that running out of steps while rolling back doesn't lose the answer."""
        origins = len(self.services)
        toolbox.call(
            "diagnose",
            service=list(self.services),
            root_cause=[self.cause] * origins if self.cause else None,
            commit=[self.commit] * origins,
            blast_radius=list(self.blast_radius),
            remediation="rollback" if self.commit != NONE else None,
        )
        pages = toolbox.pages("get_status") if self.rollbacks else ()
        # Where revert is an action of its own, a rollback's target is the deploy to go back to.
        has_revert = any(one["name"] == "revert" for page in pages for one in page.get("actions", ()))
        for service, sha in self.rollbacks:
            if not toolbox.done:
                undoing = {"action": "revert"} if has_revert else {"action": "rollback", "service": service}
                toolbox.call("remediate", **undoing, target=sha)


def blame_services(facts: VisibleFacts, services: list[str]) -> Guess:
    """Blames `services`, and no commit."""
    origins = tuple(services[:MAX_ORIGINS] or [facts.page.service])
    said = " ".join(alert.message for alert in facts.alerts if alert.service in origins)
    return Guess(origins, cause_in(facts, said or facts.summary), NONE, victims(facts, origins))


def blame_commit(facts: VisibleFacts, commit: ShortcutCommit | None, cause: str | None = None) -> Guess:
    """Blames `commit` and the service that it reached, and rolls it back."""
    if commit is None:
        return blame_services(facts, [])
    reached = [service for _, service in reversed(commit.deploys_by(facts.page.since) or commit.deploys)]
    alerting = {alert.service for alert in facts.alerts}
    service = min(reached, key=lambda name: name not in alerting, default=facts.page.service)
    cause = cause or cause_in(facts, f"{commit.message} {facts.diff(commit)} {facts.page.message}")
    rollbacks = ((service, commit.sha),) if facts.live and reached else ()
    return Guess((service,), cause, commit.sha, victims(facts, (service,)), rollbacks)


def victims(facts: VisibleFacts, origins: tuple[str, ...]) -> tuple[str, ...]:
    """The alerting services that depend on an origin."""
    above = {
        name for origin in origins if origin in facts.graph for name in nx.ancestors(facts.graph, origin)
    }
    return tuple(sorted(above.intersection(alert.service for alert in facts.alerts).difference(origins)))


def cause_in(facts: VisibleFacts, text: str) -> str:
    """The cause whose public description shares the most words with `text`."""
    seen = set(words(text))
    causes = vocabulary().with_only_causes(dict.fromkeys(facts.causes, "")).causes
    return max(
        causes,
        key=lambda name: (
            3 * len(seen.intersection(words(name))) + len(seen.intersection(words(causes[name].about)))
        ),
    )
