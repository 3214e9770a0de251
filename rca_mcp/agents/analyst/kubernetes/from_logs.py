"""What logs add to the objects: why a container crashes, and faults that leave every pod running."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rca_mcp.agents.analyst.client import BudgetedClient
from rca_mcp.agents.analyst.clues.mentions import MentionFinder
from rca_mcp.agents.analyst.clues.model import QUOTE_CHARS, quoted, saturating
from rca_mcp.agents.analyst.kubernetes.fault import Basis, ClusterFault
from rca_mcp.agents.analyst.kubernetes.meanings import FAILING_WEIGHT, MEANINGS, VAGUE_WEIGHT
from rca_mcp.agents.analyst.observations import Observations
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.results.logs import LogsResult, PatternItem
from rca_mcp.text import one_line

DATABASE_ADDRESS = "it can't connect to its database, as with a wrong port"

_DATABASE = re.compile(r"mysql|maria|postgres|mongo|(?:^|[-_])(?:db|pg|database)(?:$|[-_])", re.IGNORECASE)
_LOOKED_UP = re.compile(
    r"(?:lookup|UnknownHostException:|ENOTFOUND|resolve host:?) ([a-z][\w-]*)", re.IGNORECASE
)
_NOT_FOUND = re.compile(r"\b404\b")
_GATEWAY = re.compile(r"gateway|ingress", re.IGNORECASE)
_HALF_LINES = 1.5
_MOST_CRASHING = 2
_EXPLAINED_WEIGHT = 0.8


@dataclass(frozen=True)
class _LogSign:
    cause: str
    phrases: tuple[str, ...]
    """From widely used runtimes, drivers and databases; matched in any letter case."""
    is_the_databases: bool = False
    needs_crash: bool = False
    """Running services log it often, for harmless reasons."""


_DNS = _LogSign(
    "its DNS resolution of other services fails",
    (
        *("no such host", "UnknownHostException", "name resolution", "produced zero addresses", "EAI_AGAIN"),
        *("ENOTFOUND", "Name or service not known", "DNS resolution failed", "server misbehaving"),
        *("Failed to resolve", ":53: read", ":53: i/o timeout", ":53: connect"),
    ),
)
_SIGNS = (
    _LogSign(
        "its port is in conflict with another process of the pod, such as a sidecar",
        ("already in use", "EADDRINUSE"),
        needs_crash=True,
    ),
    _LogSign(
        "its database credentials are wrong",
        ("Access denied for user", "password authentication failed", "WRONGPASS", "Login failed for user"),
    ),
    _LogSign(
        "its database connections are exhausted", ("max_user_connections", "too many connections for role")
    ),
    _LogSign(
        "the database's connections are exhausted",
        ("Too many connections", "too many clients", "remaining connection slots"),
        is_the_databases=True,
    ),
    _LogSign(
        "the database is in read-only mode",
        ("read-only option", "read-only transaction", "read only replica", "in read-only mode"),
        is_the_databases=True,
    ),
    _DNS,
    _LogSign(
        DATABASE_ADDRESS,
        ("Communications link failure", "connect to MySQL server", "postmaster is accepting"),
    ),
    _LogSign("its database connections are exhausted", ("Connection is not available, request timed out",)),
    _LogSign(
        "a setting that it needs is missing, as from a Secret that is not bound",
        ("Could not resolve placeholder", "environment variable"),
        needs_crash=True,
    ),
)
"""An earlier one explains a later one: a client that is refused also reports a failed link."""


def is_database(seen: Observations, name: str) -> bool:
    """By its kind where the data states one, and else by its name."""
    kind = seen.services[name].kind if name in seen.services else None
    return kind == "database" if kind not in (None, "service") else bool(_DATABASE.search(name))


def explain_crashes(
    client: BudgetedClient, seen: Observations, faults: Sequence[ClusterFault]
) -> list[ClusterFault]:
    """`faults`, in which those that only say that a process fails get the cause that its log gives."""
    failing = sorted(
        (one for one in faults if one.basis is Basis.BEHAVIOUR and one.weight >= VAGUE_WEIGHT),
        key=lambda one: -one.weight,
    )
    signs = {}
    for name in list(dict.fromkeys(one.origin for one in failing if one.origin in seen.services))[
        :_MOST_CRASHING
    ]:
        signs[name] = next(_matches(_search(client, _SIGNS, service=name), _SIGNS), None)
    explained = []
    for fault in faults:
        if fault in failing and (found := signs.get(fault.origin)):
            logged = _fault(seen, *found, max(fault.weight, _EXPLAINED_WEIGHT))
            explained += [replace(logged, basis=Basis.BEHAVIOUR, since=fault.since, nodes=fault.nodes)]
        explained.append(fault)
    return explained


def log_faults(client: BudgetedClient, seen: Observations) -> Iterator[ClusterFault]:
    """The faults that running services have logged lately, and routes that lead to the wrong service."""
    signs = [sign for sign in _SIGNS if not sign.needs_crash]
    patterns = _search(client, signs, since=(seen.clock - RECENT).isoformat())
    for service in dict.fromkeys(one.service for one in patterns if one.service in seen.services):
        own = list(_matches([one for one in patterns if one.service == service], signs))
        if own and seen.services[service or ""].kind != "node":
            lines = sum(pattern.count for sign, pattern in own if sign is own[0][0])
            yield _fault(seen, *own[0], FAILING_WEIGHT * saturating(lines, _HALF_LINES))
    yield from _misrouted(seen)


def _search(client: BudgetedClient, signs: Sequence[_LogSign], **scope: str) -> list[PatternItem]:
    query = " OR ".join(f'"{phrase}"' for sign in signs for phrase in sign.phrases)
    pages = client.pages(LogsResult, "check_logs", int(client.has("check_logs")), query=query, **scope)
    return [pattern for page in pages for pattern in page.patterns]


def _matches(
    patterns: Sequence[PatternItem], signs: Sequence[_LogSign]
) -> Iterator[tuple[_LogSign, PatternItem]]:
    for sign in signs:
        for pattern in patterns:
            if any(phrase.lower() in _text(pattern).lower() for phrase in sign.phrases):
                yield sign, pattern


def _text(pattern: PatternItem) -> str:
    thrown = f"{pattern.exception.root_type}: {pattern.exception.root_message}" if pattern.exception else ""
    return " ".join(
        [thrown, *pattern.matches.values(), pattern.example, *map(str, pattern.attributes.values())]
    )


def _fault(seen: Observations, sign: _LogSign, pattern: PatternItem, weight: float) -> ClusterFault:
    service, text, cause = pattern.service or "", _text(pattern), sign.cause
    if sign is _DNS and (host := _LOOKED_UP.search(text)) and host[1] not in seen.services:
        cause = MEANINGS["address_unknown_service"].cause
    database = _database_of(seen, service, text) if sign.is_the_databases else None
    start = min(at for phrase in sign.phrases if (at := text.lower().find(phrase.lower())) >= 0)
    quote = quoted(text[max(0, start - QUOTE_CHARS // 3) :][:QUOTE_CHARS])
    return ClusterFault(
        origin=database or service,
        cause=cause,
        weight=weight,
        evidence=f"{service} logs x{pattern.count}: {quote}",
        basis=Basis.GUESS,
        signal="logs",
        since=pattern.first_seen,
        victims=(service,) if database and database != service else (),
    )


def _database_of(seen: Observations, client: str, text: str) -> str | None:
    """The database that the error names, that the client calls, or failing both, whose name is most like its own."""
    databases = [name for name in seen.services if is_database(seen, name)]
    named, called = (
        MentionFinder(databases).within(text),
        {one.callee for one in seen.edges if one.caller == client},
    )
    return max(
        databases,
        key=lambda name: (name in named, name in called, _shared_start(name, client), -len(name)),
        default=None,
    )


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _misrouted(seen: Observations) -> Iterator[ClusterFault]:
    """A service that is down gives 502 or 503. If its usual requests get 404, something else is answering them."""
    for alert in seen.alerts:
        callers = (one.caller for one in seen.edges if one.callee == alert.service)
        gateways = [
            name
            for name in callers
            if name in seen.services and (seen.services[name].kind == "gateway" or _GATEWAY.search(name))
        ]
        if alert.service and gateways and alert.state == "firing" and _NOT_FOUND.search(alert.message):
            evidence = (
                f"it is behind {gateways[0]}, and its requests are not found: {one_line(alert.message)}"
            )
            cause = "the gateway misroutes its requests"
            yield ClusterFault(alert.service, cause, VAGUE_WEIGHT, evidence, Basis.GUESS, signal="alerts")
