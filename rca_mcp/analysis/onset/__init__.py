"""Estimates when the incident began, from failed or slow requests and from alerts. The baseline ends at that time."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from rca_mcp.analysis.change import Change, detect
from rca_mcp.analysis.coverage import BUCKETS, Coverage
from rca_mcp.analysis.log_summary import LogSummary
from rca_mcp.analysis.metrics.meaning import HARM_ROLES
from rca_mcp.analysis.onset.signs import HarmSign, log_signs, page_signs, span_signs
from rca_mcp.analysis.series import Series
from rca_mcp.domain.onset import OnsetSource
from rca_mcp.snapshot import Snapshot

_LEAST_BASELINE_SHARE = 0.08
_CLUSTER_SHARE = 0.05
"""Signs belong to one event if they are within this share of the data's length of each other."""
_CLUSTER_SAMPLES = 2
"""Signs also belong to one event if they are within this many samples, which matters where samples are few."""
_LEAST_CLUSTER_SHARE = 0.25
_NEW_ERROR_WIDTHS = 2
_STRONG_WEIGHT = 4.0
_LEAST_BUILD_UP_SCORE = 0.9
_BUILD_UPS = ("ramp", "sawtooth")


@dataclass(frozen=True)
class Onset:
    """When the incident began. `basis` says in words how that was found, and `source` gives the kind of evidence."""

    time: datetime
    basis: str
    source: OnsetSource = "stated"
    is_before_data: bool = False
    """Whether an alert was already firing when the data begins, and nothing got worse since."""


def given_onset(snapshot: Snapshot, time: datetime | None) -> Onset | None:
    """The onset that was stated: `time`, or else the one that the snapshot's maker gave."""
    if time is None:
        if not (stated := snapshot.meta("onset")):
            return None
        time = datetime.fromisoformat(stated)
    return Onset(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "the stated onset")


def estimate_onset(
    snapshot: Snapshot,
    series: Sequence[Series],
    is_symptom: Callable[[Change], bool],
    coverages: Mapping[str, Coverage],
    until: datetime,
    log_summary: LogSummary | None,
) -> Onset:
    """The start of the first large cluster of signs of harm in the data up to `until`, or of a build-up to it.

    Harm is failed or slow requests, and services that are down. Other series change all day, so they count only
    where nothing shows harm. `coverages` has the tables with data, of metrics, logs and spans, in that order.
    """
    if not coverages:
        return Onset(until, "the end of the data", "none")
    coverage = next((one for one in coverages.values() if one.total), next(iter(coverages.values())))
    coverage = coverage.until(until)
    earliest, latest = coverage.time_at(_LEAST_BASELINE_SHARE), coverage.time_at(1)
    samples = max((len(one.times) for one in series), default=BUCKETS)
    width = timedelta(seconds=coverage.total * max(_CLUSTER_SHARE, _CLUSTER_SAMPLES / samples))
    pages = page_signs(snapshot, until)
    changes = [one for one in detect(series, None) if one.changed_at and earliest < one.changed_at]
    harms = [one for one in changes if one.series.meaning.role in HARM_ROLES and is_symptom(one)]
    signs = _metric_signs(_without_blips(harms), "the first harm in metrics")
    if "logs" in coverages:
        signs += log_signs(snapshot, log_summary, coverages["logs"], until)
    measured = {one.service for one in series if one.meaning.role in HARM_ROLES}
    if "spans" in coverages and not (signs and _covers_traced_services(snapshot, measured)):
        signs += span_signs(snapshot, coverages["spans"].until(until), until)
    signs = [sign for sign in signs if earliest < sign.time <= latest]
    new_errors = [sign for sign in signs if sign.run and sign.run[0] > earliest]
    page = _page([sign for sign in pages if earliest < sign.time <= latest], signs, width)
    source: OnsetSource = "harm" if signs else "alert" if page else "change"
    if not signs:
        if not page and pages and min(sign.time for sign in pages) <= earliest:
            basis = "the middle of the data, which begins after the alert: it may hold no healthy time"
            return Onset(coverage.time_at(0.5), basis, "none", is_before_data=True)
        lasting = [one for one in changes if one.ongoing or one.shape in _BUILD_UPS]
        suspect = [one for one in lasting if is_symptom(one) or one.series.meaning.role == "other"]
        signs = _metric_signs(suspect, "the first wave of changes in metrics")
    if not signs + page:
        return Onset(coverage.time_at(0.5), "the middle of the data, as no onset stands out", "none")
    signs = sorted(signs + page, key=lambda sign: sign.time)
    signs = _leading_to(page[0], signs, width) if page else signs
    first = _first_cluster(signs, width)
    troubled = {sign.service for sign in signs if sign.time >= first.time and sign.weight >= _STRONG_WEIGHT}
    # A leak shows in one series long before anything fails, and must not be taken for the baseline.
    build_ups = (
        Onset(one.changed_at, "the start of a build-up in a metric", source)
        for one in changes
        if one.changed_at and one.changed_at < first.time and one.series.service in troubled
        if one.series.meaning.role not in HARM_ROLES or not page or one.series.service == page[0].service
        if one.shape in _BUILD_UPS and one.score >= _LEAST_BUILD_UP_SCORE and is_symptom(one)
    )
    start = _first_new_error(first, new_errors, width)
    return min([*build_ups, Onset(start.time, start.basis, source)], key=lambda onset: onset.time)


def _first_new_error(first: HarmSign, new_errors: Sequence[HarmSign], width: timedelta) -> HarmSign:
    """`first`, or the earlier first line of a new error pattern that rose at about that time and went on after it.

    A fault that starts slowly, or on a rare route, logs errors before any rate has clearly risen.
    """
    starts = [
        HarmSign(sign.run[0], "the first new error in logs", sign.weight)
        for sign in new_errors
        if sign.run and sign.run[0] < first.time < sign.run[1]
        if abs(sign.time - first.time) <= _NEW_ERROR_WIDTHS * width
    ]
    return min(starts, key=lambda sign: sign.time, default=first)


def _page(alerts: Sequence[HarmSign], signs: Sequence[HarmSign], width: timedelta) -> list[HarmSign]:
    """The one alert to go by, or none: the first that follows harm in its own service, or else harm anywhere.

    An alert that fired before any harm showed is about an old problem, or about nothing.
    """
    preceded = [(one, [sign for sign in signs if sign.time <= one.time + width]) for one in alerts]
    own = [one for one, earlier in preceded if any(sign.service == one.service for sign in earlier)]
    return (own or [one for one, earlier in preceded if earlier or not signs])[:1]


def _leading_to(page: HarmSign, signs: Sequence[HarmSign], width: timedelta) -> list[HarmSign]:
    """The signs from shortly before the paged service's harm, if it shows any, until shortly after the page.

    Earlier harm elsewhere left that service well, and later harm is a consequence or another matter.
    """
    timely = [sign for sign in signs if sign.time <= page.time + width]
    own = [sign for sign in timely if sign.service == page.service and sign is not page]
    if not own:
        return timely
    strongest = max(sign.weight for sign in own)
    start = min(sign.time for sign in own if sign.weight >= _LEAST_CLUSTER_SHARE * strongest)
    return [sign for sign in timely if sign.time >= min(start, page.time) - width]


def _covers_traced_services(snapshot: Snapshot, measured: set[str | None]) -> bool:
    """Whether every service that makes calls has metrics of harm, so that its spans would add nothing."""
    return all(caller in measured for (caller,) in snapshot.rows("SELECT DISTINCT caller FROM edges"))


def _without_blips(harms: Sequence[Change]) -> list[Change]:
    """Leaves out a service's short spikes if it has other harm that lasts."""
    lasting = {one.series.service for one in harms if one.ongoing}
    return [one for one in harms if one.shape != "spike" or one.series.service not in lasting]


def _metric_signs(changes: Sequence[Change], basis: str) -> list[HarmSign]:
    """A sign for the strongest of `changes` of each service and role, so that a latency's quantiles count once."""
    strongest = {
        (one.series.service, one.series.meaning.role): one
        for one in sorted(changes, key=lambda one: one.score)
    }
    return [
        HarmSign(one.changed_at, basis, one.score**2, one.series.service)
        for one in strongest.values()
        if one.changed_at
    ]


def _first_cluster(signs: Sequence[HarmSign], width: timedelta) -> HarmSign:
    """The sign that starts the first large cluster. A cluster is a sign and those within `width` after it.

    It is large if it weighs at least `_LEAST_CLUSTER_SHARE` of the heaviest. A very light sign starts none.
    """
    times, weights = [sign.time for sign in signs], [sign.weight for sign in signs]
    totals = [0.0, *accumulate(weights)]
    runs = [totals[bisect_right(times, time + width)] - totals[index] for index, time in enumerate(times)]
    least_run, least_sign = _LEAST_CLUSTER_SHARE * max(runs), min(_STRONG_WEIGHT, 0.2 * max(weights))
    fitting = (
        sign for sign, run in zip(signs, runs, strict=True) if run >= least_run and sign.weight >= least_sign
    )
    return next(fitting, signs[runs.index(max(runs))])
