"""From the stored series of a snapshot to those worth reading."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from rca_mcp.analysis.metrics.classify import Classifier, Component
from rca_mcp.analysis.metrics.derived import distribution_series, request_series, utilization_series
from rca_mcp.analysis.metrics.exporters import utilizations
from rca_mcp.analysis.metrics.labels import BUCKET_LABELS, instance_label, instance_of, outcome_of, side_of
from rca_mcp.analysis.metrics.late_series import with_zeros
from rca_mcp.analysis.metrics.meaning import Meaning
from rca_mcp.analysis.metrics.naming import is_about_work, subject_of
from rca_mcp.analysis.metrics.periods import weighed_by_requests
from rca_mcp.analysis.metrics.signals import ServiceSignals, choose_signals, volume_of
from rca_mcp.analysis.series import Series, as_rate
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT, Side

_SAME_VOLUME = 0.02
"""Two metrics whose totals differ by less than this share count the same requests."""


@dataclass(frozen=True, eq=False)
class StoredSeries:
    """One service's series as they were stored."""

    all: list[Series]
    """With counters as running totals."""
    set_aside: list[Series]
    """Those that are not worth reading alone: internals, buckets, and the parts of a derived series."""


@dataclass(frozen=True)
class Outline:
    """What is often asked of a service's stored series. Times are in microseconds."""

    start: int
    """The time of the first sample."""
    ends: dict[str, int]
    """The time of each metric's last sample."""
    common_labels: frozenset[tuple[str, str]]
    """The labels that all the series have, if there are several metrics. They tell no series from another."""
    set_aside: int
    """How many are."""

    @classmethod
    def of(cls, stored: StoredSeries) -> "Outline":
        ends: dict[str, int] = {}
        common = set(stored.all[0].labels.items())
        for one in stored.all:
            last = int(one.times[-1])
            ends[one.metric] = max(last, ends.get(one.metric, last))
            if not common <= one.labels.items():
                common &= set(one.labels.items())
        start = min(int(one.times[0]) for one in stored.all)
        return cls(start, ends, frozenset(common if len(ends) > 1 else ()), len(stored.set_aside))


@dataclass(frozen=True, eq=False)
class ServiceMetrics:
    """One service's series."""

    series: list[Series]
    """The derived series, and the stored ones that those don't stand for. Counters are rates."""
    outline: Outline
    read_stored: Callable[[], StoredSeries]
    """It may be slow."""

    @cached_property
    def stored(self) -> StoredSeries:
        """All its series as they were stored."""
        return self.read_stored()

    @cached_property
    def details(self) -> list[Series]:
        """The stored series that were set aside, with counters as rates."""
        return [replace(as_rate(one), is_detail=True) for one in self.stored.set_aside]

    @cached_property
    def end(self) -> int:
        """The time of its last sample."""
        return max(self.outline.ends.values())

    @cached_property
    def signals(self) -> ServiceSignals:
        """Its request rate, error ratio, latency, saturation and liveness."""
        return choose_signals(self.series)


def interpret(stored: Sequence[Series], classifier: Classifier) -> dict[str | None, ServiceMetrics]:
    """By service, from stored series that are in the order of their services."""
    return {
        service: _of_service(with_zeros(list(own)), classifier)
        for service, own in groupby(stored, key=lambda one: one.service)
    }


def _of_service(stored: list[Series], classifier: Classifier) -> ServiceMetrics:
    families: dict[tuple[str, Side], dict[Component, list[Series]]] = defaultdict(lambda: defaultdict(list))
    counted: dict[tuple[str, Side], list[Series]] = defaultdict(list)
    covered, work = _exporters_own(stored), _counters_of_work(stored)
    for one in stored:
        family = classifier.family(one.metric)
        if not family and "le" in one.labels:  # A query has summed the buckets' rates.
            family = one.metric, "bucket"
        is_counted = one.meaning.role in ("requests", "errors") or one.metric in work
        if not family and not is_counted:
            continue
        if (side := side_of(one.labels, one.meaning.side)) is None:
            covered.add(one)
            continue
        if family:
            families[family[0], side][family[1]].append(one)
        if is_counted and one.meaning.unit not in PERCENT_PER_UNIT:
            counted[one.metric, side].append(one)
    derived = []
    for (name, side), parts in families.items():
        meaning = replace(classifier.family_meaning(name), side=side)
        made = [] if meaning.role == "internal" else list(distribution_series(name, meaning, parts))
        derived += made
        if made:
            covered.update(one for members in parts.values() for one in members)
        if "count" not in parts and meaning.role == "latency":
            last = [one for one in parts.get("bucket", ()) if one.labels.get("le") == "+Inf"]
            counted[name, side] = [_as_count(one, meaning) for one in last]
    derived = [
        *_of_requests(counted, covered),
        *derived,
        *_utilizations([one for one in stored if one not in covered]),
    ]
    set_aside = [one for one in stored if one in covered or one.meaning.role == "internal"]
    kept = (
        [one for one in stored if one not in covered and one.meaning.role != "internal"]
        if set_aside
        else stored
    )
    peers = Counter(one.metric for one in kept)
    readable = [_readable(one, peers[one.metric]) for one in kept]
    weighed = weighed_by_requests(readable)
    replaced = [one for one, new in zip(kept, weighed, strict=True) if new.source]
    whole = StoredSeries(stored, [*set_aside, *replaced])
    return ServiceMetrics([*derived, *weighed], Outline.of(whole), lambda: whole)


def _counters_of_work(stored: Sequence[Series]) -> set[str]:
    """The counters of messages or jobs whose labels say how those ended. They are read as requests are."""
    return {
        one.metric
        for one in stored
        if one.meaning.role == "throughput" and one.is_total
        if is_about_work(one.meaning) and outcome_of(one.labels)
    }


def _exporters_own(stored: Sequence[Series]) -> set[Series]:
    """The CPU and memory of postgres_exporter's process, say, are not those of the database."""
    exporters = {instance_of(one.labels) for one in stored if one.metric.endswith("_exporter_build_info")}
    return {
        one
        for one in (stored if exporters else ())
        if one.metric.startswith(("process_", "go_")) and instance_of(one.labels) in exporters
    }


def _readable(stored: Series, peers: int) -> Series:
    series = as_rate(replace(stored, peers=peers) if peers > 1 else stored)
    # A scrape sees one moment, so the requests or connections that it finds open come and go at random.
    is_sampled = series.labels and series.meaning.role == "saturation" and instance_label(series.labels)
    if is_sampled and not series.is_rate and (series.values == series.values.round()).all():
        return replace(series, resolution=1.0)
    return series


def _as_count(last_bucket: Series, meaning: Meaning) -> Series:
    labels = {name: value for name, value in last_bucket.labels.items() if name not in BUCKET_LABELS}
    about = replace(last_bucket.meaning, role="requests", subject=meaning.subject)
    return replace(last_bucket, labels=labels, meaning=about)


def _of_requests(counted: dict[tuple[str, Side], list[Series]], covered: set[Series]) -> list[Series]:
    """A rate and an error ratio from each metric that counts requests. Adds what they stand for to `covered`."""
    made: list[Series] = []
    requests = {key: own for key, own in counted.items() if own and own[0].meaning.role != "errors"}
    labelled = {key for key, own in requests.items() if any(outcome_of(one.labels) for one in own)}
    for key in sorted(requests, key=lambda key: key not in labelled):
        (name, side), own = key, requests[key]
        meaning = replace(own[0].meaning, side=side)
        has_status = any(
            other == side and subject_of(metric) == subject_of(name) for metric, other in labelled
        )
        errors = [] if has_status else _errors_of(own[0], side, counted)
        if not (own[0].is_rate or errors or key in labelled):
            continue
        new = list(request_series(name, meaning, own, errors))
        if new and len(own) == 1 and not own[0].is_rate:
            new = new[1:]  # A lone gauge is its own rate.
        elif new and new[0].meaning.role == "requests":
            covered.update(own)
        covered.update(errors if new else ())
        made += [one for one in new if not any(_repeats(one, other) for other in made)]
    return made


def _errors_of(requests: Series, side: Side, counted: dict[tuple[str, Side], list[Series]]) -> list[Series]:
    """The series of the metric that counts the failures among `requests`, if one does."""
    fitting = [
        own
        for (_, own_side), own in counted.items()
        if own and own_side == side and own[0].meaning.role == "errors"
        if subject_of(own[0].metric) == subject_of(requests.metric)
        if (own[0].is_rate, own[0].meaning.unit) == (requests.is_rate, requests.meaning.unit)
    ]
    failures = max(fitting, key=len, default=[])
    return [one for one in failures if outcome_of(one.labels) in (None, "failed")]


def _repeats(one: Series, other: Series) -> bool:
    if (one.meaning.role, one.meaning.side) != (other.meaning.role, other.meaning.side):
        return False
    if one.counts is None or other.counts is None:
        return False
    firsts = [float(counts.pooled[:, 0].sum()) for counts in (one.counts, other.counts)]
    return all(
        abs(mine - theirs) <= _SAME_VOLUME * theirs
        for mine, theirs in (firsts, (volume_of(one), volume_of(other)))
    )


def _utilizations(stored: Sequence[Series]) -> Iterator[Series]:
    metrics: dict[str, list[Series]] = defaultdict(list)
    for one in stored:
        metrics[one.metric].append(one)
    for rule in utilizations():
        if rule.used in metrics and (
            made := utilization_series(rule, metrics[rule.used], metrics[rule.limit])
        ):
            del metrics[rule.used]
            yield made
