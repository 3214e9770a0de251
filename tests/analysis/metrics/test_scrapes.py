"""A target whose `up` is 0 is down, unless logs or spans show it serving."""

import pytest

from tests.shop import at, episode_of, line, series

MINUTES = [n / 2 for n in range(120)]


def up(instance, falls=True, metric="up"):
    return series("cart", metric, [1] * 40 + [int(not falls)] * 20, labels={"instance": instance})


def access(until=60, path="/cart", status=200, instance="c1"):
    return [
        line(minute, "cart", "info", "request", path=path, status=status, instance=instance)
        for minute in MINUTES
        if minute < until
    ]


def calls(error):
    call = {"span_id": "1", "service": "web", "attributes": {"span.kind": "client", "peer.service": "cart"}}
    return {"spans": [call | {"ts": at(n), "trace_id": f"t{n}", "error": error and n >= 40} for n in MINUTES]}


@pytest.mark.parametrize(
    ("tables", "down", "unscraped"),
    [
        ({"logs": access()}, None, 2),
        (calls(error=False), None, 2),
        ({"logs": access(), "metrics": up("c1") + up("c2", falls=False)}, None, 1),
        ({"logs": access(instance="c2"), "metrics": up("c1") + up("c2", falls=False)}, 1, None),
        ({"logs": access(until=56)}, 2, None),
        ({"logs": access(path="/healthz")}, 2, None),
        ({"logs": access(status=503)}, 2, None),
        ({"logs": [line(minute, "cart", "info", "starting") for minute in MINUTES]}, 2, None),
        ({"logs": access() * 2, **calls(error=True)}, 2, None),
        ({"logs": access(), "metrics": up("c1", metric="probe_success")}, 1, None),
    ],
)
def test_only_work_for_requests_shows_that_it_still_serves(tables, down, unscraped):
    with episode_of(**{"metrics": up("c1") + up("c2")} | tables) as episode:
        (cart,) = [one for one in episode.call("get_status").data["services"] if one["name"] == "cart"]
        step = episode.call("check_metrics", baseline_until=at(40).isoformat())
    assert (cart.get("instances_down"), cart.get("instances_unscraped")) == (down, unscraped)
    assert (cart["status"] == "healthy") == (not down)
    assert any(one["symptom"] for one in step.data["series"]) == bool(down)
    assert ("Metrics are missing for cart" in step.text) == (not down)
