"""What the tools make of the shapes in which real systems report. Trouble begins at minute 20 of 40."""

import numpy as np
import pytest

import rca_mcp
from tests.shop import at, episode_of, line, series

T = np.arange(40)
LATE = T >= 20
ONSET = at(20).isoformat()


def counter(service, metric, per_minute, start=0, stop=40, **labels):
    totals = np.cumsum(np.broadcast_to(per_minute, 40)[start:]).tolist()
    rows = series(service, metric, [0] * start + totals, labels=labels)
    return rows[start:stop]


def gauge(service, metric, values, start=0, stop=40, **labels):
    return series(service, metric, np.broadcast_to(values, 40).tolist(), labels=labels)[start:stop]


def look(*metrics, logs=(), **arguments):
    episode = episode_of(metrics=[row for rows in metrics for row in rows], logs=list(logs))
    services = {one["name"]: one for one in episode.call("get_status").data["services"]}
    return services, episode.call("check_metrics", baseline_until=ONSET, **arguments).data


def named(result, metric):
    (found,) = [one for one in result["series"] if one["metric"] == metric]
    return found


def test_a_counter_that_appears_at_the_first_error_was_zero_before():
    services, result = look(
        counter("a", "http_requests_total", np.where(LATE, 50, 100), status="200"),
        counter("a", "http_requests_total", 50, start=20, status="500"),
    )
    assert (services["a"]["status"], services["a"]["error_rate"]) == ("critical", 50)
    first = result["series"][0]
    assert (first["metric"], first["baseline"], first["level"]) == ("http_requests_total:error_ratio", 0, 0.5)
    assert (first["role"], first["unit"], first["signal"], first["symptom"]) == (
        "errors",
        "ratio",
        "errors",
        True,
    )
    assert first["changed_at"] == f"{ONSET}Z"


def test_a_counter_that_vanished_at_a_restart_counts_its_next_errors_when_they_came():
    errors = series(
        "a", "http_requests_total", np.where(LATE, 50 * (T - 19), 2).tolist(), labels={"status": "500"}
    )
    _, result = look(counter("a", "http_requests_total", 50, status="200"), errors[:5], errors[20:])
    found = named(result, "http_requests_total:error_ratio")
    assert (found["changed_at"], found["baseline"], round(found["level"], 2)) == (f"{ONSET}Z", 0, 0.5)


def test_a_counter_that_was_only_exported_later_is_no_burst():
    late = series("a", "db_errors_total", (1e6 + T).tolist(), labels={})[20:]
    _, result = look(counter("a", "http_requests_total", 100, status="200"), late)
    assert result["changed"] == 0


def test_mistakes_of_callers_are_no_errors_but_rate_limiting_is_shown():
    services, result = look(
        counter("a", "http_requests_total", 100, status="200"),
        counter("a", "http_requests_total", 100 * LATE, status="404"),
        counter("a", "http_requests_total", 50 * LATE, status="429"),
    )
    assert (services["a"]["status"], services["a"]["error_rate"]) == ("healthy", 0)
    assert named(result, "http_requests_total:rejected_ratio")["level"] == 0.2


def test_requests_that_two_metrics_count_are_counted_once_and_calls_to_others_apart():
    services, result = look(
        counter("a", "http_requests_total", 120, code="200"),
        counter("a", "http_request_duration_seconds_count", 120),
        counter("a", "http_request_duration_seconds_sum", 12),
        counter("a", "http_client_requests_total", 600 * ~LATE, code="200"),
        counter("a", "http_client_requests_total", 600 * LATE, code="503"),
        service="a",
    )
    assert [one["now"] for one in result["series"] if one["signal"] == "requests"] == [2]
    assert services["a"]["error_rate"] == 0
    calls = named(result, "http_client_requests_total:error_ratio")
    assert (calls["side"], calls["signal"], calls["worse"]) == ("client", None, True)


def test_errors_that_are_counted_apart_are_divided_by_their_own_requests():
    services, _ = look(
        counter("a", "api_requests", 200),
        counter("a", "api_errors", 20 * LATE),
        counter("a", "cache_refresh_errors_total", 90),
    )
    assert (services["a"]["status"], services["a"]["error_rate"]) == ("degraded", 10)


def test_a_restart_is_no_change():
    totals = np.where(LATE, T - 19, T + 5000) * 100
    _, result = look(
        series("a", "http_requests_total", totals.tolist(), labels={"status": "200"}), service="a"
    )
    assert (result["changed"], named(result, "http_requests_total:rate")["now"]) == (
        0,
        pytest.approx(100 / 60),
    )


@pytest.mark.parametrize(("requests", "is_harm"), [(2, False), (2000, True)])
def test_the_same_ratio_means_more_with_more_requests(requests, is_harm):
    failed = requests / 2 * (T >= 37)
    counted = [
        counter("a", "http_requests_total", requests - failed, status="200"),
        counter("a", "http_requests_total", failed, status="500"),
    ]
    summed_up = [
        gauge("b", "RequestCount", requests),
        gauge("b", "availability", 100 - 100 * failed / requests),
    ]
    services, _ = look(*counted, *summed_up)
    assert [one["status"] for one in services.values()] == ["critical" if is_harm else "healthy"] * 2


def test_a_small_fall_in_success_is_a_large_rise_in_errors():
    services, result = look(
        gauge("a", "success_ratio", np.where(LATE, 0.95, 0.999)), gauge("b", "SuccessRate(%)", 0)
    )
    assert [(one["status"], one["error_rate"]) for one in services.values()] == [
        ("degraded", 5),
        ("healthy", None),
    ]
    assert named(result, "success_ratio")["symptom"]


def test_a_summary_gives_the_quantile_of_its_slowest_busy_series():
    parts = []
    for pod, requests, slow in (("x", 600, 0.1), ("y", 600, np.where(LATE, 2, 0.2)), ("idle", 1, 9)):
        parts += [
            gauge("a", "rpc_duration_seconds", slow, pod=pod, quantile="0.99"),
            counter("a", "rpc_duration_seconds_count", requests, pod=pod),
            counter("a", "rpc_duration_seconds_sum", requests * 0.05, pod=pod),
        ]
    found = named(look(*parts)[1], "rpc_duration_seconds:max_p99")
    assert (found["baseline"], found["now"], found["symptom"]) == (0.2, 2, True)


def test_saturation_is_the_fullest_pods_share_of_its_limit():
    parts = []
    for pod, used in (("x", 2e8), ("y", np.where(LATE, 9.5e8, 2e8))):
        own = {"pod": pod, "container": "a"}
        parts += [
            gauge("a", "container_memory_working_set_bytes", used, **own),
            gauge("a", "kube_pod_container_resource_limits", 1e9, resource="memory", **own),
            gauge("a", "kube_pod_container_resource_limits", 2, resource="cpu", **own),
            counter("a", "container_cpu_usage_seconds_total", 30, **own),
        ]
    service = look(*parts)[0]["a"]
    assert (service["status"], service["memory"], service["cpu"]) == ("degraded", 95, 25)


def test_a_single_scrape_still_shows_that_half_the_requests_failed():
    rows = [series("a", "http_requests_total", [500], labels={"code": code}) for code in ("200", "500")]
    service = look(*rows)[0]["a"]
    assert (service["status"], service["error_rate"]) == ("critical", 50)


@pytest.mark.parametrize(
    ("pods", "status", "down"),
    [
        ([(~LATE, 0, 40), (T < 25, 0, 40)], "down", 2),
        ([(~LATE, 0, 40), (1, 0, 40)], "degraded", 1),
        ([(T < 18, 0, 20), (T > 19, 19, 40)], "healthy", None),
        ([(1, 0, 20), (1, 0, 40)], "healthy", None),
        ([(0, 0, 40), (1, 0, 40)], "healthy", 1),
    ],
    ids=["all", "one", "rollout", "scale-down", "never up"],
)
def test_up_at_zero_is_down(pods, status, down):
    ups = [
        gauge("a", "up", np.multiply(up, 1), start, stop, pod=str(i))
        for i, (up, start, stop) in enumerate(pods)
    ]
    service = look(*ups)[0]["a"]
    assert (service["status"], service.get("instances_down")) == (status, down)


def test_series_that_stop_mean_down_unless_the_export_may_just_end_there():
    def status(*extra, logs=(), failing=0):
        stopped = counter("a", "http_requests_total", 100, stop=20, status="200")
        other = [
            counter("b", "http_requests_total", n, status=code)
            for code, n in (("200", 100), ("502", failing))
        ]
        service = look(stopped, *other, *extra, logs=logs)[0]["a"]
        assert service["metrics_end"] == f"{at(19).isoformat()}Z"
        return service["status"]

    up = gauge("a", "up", 1, stop=20)
    assert status() == "down"
    assert status(logs=[line(35, "a", "info", "served")]) == "healthy"
    assert status(up) == "unknown"
    assert status(up, failing=50 * LATE) == "down"


def test_by_ranks_the_values_of_a_label_and_a_new_version_is_compared_with_the_old():
    parts = [
        counter("a", "http_requests_total", np.where(LATE, 300, 600), status="200", version="1"),
        counter("a", "http_requests_total", 240, start=20, status="200", version="2"),
        counter("a", "http_requests_total", 60, start=20, status="500", version="2"),
    ]
    groups = look(*parts, by="Version")[1]["groups"]
    assert [(one["value"], [(r["value"], r["worse"]) for r in one["readings"]]) for one in groups] == [
        ("2", [(5, False), (0.2, True)]),
        ("1", [(5, False), (0, False)]),
    ]
    (found,) = look(*parts)[1]["concentrations"]
    assert (found["label"], found["value"], found["harm_share"], found["request_share"]) == (
        "version",
        "2",
        1,
        0.5,
    )
    step = episode_of(metrics=parts[0]).call("check_metrics", by="zone")
    assert step.is_error
    assert "status, version" in step.text


def test_the_free_briefing_does_not_sort_an_alert_storm():
    with rca_mcp.open_episode("standard_easy", seed=0) as episode:
        assert {one["error_rate"] for one in episode.call("get_status").data["services"]} == {None}
        assert any(one["role"] == "errors" for one in episode.call("check_metrics").data["series"])


def test_internals_and_buckets_are_shown_only_when_asked_for():
    parts = [gauge("a", "go_memstats_heap_alloc_bytes", 1e9 + 1e10 * LATE), gauge("a", "cpu_pct", 5)]
    services, result = look(*parts)
    assert (services["a"]["status"], result["total"], result["changed"]) == ("healthy", 1, 0)
    (asked,) = look(*parts, metric="heap")[1]["series"]
    assert (asked["role"], asked["shape"], asked["symptom"]) == ("internal", "step", False)


def beside_healthy_routes(*metrics):
    routes = counter("a", "http_server_requests_total", 600, status="200")
    episode = episode_of(metrics=[row for rows in (routes, *metrics) for row in rows])
    (service,) = episode.call("get_status").data["services"]
    return service, episode.call("check_metrics", baseline_until=ONSET)


def work(metric, good, bad, failing=80 * LATE):
    return counter("a", metric, 100 - failing, **good) + counter("a", metric, failing, **bad)


@pytest.mark.parametrize(
    ("metric", "good", "bad"),
    [
        ("messages_handled_total", {"outcome": "success"}, {"outcome": "failure"}),
        ("messaging_process_duration_seconds_count", {}, {"error_type": "KeyError"}),
        ("messaging_client_consumed_messages_total", {}, {"error_type": "KeyError"}),
        ("jobs_total", {"status": "completed"}, {"status": "failed"}),
    ],
)
def test_failed_messages_and_jobs_are_a_services_own_errors(metric, good, bad):
    seconds = counter("a", "messaging_process_duration_seconds_sum", 1)
    service, step = beside_healthy_routes(work(metric, good, bad), seconds)
    assert (service["status"], service["error_rate"]) == ("critical", 80)
    assert f"a errors of messages or jobs ({metric}:error_ratio) 0% -> 80%" in step.text
    found = named(step.data, f"{metric}:error_ratio")
    assert (found["signal"], found.get("traffic")) == ("errors", None)


def test_a_job_that_fails_is_harm_but_gives_no_error_rate():
    service, step = beside_healthy_routes(gauge("a", "job_last_run_failed", 1.0 * LATE, job_name="sweep"))
    assert (service["status"], service["error_rate"]) == ("degraded", 0)
    assert "a errors of messages or jobs (job_last_run_failed)" in step.text


@pytest.mark.parametrize(
    ("metric", "failing"),
    [
        ("messages_handled_total", 30),
        ("messaging_client_sent_messages_total", 80 * LATE),
        ("messages_published_total", 80 * LATE),
    ],
)
def test_usual_failures_of_messages_and_failures_to_send_are_no_harm_of_its_own(metric, failing):
    service, step = beside_healthy_routes(
        work(metric, {"outcome": "success"}, {"outcome": "failure"}, failing)
    )
    assert service["error_rate"] == 0 and "No service's own errors" in step.text


def test_a_quantile_far_above_its_baseline_is_never_called_unchanged():
    slow = T >= 38
    parts = [
        counter("a", "http_request_duration_seconds_bucket", requests, le=bound)
        for bound, requests in (("0.01", np.where(slow, 45, 55)), ("1", 100), ("+Inf", 100))
    ]
    episode = episode_of(metrics=[row for rows in parts for row in rows])
    lines = episode.call("check_metrics", metric="http_request_duration_seconds:p50").text
    assert "higher, but too few requests to rule out chance" in lines
