import pytest

from tests.shop import at, episode_of

ONSET = "2031-03-04T10:30:00"
WHOLE = [("info", "loading the cart"), ("info", "cart priced"), ("info", "cart saved")]


def requests(minutes, statements, service="api", per_minute=1):
    return [
        {
            "ts": at(minute + step / 1000),
            "service": service,
            "level": level,
            "message": message,
            "trace_id": f"{service}-{minute}-{copy}",
        }
        for minute in minutes
        for copy in range(per_minute)
        for step, (level, message) in enumerate(statements)
    ]


def look(logs, **arguments):
    with episode_of(logs=logs) as episode:
        return episode.call("check_logs", **{"view": "breaks", "baseline_until": ONSET} | arguments)


@pytest.mark.parametrize("ending", [[], [("error", "no price")]], ids=["in silence", "with an error"])
def test_the_last_statement_that_requests_reach_is_named(ending):
    step = look(requests(range(30), WHOLE) + requests(range(30, 40), WHOLE[:1] + ending))
    (found,) = step.data["breaks"]
    assert (found["template"], found["usual_next"]) == ("loading the cart", "cart priced")
    assert [found[name] for name in ("stopped", "traces", "baseline_stopped", "baseline_traces")] == [
        10,
        10,
        0,
        30,
    ]
    assert "10 of 10 traces (was 0 of 30)" in step.text


def test_a_change_in_traffic_or_in_its_mix_is_no_break():
    other_branch = [WHOLE[0], ("info", "cart is empty")]
    logs = requests(range(30), WHOLE, per_minute=5) + requests(range(30, 32), WHOLE)
    assert look(logs + requests(range(32, 60), other_branch)).data["breaks"] == []


def test_recovering_from_an_error_is_no_break():
    logs = requests(range(30), [WHOLE[0], ("error", "no price")]) + requests(range(30, 60), WHOLE)
    assert look(logs).data["breaks"] == []


def test_two_statements_in_a_row_that_share_a_template_are_told_apart():
    timer = [("info", "elapsed 0 ms"), ("info", "elapsed 12 ms")]
    (found,) = look(requests(range(30), timer) + requests(range(30, 40), timer[:1])).data["breaks"]
    assert (found["stopped"], found["baseline_stopped"]) == (10, 0)


def test_a_filter_chooses_statements_without_hiding_what_follows_them():
    logs = [
        row
        for service in ("api", "web")
        for row in requests(range(30), WHOLE, service) + requests(range(30, 40), WHOLE[:2], service)
    ]
    assert [one["service"] for one in look(logs, service="web").data["breaks"]] == ["web"]
    assert look(logs, query="loading").data["breaks"] == []
    assert look(logs, until="2031-03-04T10:34:30").data["breaks"][0]["traces"] == 5


def test_logs_without_trace_ids_say_what_the_view_needs():
    logs = [row | {"trace_id": None} for row in requests(range(60), WHOLE)]
    assert "needs lines with a trace_id" in look(logs).text
    assert "needs lines" not in look(requests(range(60), WHOLE)).text


def test_one_services_new_lines_leave_room_for_another_services_vanished_one():
    chatter = [("info", f"step {letter * 5} done") for letter in "ghijklmnopqrstuvwxyz"]
    logs = (
        requests(range(30, 60), chatter, "chatty")
        + requests(range(10), WHOLE[:1])
        + requests([59], WHOLE[1:2])
    )
    patterns = look(logs, view="patterns", limit=5).data["patterns"]
    assert ("api", "vanished") in [(one["service"], one["change"]) for one in patterns]


def test_an_error_that_vanished_ranks_below_one_that_is_new():
    logs = requests(range(30), [("error", "old trouble")], per_minute=9) + requests(
        range(57, 60), [("error", "new")]
    )
    assert [one["change"] for one in look(logs, view="patterns").data["patterns"]] == ["new", "vanished"]


def test_a_pattern_has_the_times_of_the_window_unless_it_vanished():
    logs = requests(range(60), WHOLE[:1]) + requests(range(5, 30), WHOLE[1:2])
    patterns = look(logs, view="patterns", since="2031-03-04T10:40:00", until="2031-03-04T10:50:00").data[
        "patterns"
    ]
    times = {one["change"]: (one["first_seen"][11:16], one["last_seen"][11:16]) for one in patterns}
    assert times == {"steady": ("10:40", "10:50"), "vanished": ("10:05", "10:29")}


def visits(minutes, logs_in):
    """A caller logs each request, and `prices` only in the minutes `logs_in`."""
    spans, logs = [], []
    for minute in minutes:
        trace = {"ts": at(minute), "trace_id": f"t{minute}", "duration_ms": 500.0}
        spans += [
            trace | {"service": "web", "name": "GET /", "span_id": "a", "parent_id": None},
            trace | {"service": "prices", "name": "GET /price", "span_id": "b", "parent_id": "a"},
            trace | {"service": "prices", "name": "SELECT", "span_id": "c", "parent_id": "b"},
        ]
        line = {"ts": at(minute + 0.001), "level": "info", "message": "asked", "trace_id": f"t{minute}"}
        logs += [line | {"service": name} for name in ("web", "prices")[: 1 + (minute in logs_in)]]
    return logs, spans


def breaks_in(logs, spans, **arguments):
    with episode_of(logs=logs, spans=spans) as episode:
        return episode.call("check_logs", view="breaks", baseline_until=ONSET, **arguments).data["breaks"]


def test_a_service_that_is_still_called_but_never_reaches_its_first_statement_is_named():
    data = visits(range(40), logs_in=range(30))
    (found,) = breaks_in(*data)
    assert (found["service"], found["template"]) == ("prices", "the start of the span GET /price")
    assert (found["stopped"], found["traces"], found["baseline_stopped"]) == (10, 10, 0)
    assert breaks_in(*data, service="prices") == [found]
    assert breaks_in(*data, service="web") == []


def test_logs_that_are_sampled_or_end_before_the_traces_do_are_no_break():
    assert breaks_in(*visits(range(60), logs_in=range(0, 30, 2))) == []
    logs, _ = visits(range(31), logs_in=range(31))
    assert breaks_in(logs, visits(range(60), logs_in=())[1]) == []
