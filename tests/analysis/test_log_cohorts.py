"""Cohorts compare a request with others of its route, count it once, and leave old failures out."""

import pytest

from tests.shop import at, episode_of, line


def requests():
    """One request in ten is a checkout. From minute 30 the digital ones fail. Some searches always did."""
    for n in range(1200):
        minute, basket = n / 20, ("digital", "books", "food")[n % 3]
        path = f"/carts/{n}/checkout" if n % 10 == 0 else "/search"
        is_new, is_old = n % 10 == 0 and basket == "digital" and minute >= 30, n % 20 == 1
        yield minute, f"t{n}", path, basket, is_new, is_old


def logs():
    for minute, trace, path, basket, is_new, is_old in requests():
        level = "error" if is_new or is_old else "info"
        lines = [line(minute + 0.01, "edge", level, "request", method="POST", path=path, basket=basket)]
        lines += [line(minute, "edge", "error", "call failed")] * is_new
        lines += [line(minute, "stock", "error" if is_new else "info", "looked up")] * (3 if is_new else 1)
        yield from (one | {"trace_id": trace} for one in lines)


def spans():
    for minute, trace, path, basket, is_new, is_old in requests():
        yield {
            "ts": at(minute),
            "trace_id": trace,
            "span_id": "1",
            "service": "edge",
            "name": "POST /search" if path == "/search" else "POST /carts/*/checkout",
            "error": is_new or is_old,
            "duration_ms": 5.0,
            "attributes": {"basket": basket},
        }


@pytest.mark.parametrize(
    ("tool", "service", "old"),
    [("check_logs", "edge", 30), ("check_logs", "stock", 0), ("check_traces", "edge", 30)],
)
def test_a_cohort_within_one_route_has_the_figures_of_that_route(tool, service, old):
    tables = {"logs": list(logs())} if tool == "check_logs" else {"spans": list(spans())}
    with episode_of(**tables) as episode:
        step = episode.call(tool, view="cohorts", service=service, baseline_until=at(30).isoformat())
    (found,) = [one for one in step.data["cohorts"] if one["field"] == "basket"]
    assert (found["value"], found["operations"]) == ("digital", ["POST /carts/*/checkout"])
    assert (found["records"], found["bad"], found["share_of_bad"], found["rest_rate"]) == (20, 20, 1, 0)
    assert (f"as common as before: {old} of {service}" in step.text) == bool(old)


@pytest.mark.parametrize("trace", [None, "0" * 32])
def test_errors_that_name_no_route_or_trace_are_compared_with_all_lines(trace):
    rows = [line(n / 5, "a", "info", "served", path="/x", pod=f"p{n % 3}") for n in range(300)]
    rows += [line(30 + n, "a", "error", "failed", pod="p1") for n in range(30)]
    with episode_of(logs=[one | {"trace_id": trace} for one in rows]) as episode:
        found = episode.call("check_logs", view="cohorts", baseline_until=at(30).isoformat()).data["cohorts"]
    assert [(one["value"], one["bad"]) for one in found] == [("p1", 30)]
