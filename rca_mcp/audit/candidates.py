"""The answers that the memoriser chooses from, each with what the tools' top rows say of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from math import log2

from rca_mcp.agents.shortcuts.changed_code import changed_lines
from rca_mcp.agents.shortcuts.visible_facts import ShortcutCommit, VisibleFacts, words
from rca_mcp.agents.shortcuts.visible_telemetry import VisibleTelemetry
from rca_mcp.audit.ranker import at_least
from rca_mcp.domain.actions import NONE

_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\w\s]")
_PATH_IN_TEXT = re.compile(r"(?:/[\w{}-]+){2,}")
_MINUTE = timedelta(minutes=1)
_RANKS_TOLD_APART = 3
_QUIET = 5


@dataclass(frozen=True)
class CandidateOrigin:
    """A commit on a service, a service without a commit, or neither, which is a false alarm."""

    service: str
    commit: ShortcutCommit | None
    edit: frozenset[str]
    """As `edit_of` gives it."""
    signs: frozenset[str]
    """The service's, and those of the services that it calls."""
    features: frozenset[str]


def candidates_of(facts: VisibleFacts, telemetry: VisibleTelemetry) -> list[CandidateOrigin]:
    """Every service, every deployed commit on the highest ranked service that it reached, and a false alarm."""
    signs = {name: frozenset(_signs(facts, telemetry, name)) for name in facts.kinds}
    shown = {name: frozenset(_service_features(facts, telemetry, name)) for name in facts.kinds}
    found = [
        CandidateOrigin(
            name, None, frozenset(), signs[name], shown[name] | {f"alone {one}" for one in shown[name]}
        )
        for name in facts.kinds
    ]
    for commit in facts.commits:
        if reached := [name for _, name in commit.deploys if name in facts.kinds]:
            name = min(reached, key=telemetry.rank)
            features = shown[name].union(_commit_features(facts, telemetry, commit, name))
            found.append(
                CandidateOrigin(name, commit, edit_of(facts, telemetry, commit), signs[name], features)
            )
    quiet = {f"false alarm, {tool} rank {min(len(names), 2)}" for tool, names in telemetry.rankings.items()}
    return [
        *found,
        CandidateOrigin(
            NONE, None, frozenset(), signs.get(facts.page.service, frozenset()), frozenset(quiet)
        ),
    ]


def edit_of(
    facts: VisibleFacts, telemetry: VisibleTelemetry, commit: ShortcutCommit, only: str | None = None
) -> frozenset[str]:
    """The pairs of neighbouring tokens that a commit adds or removes, in the file `only` or in all.

    Names from its paths and routes, which differ by seed, become `_`, and a number becomes its length. So
    `+retries = 12` in `cart/retries.py` gives `+^ _`, `+_ =` and `+= 2`. Lines that name a flag are left out.
    """
    diff = facts.diff(commit)
    own = {word[:4] for word in words(" ".join([*commit.files, *_PATH_IN_TEXT.findall(diff)]))}
    pairs: dict[str, set[str]] = {"+": set(), "-": set()}
    for path, _, line in changed_lines(diff):
        if only in (None, path) and not any(flip.flag in line for flip in telemetry.flips):
            tokens = (one.lower() for one in _TOKEN.findall(line[1:]))
            plain = [str(len(one)) if one.isdigit() else "_" if one[:4] in own else one for one in tokens]
            pairs[line[0]].update(map(" ".join, pairwise(["^", *plain])))
    kept = {f" {pair}" for pair in pairs["+"] & pairs["-"]}
    return frozenset(kept).union(
        (f"+{pair}" for pair in pairs["+"] - pairs["-"]), (f"-{pair}" for pair in pairs["-"] - pairs["+"])
    )


def _signs(facts: VisibleFacts, telemetry: VisibleTelemetry, name: str) -> Iterator[str]:
    yield from telemetry.signs.get(name, ())
    yield f"kind:{facts.kinds[name]}"
    for callee in facts.graph.succ[name]:
        yield from (f"{facts.kinds.get(callee)} {one}" for one in telemetry.signs.get(callee, ()))


def _service_features(facts: VisibleFacts, telemetry: VisibleTelemetry, name: str) -> Iterator[str]:
    yield f"kind:{facts.kinds[name]}"
    yield f"pages:{name == facts.page.service}"
    yield f"alerts:{any(alert.service == name for alert in facts.alerts)}"
    for tool, names in {**telemetry.rankings, "all": telemetry.ranked}.items():
        yield f"{tool} rank:{min(names.index(name), _RANKS_TOLD_APART) if name in names else None}"
    yield from (one for one in telemetry.signs.get(name, ()) if not one.startswith("log:"))
    if any(flip.service == name and abs(flip.ts - facts.onset) < 3 * _MINUTE for flip in telemetry.flips):
        yield "flag flipped at the onset"


def _commit_features(
    facts: VisibleFacts, telemetry: VisibleTelemetry, commit: ShortcutCommit, service: str
) -> Iterator[str]:
    diff, deployed = facts.diff(commit), min(time for time, name in commit.deploys if name == service)
    routes = set(_PATH_IN_TEXT.findall(diff))
    yield "commit"
    yield f"names a route:{bool(routes)}"
    yield f"live at the onset:{deployed <= facts.onset}"
    yield from at_least("minutes from the onset", abs(facts.onset - deployed) / _MINUTE)
    yield from at_least("minutes before the page", (facts.clock - deployed) / _MINUTE)
    for label in telemetry.labels:
        if label.service == service and label.value in routes:
            yield from (f"names a changed route:{bool(label.change)}", f"names the route of {label.change}")
            yield f"names a route at:{int(log2(1 + abs(label.now)))}"
            yield f"names a quiet route:{abs(label.now) < _QUIET}"
    for rank, operation in enumerate(telemetry.operations[:_RANKS_TOLD_APART]):
        if routes.intersection(operation.split()):
            yield f"names operation {rank}"
    for flip in {one.flag: one for one in telemetry.flips if one.flag in diff}.values():
        yield f"names a flag that is {flip.value}"
        yield f"names a flag, flipped at the onset:{abs(flip.ts - facts.onset) < 5 * _MINUTE}"
    for stack in telemetry.stacks[:_RANKS_TOLD_APART]:
        for depth, frame in enumerate(stack):
            if any(map(frame.is_in, commit.files)):
                yield f"file in a stack, on top:{not depth} function:{frame.function in diff}"
    edited = set(words(" ".join(line for _, _, line in changed_lines(diff))))
    logged = {f"log:{word}" for word in edited} & telemetry.signs.get(service, frozenset())
    yield from at_least("words in its logs", len(logged))
