"""The cohort view and `by`, on generated requests whose cause is known."""

from random import Random

import pytest

from tests import shop
from tests.shop import at, episode_of

ONSET = 20


def traffic(
    seed, fails=lambda r: 0.0, slows=lambda r: 0.0, usual=lambda r: 0.01, requests=600, extra=lambda r: {}
):
    """The edge knows the tenant, and cart knows its pod. `fails` and `slows` apply from the onset on."""
    random = Random(seed)
    for n in range(requests):
        minute = 2 * ONSET * n / requests
        r = {
            "late": minute >= ONSET,
            "minute": minute,
            "tenant": random.choice("abcde"),
            "pod": f"cart-{random.randrange(4)}",
            "route": random.choice(["/view", "/view", "/report"]),
            "items": random.randrange(1, 200),
            "draw": random.random(),
        }
        failed = random.random() < usual(r) + r["late"] * fails(r)
        ms = random.lognormvariate(3, 0.3) * (20 if r["route"] == "/report" else 1)
        ms *= 8 if r["late"] and random.random() < slows(r) else 1
        common = {"ts": at(minute), "trace_id": f"t{n}", "error": failed, "duration_ms": ms}
        result = (
            {"http.status_code": 500, "error.type": "Boom", "state": "failed", "cause": "x"}
            if failed
            else {"http.status_code": 200, "state": "done"}
        )
        own = {
            "k8s.pod.name": r["pod"],
            "host.ip": r["pod"][-1] + ".ip",
            "cart.items": r["items"],
            "user.id": n // 3,
        }
        yield common | {
            "span_id": "1",
            "service": "edge",
            "name": "GET",
            "attributes": {"tenant": r["tenant"]},
        }
        yield common | {
            "span_id": "2",
            "parent_id": "1",
            "service": "cart",
            "name": r["route"],
            "attributes": own | result | {"handler_ms": ms, "request.id": f"r{n}"} | extra(r),
        }


def call(spans, **arguments):
    with episode_of(spans=list(spans)) as episode:
        return episode.call("check_traces", **{"baseline_until": at(ONSET).isoformat()} | arguments)


def cohorts(spans, **arguments):
    found = call(spans, view="cohorts", service="cart", **arguments).data["cohorts"]
    return [(one["outcome"], one["field"], one["value"]) for one in found]


def test_errors_on_one_pod_take_one_call_and_are_told_once():
    step = call(traffic(1, fails=lambda r: 0.6 * (r["pod"] == "cart-2")), view="cohorts")
    (found,) = step.data["cohorts"]
    assert (found["service"], found["field"], found["value"]) == ("cart", "k8s.pod.name", "cart-2")
    assert found["equivalents"] == ["host.ip=2.ip"]
    assert found["share_of_bad"] > 0.85 > 0.2 > found["share_of_rest"]
    assert found["rate"] == pytest.approx(0.6, abs=0.15)
    assert found["rest_rate"] < 0.05
    assert found["baseline_rate"] < 0.05


def test_two_bad_pods_are_both_found():
    found = cohorts(traffic(2, fails=lambda r: 0.8 * (r["pod"] < "cart-2")))
    assert sorted(value for _, _, value in found) == ["cart-0", "cart-1"]


def test_a_tenant_known_only_at_the_edge_counts():
    step = call(traffic(3, slows=lambda r: r["tenant"] == "c"), view="cohorts", service="cart")
    assert [
        (one["outcome"], one["field"], one["value"], one["found_on"]) for one in step.data["cohorts"]
    ] == [("slow", "tenant", "c", "edge")]


def test_a_range_of_a_number_counts():
    ((_, field, limit),) = cohorts(traffic(4, fails=lambda r: 0.9 * (r["items"] >= 160)))
    assert field == "cart.items"
    assert 150 <= int(limit) <= 168


def test_a_canary_is_concurrent_and_a_full_rollout_shows_timing_only():
    for share, concurrent in ((0.2, True), (1.0, False)):

        def is_new(r, share=share):
            return r["late"] and r["draw"] < share

        spans = traffic(
            5, fails=lambda r: 0.5 * is_new(r), extra=lambda r: {"service.version": f"v{1 + is_new(r)}"}
        )
        (found,) = call(spans, view="cohorts", service="cart").data["cohorts"]
        assert (found["field"], found["value"], found["concurrent"]) == ("service.version", "v2", concurrent)


def test_a_cohort_that_always_failed_is_not_the_news():
    spans = traffic(6, fails=lambda r: 0.1, usual=lambda r: 0.4 * (r["tenant"] == "a"), requests=1500)
    step = call(spans, view="cohorts", service="cart")
    assert step.data["cohorts"] == []
    assert [one["outcome"] for one in step.data["no_cohort"]] == ["failing"]
    assert "Nothing sets these apart" in step.text


def test_a_field_that_only_follows_the_broken_route_is_not_a_cohort():
    def extra(r):
        return {"plan": "pro" if r["draw"] < (0.9 if r["route"] == "/report" else 0.1) else "free"}

    spans = traffic(7, fails=lambda r: 0.6 * (r["route"] == "/report"), extra=extra)
    assert cohorts(spans) == [("failing", "operation", "/report")]


@pytest.mark.parametrize("seed", range(3))
def test_an_outage_that_hits_everyone_has_no_cohort_among_many_fields(seed):
    noise = Random(seed)
    spans = traffic(
        seed,
        fails=lambda r: 0.3,
        slows=lambda r: 0.3,
        extra=lambda r: {f"field{n}": noise.randrange(2 + n) for n in range(20)},
    )
    assert cohorts(spans) == []


def test_healthy_traffic_is_said_to_be_so():
    step = call(traffic(8), view="cohorts")
    assert (step.data["cohorts"], step.data["no_cohort"]) == ([], [])
    assert "No service has clearly more" in step.text


def test_a_cohort_is_found_with_no_baseline():
    spans = traffic(9, usual=lambda r: 0.5 * (r["pod"] == "cart-3"))
    assert cohorts(spans, baseline_until=at(0).isoformat()) == [("failing", "k8s.pod.name", "cart-3")]


def test_rates_stay_true_when_records_are_sampled():
    spans = list(traffic(10, fails=lambda r: 0.2 * (r["pod"] == "cart-1"), requests=4000))
    (found,) = call(spans, view="cohorts", service="cart").data["cohorts"]
    late = [
        one for one in spans if one["ts"] >= at(ONSET) and one["attributes"].get("k8s.pod.name") == "cart-1"
    ]
    assert found["bad"] == sum(one["error"] for one in late)
    assert found["records"] == pytest.approx(len(late), rel=0.15)


def test_by_splits_a_service_by_a_field_of_its_own_or_of_its_traces():
    spans = list(traffic(11, fails=lambda r: r["pod"] == "cart-2" or r["tenant"] == "b", usual=lambda r: 0))
    for by, worst, values in (("k8s.pod.name", "cart-2", 4), ("tenant", "b", 5)):
        groups = call(spans, by=by, service="cart").data["groups"]
        assert (groups[0]["value"], len(groups)) == (worst, values)
        assert groups[0]["incident"]["errors"] == groups[0]["incident"]["spans"]
        assert sum(one["incident"]["spans"] for one in groups) == 300
    assert "(nearest: k8s.pod.name)" in call(spans, by="pod").text
    assert "No record has the field 'tenat' (nearest: tenant" in call(spans, query="tenat:acme").text


def test_a_query_narrows_each_view():
    spans = list(traffic(12, fails=lambda r: r["pod"] == "cart-2", usual=lambda r: 0))
    operations = call(spans, query="k8s.pod.name:cart-2 name:/view").data["operations"]
    assert [(one["name"], one["incident"]["errors"] == one["incident"]["spans"]) for one in operations] == [
        ("/view", True)
    ]
    assert [one["value"] for one in call(spans, query="error:true", by="k8s.pod.name").data["groups"]] == [
        "cart-2"
    ]
    assert cohorts(spans, query="-k8s.pod.name:cart-2") == []


def test_lines_that_are_all_milder_than_errors_are_said_to_be_so():
    episode = shop.episode_of(logs=[shop.line(minute, "api", "warn", "refused") for minute in range(40)])
    assert "level=warn compares warnings" in episode.call("check_logs", view="cohorts", query="refused").text
