"""Finds evidence for when an incident began: the times at which alerts fired, and at which logs and spans got worse."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from rca_mcp.analysis.alerts import load_alerts
from rca_mcp.analysis.coverage import BUCKETS, Coverage
from rca_mcp.analysis.log_summary import LogSummary, counted_lines
from rca_mcp.analysis.window import from_micros
from rca_mcp.domain.severity import is_informational
from rca_mcp.snapshot import Snapshot

SURE_WEIGHT = 16.0
"""The weight of an alert, or of a rise in errors that chance can't explain."""

_LEAST_SURPRISE_NATS = 10.0
_MOST_PATTERNS = 100
_MOST_MEAN_GAPS, _MOST_GAP_SHARE = 20, 0.2
"""A pattern's first lines lead up to its rise if no gap among them is longer than this many of its later mean gaps,
nor than this share of the silence before them."""
_EARLY_SHARE = 0.25
"""The part of the data that is taken to show the usual durations and error rates."""
_SLOW_FACTOR, _LEAST_DELAY_MS = 2.0, 20.0
"""A span is slow past this multiple of its operation's early 90th percentile, plus this delay."""
_HARM_FACTOR, _LEAST_ADDED_SHARE = 3.0, 0.05
"""A service is harmed when its share of bad traces is this multiple of the usual one, plus this share."""


@dataclass(frozen=True)
class HarmSign:
    """One piece of evidence for when the incident began."""

    time: datetime
    basis: str
    """How a result describes it, if it becomes the onset."""
    weight: float
    """How strong the evidence is, on the scale of the square of a metric change's score."""
    service: str | None = None
    run: tuple[datetime, datetime] | None = None
    """For an error pattern that is new, the times of its first and last lines."""


def page_signs(snapshot: Snapshot, until: datetime) -> list[HarmSign]:
    """A sign for the time at which each alert began to fire: those still firing first, then by severity and time."""
    began = dict(snapshot.rows("SELECT id, min(ts) FROM alerts WHERE state <> 'resolved' GROUP BY id"))
    return [
        HarmSign(time, "the first alert", SURE_WEIGHT, alert.service)
        for alert in load_alerts(snapshot, until)
        if not is_informational(alert.severity)
        if (time := alert.since if alert.firing else began.get(alert.id))
    ]


def span_signs(snapshot: Snapshot, coverage: Coverage, until: datetime) -> Iterator[HarmSign]:
    """For each service, a sign at the time from which far more of its traces fail, or are slow, than early on."""
    early = coverage.time_at(_EARLY_SHARE)
    buckets = snapshot.arrays(
        """
        WITH limits AS (
            SELECT service, name, $factor * quantile_disc(duration_ms, 0.9) + $delay_ms AS slow_ms
            FROM spans WHERE ts <= $early GROUP BY ALL
        ), traces AS (
            SELECT service, min(ts) AS ts, coalesce(bool_or(error), false) AS failed,
                   coalesce(bool_or(duration_ms > slow_ms), false) AS slow
            FROM spans LEFT JOIN limits USING (service, name)
            WHERE ts <= $until AND service IS NOT NULL GROUP BY service, trace_id
        )
        SELECT service, count(*) AS traces, max(ts) <= $early AS is_early,
               count(*) FILTER (failed) AS failed, coalesce(min(ts) FILTER (failed), min(ts)) AS first_failed,
               count(*) FILTER (slow) AS slow, coalesce(min(ts) FILTER (slow), min(ts)) AS first_slow
        FROM traces GROUP BY service, epoch_us(ts) // $width ORDER BY service, min(ts)
        """,
        factor=_SLOW_FACTOR,
        delay_ms=_LEAST_DELAY_MS,
        early=early,
        until=until,
        width=coverage.bucket_micros(),
    )
    for service in dict.fromkeys(buckets["service"]):
        own = buckets["service"] == service
        for outcome in ("failed", "slow"):
            start = _start_of_harm(buckets[outcome][own], buckets["traces"][own], buckets["is_early"][own])
            if start is not None:
                time = buckets[f"first_{outcome}"][own][start].astype("datetime64[us]").item()
                yield HarmSign(time, f"the first rise in {outcome} requests", SURE_WEIGHT, service)


def _start_of_harm(
    bad: NDArray[np.int64], total: NDArray[np.int64], is_early: NDArray[np.bool_]
) -> int | None:
    """The first bucket of the run that best fits a harmed share of bad requests, if it does so beyond chance.

    With a usual share of 1%, the harmed share is 8%. Each bad request then counts log(8/1) for harm, each good
    one log(92/99) against it, and the run is the one with the highest sum.
    """
    usual = (bad[is_early].sum() + 1) / (total[is_early].sum() + 2)
    harmed = _HARM_FACTOR * usual + _LEAST_ADDED_SHARE
    if harmed >= 1:
        return None
    evidence = bad * np.log(harmed / usual) + (total - bad) * np.log((1 - harmed) / (1 - usual))
    sums = np.concatenate([[0.0], np.cumsum(evidence)])
    gains = sums - np.minimum.accumulate(sums)
    end = int(gains.argmax())
    return int(sums[:end].argmin()) if gains[end] >= _LEAST_SURPRISE_NATS else None


def log_signs(
    snapshot: Snapshot, summary: LogSummary | None, coverage: Coverage, until: datetime
) -> Iterator[HarmSign]:
    """For each frequent error pattern, a sign at the time when its rate rose, if chance can't explain the rise.

    That time is the one that best splits the pattern's lines into a low and a high Poisson rate.
    """
    total = coverage.between(None, until)
    if total <= 0:
        return
    width = coverage.bucket_micros(until)
    lines_in_buckets = counted_lines(summary if width == coverage.bucket_micros() else None, [until])
    bursts = snapshot.arrays(
        f"""
        SELECT hash(service, pattern_id) AS id, min(epoch_us(ts)) AS first, sum(lines)::BIGINT AS lines
        FROM {lines_in_buckets} WHERE level IN ('error', 'fatal') AND ts <= $until
        GROUP BY id, epoch_us(ts) // $width ORDER BY first, id
        """,
        until=until,
        width=width,
    )
    ids, members = np.unique(bursts["id"], return_inverse=True)
    sizes = np.bincount(members, bursts["lines"], len(ids))
    for pattern in np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]:
        if sizes[pattern] < max(4, 0.02 * sizes.max()):
            break
        times, lines = bursts["first"][members == pattern], bursts["lines"][members == pattern]
        time_before = np.clip(np.interp(times, coverage.times, coverage.seconds) / total, 1e-9, 1 - 1e-3)
        before = np.cumsum(lines) - lines
        after = sizes[pattern] - before
        surprise = after * np.log(after / sizes[pattern] / (1 - time_before))
        surprise += before * np.log(np.maximum(before, 1) / sizes[pattern] / time_before)
        surprise[after * time_before < 3 * before * (1 - time_before)] = 0
        if surprise.max() >= _LEAST_SURPRISE_NATS:
            rise = int(surprise.argmax())
            is_new = _leads_up(time_before[: rise + 1], int(after[rise]))
            run = (from_micros(times[0]), from_micros(times[-1])) if is_new else None
            yield HarmSign(from_micros(times[rise]), "the first rise in error logs", SURE_WEIGHT, run=run)


def _leads_up(shares: NDArray[np.float64], later_lines: int) -> bool:
    """Whether a pattern's lines up to its rise, at these shares of the data's length, are its start and no strays."""
    mean_gap = (1 - shares[-1]) / later_lines
    longest = min(max(_MOST_MEAN_GAPS * mean_gap, 2 / BUCKETS), _MOST_GAP_SHARE * shares[0])
    return bool((np.diff(shares) <= longest).all())
