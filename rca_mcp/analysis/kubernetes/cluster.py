"""A cluster as the snapshot shows it at one time: its objects, their events, and what is known to be absent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from rca_mcp.analysis.cache import attributes_of
from rca_mcp.domain.kubernetes import CLUSTER_KINDS, WORKLOAD_KINDS, Part
from rca_mcp.domain.kubernetes_times import RECENT, time_of
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.resources import KindListing, Resource, read_resources

_SIDECARS = ("istio-proxy", "linkerd-proxy")


@dataclass(frozen=True)
class ObjectEvent:
    """An event, with its repeats."""

    reason: str
    message: str
    level: str | None
    count: int
    first: datetime | None
    last: datetime | None


class Cluster:
    """The objects that existed at `clock`."""

    def __init__(self, snapshot: Snapshot, clock: datetime) -> None:
        self.clock, self._snapshot = clock, snapshot
        with snapshot.cursor() as cursor:
            self.resources, listings = read_resources(cursor, clock)
        self._listings = {(one.kind, one.namespace): one for one in listings}
        self._named = {(one.kind, one.namespace, one.name): one for one in self.resources}
        self._kinds: dict[str, list[Resource]] = defaultdict(list)
        self._owned: dict[tuple[str | None, str | None], list[Resource]] = defaultdict(list)
        self._within: dict[tuple[str, str | None], list[Resource]] = defaultdict(list)
        for one in self.resources:
            self._kinds[one.kind].append(one)
            self._within[one.kind, one.namespace].append(one)
            self._owned[one.namespace, one.service].append(one)
        self._events = self._read_events()
        self._lines: dict[tuple[str | None, str], str | None] = {}
        self.workloads = [
            one
            for kind in WORKLOAD_KINDS
            for one in self.all(kind)
            if not one.body["metadata.ownerReferences"] or kind != "Job"
        ]
        """Deployments and the like, but not the Jobs of a CronJob."""

    def all(self, kind: str) -> list[Resource]:
        """The objects of a kind, in every namespace."""
        return self._kinds.get(kind, [])

    def within(self, kind: str, namespace: str | None) -> list[Resource]:
        return self._within.get((kind, namespace), [])

    def selected(self, namespace: str | None, selector: dict[str, str]) -> list[Resource]:
        """The pods that have all of these labels, then the workloads whose pods would. No labels select nothing."""
        candidates = (self._labelled.get((namespace, *label), []) for label in selector.items())
        fewest = min(candidates, key=len, default=[])
        return [one for one in fewest if selector.items() <= labels_of(template_of(one)).items()]

    def pods_on(self, node: Resource) -> list[Resource]:
        return self._placed.get(node.name, [])

    @cached_property
    def _labelled(self) -> dict[tuple[str | None, str, str], list[Resource]]:
        found = defaultdict(list)
        for one in (*self.all("Pod"), *self.workloads):
            for key, value in labels_of(template_of(one)).items():
                found[one.namespace, key, value].append(one)
        return found

    @cached_property
    def _logging(self) -> set[str]:
        return {service for (service,) in self._snapshot.rows("SELECT DISTINCT service FROM logs")}

    @cached_property
    def _placed(self) -> dict[str, list[Resource]]:
        found = defaultdict(list)
        for pod in self.all("Pod"):
            found[pod.body.text("spec.nodeName")].append(pod)
        return found

    def get(self, kind: str, namespace: str | None, name: str) -> Resource | None:
        return self._named.get((kind, None if kind in CLUSTER_KINDS else namespace, name))

    def listing(self, kind: str, namespace: str | None) -> KindListing | None:
        """The list of a kind that covers the namespace, if one was exported."""
        return self._listings.get((kind, namespace)) or self._listings.get((kind, None))

    def lacks(self, kind: str, namespace: str | None, name: str) -> bool:
        """Whether the kind was listed and this object was not among them. Of a kind not listed, nothing is known."""
        listing = self.listing(kind, namespace)
        return bool(name and listing and name not in listing.names and not self.get(kind, namespace, name))

    def absence(self, kind: str, namespace: str | None) -> str:
        """How to say that an object was not in the listing."""
        listing = self.listing(kind, namespace)
        return "does not exist" if listing and listing.is_whole else "is not among those exported"

    def owned_by(self, workload: Resource, kind: str) -> list[Resource]:
        """The pods or revisions of a workload."""
        return [
            one for one in self._owned.get((workload.namespace, workload.service), ()) if one.kind == kind
        ]

    def workload_of(self, one: Resource) -> Resource | None:
        own = self._owned.get((one.namespace, one.service), ()) if one.service else ()
        return next(
            (found for found in own if found.kind in WORKLOAD_KINDS and found.name == one.service), None
        )

    def events(self, one: Resource, *reasons: str) -> list[ObjectEvent]:
        """An object's events, or those with one of `reasons`, the latest first."""
        found = [
            event
            for namespace, event in self._events.get(f"{one.kind.lower()}/{one.name}", ())
            if (not namespace or not one.namespace or namespace == one.namespace)
            and (not reasons or event.reason in reasons)
        ]
        return sorted(found, key=lambda event: event.last or datetime.min, reverse=True)

    def time(self, one: Resource, part: Part) -> datetime | None:
        """The time in a field of `one`."""
        return one.time(part.text(), self.clock)

    def created(self, one: Resource) -> datetime | None:
        return self.time(one, one.body["metadata.creationTimestamp"] or one.body["status.startTime"])

    def is_within(self, span: timedelta, one: Resource, time: datetime | None) -> bool:
        """Whether `time` is known, and at most `span` before `one` was seen."""
        listing = self.listing(one.kind, one.namespace)
        seen = max(filter(None, (one.seen, listing.seen if listing else None)), default=self.clock)
        return time is not None and seen - time <= span

    def log_line(self, service: str | None, pattern: str) -> str | None:
        """The latest line of a service, or of any, that matches a regular expression."""
        if service is not None and service not in self._logging:
            return None
        if (service, pattern) not in self._lines:
            ((self._lines[service, pattern],),) = self._snapshot.rows(
                """
                SELECT arg_max(message, rowid) FROM logs
                WHERE coalesce(service = $service, $service IS NULL) AND regexp_matches(message, $pattern)
                  AND coalesce(ts BETWEEN $since AND $clock, true)
                """,
                service=service,
                pattern=pattern,
                since=self.clock - RECENT,
                clock=self.clock,
            )
        return self._lines[service, pattern]

    def last_error(self, service: str) -> str | None:
        """A service's latest line at error or worse. A line with no level counts if it reads like one."""
        ((line,),) = self._snapshot.rows(
            r"""
            SELECT arg_max(message, rowid) FROM logs
            WHERE service = $service AND coalesce(ts BETWEEN $since AND $clock, true)
              AND coalesce(level IN ('error', 'fatal'),
                           regexp_matches(message, '(?i)\b(fatal|panic|error|exception)\b'))
            """,
            service=service,
            since=self.clock - RECENT,
            clock=self.clock,
        )
        return str(line) if line else None

    def calls(self) -> list[tuple[str, str]]:
        """Each caller and callee that the rest of the snapshot shows."""
        return [
            (caller, callee)
            for caller, callee in self._snapshot.rows("SELECT caller, callee FROM edges WHERE kind = 'calls'")
        ]

    def _read_events(self) -> dict[str, list[tuple[str, ObjectEvent]]]:
        rows = self._snapshot.rows(
            """
            SELECT object, coalesce(reason, ''), coalesce(message, ''), level, ts, attributes FROM events
            WHERE contains(object, '/') AND coalesce(ts <= $clock, true)
            QUALIFY row_number() OVER (
                PARTITION BY object, reason, message, (attributes ->> 'namespace') ORDER BY ts DESC, rowid DESC
            ) = 1
            ORDER BY rowid DESC
            """,
            clock=self.clock,
        )
        events = defaultdict(list)
        for subject, reason, message, level, ts, attributes in rows:
            facts = Part(attributes_of(attributes))
            last = ts or time_of(facts.text("last_seen"), self.clock)
            first = time_of(facts.text("first_seen"), self.clock) or last
            event = ObjectEvent(reason, message, level, facts.number("count") or 1, first, last)
            events[subject].append((facts.text("namespace"), event))
        return events


def template_of(one: Resource) -> Part:
    """A pod itself, or the template of a workload's pods."""
    return (
        one.body
        if one.kind == "Pod"
        else one.body["spec.template"] or one.body["spec.jobTemplate.spec.template"]
    )


def labels_of(part: Part) -> dict[str, str]:
    return part.pairs("metadata.labels")


def own_containers(template: Part) -> list[Part]:
    """A pod's containers, without a service mesh's proxy."""
    return [one for one in template.each("spec.containers") if one.text("name") not in _SIDECARS]


def condition(one: Resource, name: str) -> Part:
    """The condition of this type; empty if there is none."""
    return next(
        (part for part in one.body.each("status.conditions") if part.text("type") == name), Part(None)
    )


def is_ready(pod: Resource) -> bool:
    return condition(pod, "Ready").is_true("status") and not pod.body["metadata.deletionTimestamp"]


def has_ended(pod: Resource) -> bool:
    return pod.body.text("status.phase") in ("Succeeded", "Failed")


def selects(selector: Part, labels: dict[str, str]) -> bool:
    """Whether a label selector, or a term of a node selector, matches. An empty one matches all."""
    return selector.pairs("matchLabels").items() <= labels.items() and all(
        _holds(part.text("operator"), labels.get(part.text("key")), part.texts("values"))
        for part in selector.each("matchExpressions")
    )


def _holds(operator: str, value: str | None, values: Sequence[str]) -> bool:
    if operator in ("Gt", "Lt"):
        own, other = Part(value).number(), Part("".join(values)).number()
        return own is not None and other is not None and (own > other if operator == "Gt" else own < other)
    return {"In": value in values, "NotIn": value not in values, "Exists": value is not None}.get(
        operator, value is None
    )


def label_text(labels: Iterable[tuple[str, str]]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels)
