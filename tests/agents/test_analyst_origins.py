"""Where and when the analyst says an outage began, and of what cause."""

import pytest

from tests.agents.outages import alert, edges, errors, findings_of, origins, rising, steady
from tests.shop import ONSET, at, series


@pytest.mark.parametrize(("top", "middle", "bottom"), ["abc", "cba", "bca"])
def test_blame_rests_on_the_deepest_failing_service_whatever_it_is_called(top, middle, bottom):
    findings = findings_of(
        metrics=rising(top, after=70) + rising(middle, after=50) + rising(bottom, after=30) + steady("idle"),
        edges=edges(f"{top} {middle}", f"{middle} {bottom}", f"{bottom} idle"),
        alerts=[alert(top)],
    )
    assert origins(findings) == [bottom]
    assert [(link.source, link.target) for link in findings.propagation_path] == [
        (bottom, middle),
        (middle, top),
    ]
    assert findings.blast_radius == (middle, top)
    assert [moment.kind for moment in findings.timeline] == ["symptom"] * 3 + ["alert"]


def test_a_dependency_that_failed_much_later_is_not_the_origin():
    metrics = rising("web") + rising("db", minute=ONSET + 10)
    assert origins(findings_of(metrics=metrics, edges=edges("web db"), alerts=[alert("web")])) == ["web"]


def test_services_that_fail_side_by_side_point_to_what_they_share():
    findings = findings_of(
        metrics=[*rising("a"), *rising("b"), *rising("c"), *rising("host", "cpu_pct", 30, 96)],
        edges=edges("a host", "b host", "c host", kind="uses"),
        alerts=[alert("a")],
    )
    assert (origins(findings), set(findings.blast_radius)) == (["host"], {"a", "b", "c"})


def test_a_store_that_its_caller_overloads_is_a_victim():
    metrics = rising("api") + rising("api", "cache_hit_pct", 95, 10, ONSET - 2)
    metrics += rising("db") + rising("db", "requests_per_s", 100, 900, ONSET - 2)
    findings = findings_of(metrics=metrics, edges=edges("api db"), alerts=[alert("db")])
    assert (origins(findings), findings.origins[0].cause) == (["api"], "cache_stampede")
    assert findings.blast_radius == ("db",)


@pytest.mark.parametrize(("db_ms", "origin"), [(2_000, "db"), (20, "api")])
def test_waiting_for_a_connection_points_to_the_store_only_if_that_is_slow(db_ms, origin):
    span = {"service": "api", "name": "acquire connection db", "duration_ms": 1, "span_id": "s"}
    findings = findings_of(
        spans=[span | {"ts": at(i), "trace_id": str(i), "error": i >= ONSET} for i in range(60)],
        metrics=rising("api")
        + rising("db", "latency_ms", 20, db_ms)
        + rising("db", "cpu_pct", 20, min(db_ms, 90)),
        edges=edges("api db"),
        alerts=[alert("api")],
    )
    assert origins(findings) == [origin]


def test_error_messages_stand_in_for_a_missing_map():
    logs = errors("web", "call to stock failed") + errors("stock", "index is corrupt")
    assert origins(findings_of(logs=logs, metrics=rising("web", after=80) + rising("stock"))) == ["stock"]


def test_two_separate_faults_are_both_named():
    findings = findings_of(
        metrics=rising("web") + rising("a") + rising("b"),
        logs=errors("a", "index is corrupt") + errors("b", "checksum mismatch"),
        edges=edges("web a", "web b"),
        alerts=[alert("web")],
    )
    assert sorted(origins(findings)) == ["a", "b"]


def test_services_that_call_each_other_still_share_out_all_the_blame():
    findings = findings_of(metrics=rising("a") + rising("b"), edges=edges("a b", "b a", "a a"))
    assert [one.score for one in findings.services] == pytest.approx([0.5, 0.5], abs=0.01)
    assert len(findings.propagation_path) == 1


def test_an_unrelated_backlog_does_not_turn_a_leak_into_something_else():
    leak = series("api", "memory_pct", [30 + max(0, i - 10) * 1.4 for i in range(60)])
    findings = findings_of(
        metrics=rising("api") + leak + rising("api", "backlog_size", 5, 900), alerts=[alert("api")]
    )
    assert findings.origins[0].cause == "memory_leak"


def test_data_that_begins_inside_the_outage_has_no_healthy_time_and_blames_no_commit():
    findings = findings_of(
        metrics=rising("web", before=30, after=30) + rising("db", before=35, after=35) + steady("idle"),
        edges=edges("web db", "web idle"),
        commits=[{"ts": at(1), "sha": "a" * 40, "message": "Tidy", "files": ["db/x.sql"], "diff": "+x"}],
        deploys=[{"ts": at(20), "service": "db", "sha": "a" * 40}],
    )
    (origin,) = findings.origins
    assert (origin.service, origin.confidence, origin.commit, origin.remedy) == ("db", "low", None, None)
    assert (findings.has_baseline, findings.onset) == (False, None)
    assert findings.conclusion[0].startswith("There is no healthy time to compare with")


def latency(service, requests, before, after, minute=ONSET):
    mean = rising(service, "latency_seconds_avg", before, after, minute)
    return mean + rising(service, "requests_per_s", requests, requests)


def test_blame_follows_the_time_that_adds_up_to_the_page_and_not_the_largest_change():
    metrics = latency("web", 100, 0.1, 0.3) + latency("api", 50, 0.1, 0.5) + latency("db", 50, 0.05, 0.45)
    metrics += latency("rare", 0.5, 0.01, 2) + latency("early", 80, 0.01, 1, minute=20)
    findings = findings_of(
        metrics=metrics,
        edges=edges("web api", "api db", "web rare", "web early"),
        alerts=[alert("web") | {"name": "HighLatency"}],
    )
    assert (origins(findings), findings.onset.minute, findings.baseline_until.minute) == (
        ["db"],
        ONSET,
        ONSET,
    )


def test_the_onset_is_read_from_spans_where_there_is_nothing_else():
    span = {"service": "api", "name": "GET /", "span_id": "s", "error": False}
    spans = [
        span | {"ts": at(i / 10), "trace_id": str(i), "duration_ms": 900 if i >= 450 else 20 + i % 7}
        for i in range(600)
    ]
    findings = findings_of(spans=spans)
    assert (origins(findings), findings.baseline_until.replace(tzinfo=None)) == (["api"], at(45))


@pytest.mark.parametrize(("status", "origin"), [(422, "api"), (503, "bank")])
def test_a_callee_that_rejects_bad_requests_is_not_to_blame(status, origin):
    def call(i):
        attributes = {
            "peer.service": "bank",
            "span.kind": "client",
            "http.status_code": status if i >= 200 else 200,
        }
        span = {"service": "api", "name": "POST", "span_id": "s", "duration_ms": 9, "attributes": attributes}
        return span | {"ts": at(i / 5), "trace_id": str(i), "error": i >= 200}

    spans = [call(i) for i in range(300)]
    findings = findings_of(spans=spans, metrics=rising("api"), logs=errors("api", f"bank answered {status}"))
    assert origins(findings) == [origin]
