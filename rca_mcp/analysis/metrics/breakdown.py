"""Who is affected: a service's signals per value of a label, and whether its harm is all on one value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rca_mcp.analysis.change import Change
from rca_mcp.analysis.metrics.counts import Counts, Floats
from rca_mcp.analysis.metrics.labels import Labels, folded, instance_label, is_outcome_label
from rca_mcp.analysis.metrics.proportions import LEAST_SURPRISE_NATS, surprise_of
from rca_mcp.analysis.series import Series
from rca_mcp.domain.metric_roles import PERCENT_PER_UNIT

_LEAST_HARM_SHARE = 0.85
_MOST_REQUEST_SHARE = 0.75
_LEAST_CONTRAST = 8.0
"""How many times more of its requests are harmed than of the others'."""
_LEAST_GROUP_SURPRISE_NATS = 6.0
_LEAST_FACTOR = 1.5


@dataclass(frozen=True)
class Concentration:
    """Nearly all of a change's added errors or slow requests have one value of a label."""

    change: Change
    label: str
    value: str
    harm_share: float
    request_share: float


@dataclass(frozen=True)
class GroupReading:
    """One series for one value of a label, in the baseline and since; None where it has no data."""

    series: Series
    baseline: float | None
    value: float | None
    harm: float = 0.0
    """How much worse it got, comparable between the values of the label; 0 if it didn't."""


def _members(labels: Sequence[Labels], label: str) -> dict[str, list[int]]:
    members = defaultdict(list)
    for index, own in enumerate(labels):
        members[own.get(label, "")].append(index)
    return members


def label_names(series: Series) -> list[str]:
    """The labels that a series has, or can be split by."""
    every = series.counts.labels if series.counts else [series.labels]
    return list(dict.fromkeys(name for labels in every for name in labels))


def find_label(series: Series, typed: str) -> str | None:
    """The label of a series that `typed` spells, whatever its case and punctuation."""
    names = label_names(series)
    return typed if typed in names else next((name for name in names if folded(name) == folded(typed)), None)


def concentrations(change: Change) -> list[Concentration]:
    """For a risen error ratio or quantile, the narrowest first. Labels that pick the same series count once."""
    series, counts = change.series, change.series.counts
    if not (counts and counts.is_share and change.worse and change.start is not None):
        return []
    first, last = counts.times.searchsorted(series.times[[change.start, (change.end or 0) - 1]])
    earlier, during = counts.table[:, :first].sum(axis=1), counts.table[:, first : last + 1].sum(axis=1)
    usual = counts.bad(earlier, change.baseline).sum() / max(earlier[:, -1].sum(), 1)
    bad, requests = counts.bad(during, change.baseline), during[:, -1]
    found: dict[tuple[int, ...], Concentration] = {}
    # A reader knows a pod by its name, not by its address.
    for label in sorted(label_names(series), key=lambda name: name != instance_label(counts.labels[0])):
        if is_outcome_label(label) or not all(label in labels for labels in counts.labels):
            continue
        groups = _members(counts.labels, label)
        added = {value: bad[own].sum() - usual * requests[own].sum() for value, own in groups.items()}
        value = max(added, key=added.__getitem__)
        own = groups[value]
        harm = min(1.0, added[value] / max(sum(added.values()), 1e-9))
        share = requests[own].sum() / requests.sum()
        rest = (bad.sum() - bad[own].sum(), requests.sum() - requests[own].sum())
        if (
            harm >= _LEAST_HARM_SHARE
            and 0 < share <= _MOST_REQUEST_SHARE
            and harm * (1 - share) >= _LEAST_CONTRAST * (1 - harm) * share
            and surprise_of(bad[own].sum(), requests[own].sum(), *rest) >= LEAST_SURPRISE_NATS
        ):
            active = tuple(index for index in own if requests[index] or bad[index])
            found.setdefault(active, Concentration(change, label, value, float(harm), float(share)))
    ranked = sorted(found.items(), key=lambda item: item[1].request_share)
    # That one pod's errors are also all in its zone says nothing more.
    return [
        one
        for index, (members, one) in enumerate(ranked)
        if not any(set(narrower) < set(members) for narrower, _ in ranked[:index])
    ]


def split_counted(series: Series, label: str, onset: int, since: int) -> Iterator[tuple[str, GroupReading]]:
    """A derived series per value of `label`: before `onset`, and from `since` to the series' end."""
    counts = series.counts
    assert counts
    early, late = counts.times < onset, (counts.times >= since) & (counts.times <= series.times[-1])
    for value, members in _members(counts.labels, label).items():
        rows = counts.pool(members)
        # A new pod or version has no past of its own.
        usual = rows[early] if rows[early, -1].any() else counts.pooled[early]
        baseline, now = _number(counts.value(rows[early])), _number(counts.value(rows[late]))
        yield value, GroupReading(series, baseline, now, _harm(series, counts, usual, rows[late]))


def _harm(series: Series, counts: Counts, usual: Floats, late: Floats) -> float:
    before, now = counts.value(usual), counts.value(late)
    if series.meaning.bad != "up" or not now > _LEAST_FACTOR * before:
        return 0.0
    if not counts.is_share:
        return float(np.log1p(late[:, -1].sum()) * (1 - before / now)) if late[:, -1].sum() >= 30 else 0.0
    bad, usual_bad = (float(counts.bad(rows, before).sum()) for rows in (late, usual))
    requests, usual_requests = float(late[:, -1].sum()), float(usual[:, -1].sum())
    if surprise_of(bad, requests, usual_bad, usual_requests) < _LEAST_GROUP_SURPRISE_NATS:
        return 0.0
    return max(0.0, bad / requests - usual_bad / usual_requests)


def split_stored(
    series: Sequence[Series], label: str, onset: int, since: int
) -> Iterator[tuple[str, GroupReading]]:
    """The series of one stored metric per value of `label`. Amounts are added up, and of others the worst is taken."""
    meaning = series[0].meaning
    is_amount = meaning.unit not in PERCENT_PER_UNIT and meaning.role not in ("latency", "up")
    combine = sum if is_amount else min if meaning.bad == "down" else max
    for value, members in _members([one.labels for one in series], label).items():
        own = [series[index] for index in members]
        early = [float(part.mean()) for one in own if len(part := one.values[one.times < onset])]
        late = [float(part.mean()) for one in own if len(part := one.values[one.times >= since])]
        baseline, now = (float(combine(means)) if means else None for means in (early, late))
        harm = 0.0
        if baseline is not None and now is not None and meaning.bad:
            if meaning.unit in PERCENT_PER_UNIT:
                high, low = meaning.percent(now) or 0.0, meaning.percent(baseline) or 0.0
            else:
                high, low = (now, baseline) if meaning.bad == "up" else (baseline, now)
            harm = 1 - low / high if high > _LEAST_FACTOR * low >= 0 else 0.0
        yield value, GroupReading(own[0], baseline, now, harm)


def _number(value: float) -> float | None:
    return value if np.isfinite(value) else None
