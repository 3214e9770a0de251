import gc
import json
import sys
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.garbage import rare_collections
from rca_mcp.lab.cohort import find_cohort
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.harm import HealthyOutcomes, differences
from rca_mcp.lab.runtime import changes, quick_json
from rca_mcp.lab.runtime.continuation import Continuation
from rca_mcp.lab.runtime.coverage import tracing
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.runtime.run import Run, initial_state, restore
from rca_mcp.lab.runtime.workload import MixShift, Workload
from tests.lab.kiosk import APPLICATION, FILES, ORDERS, SERVICES, START

WORKLOAD = Workload("test", START, 30)
APP = "services/orders/app.py"


def start(edit=("", ""), *, workload=WORKLOAD, deployed="new", files=None, **options):
    assert edit[0] in ORDERS
    versions = {"old": FILES, "new": FILES | {APP: ORDERS.replace(*edit)} | (files or {})}.__getitem__
    state = initial_state(APPLICATION, versions, dict.fromkeys(SERVICES, deployed), workload)
    return Run(APPLICATION, versions, workload, state, **options)


def requests(run, minute=2):
    return [one for one in run.until(minute) if one.visit]


def harms(run, minute=2):
    return HealthyOutcomes(start().until(minute)).harmed(run.until(minute))


def logged(run):
    return [line for _, trace in run.take_log().traces for line in trace.logs]


def test_a_run_repeats_exactly_and_a_copy_goes_on_as_the_original():
    run = start()
    assert requests(run) == requests(start())
    copy = Run(APPLICATION, run.fleet.versions, WORKLOAD, restore(run.save()))
    answers = [[(one.trace_id, one.status, one.body) for one in requests(each, 4)] for each in (run, copy)]
    assert answers[0] == answers[1] and len(answers[0]) > 30


def test_a_continuation_plays_each_minute_once_and_a_copy_goes_on_from_there():
    def answers(outcomes):
        return [(one.trace_id, one.status, one.body) for one in outcomes]

    course = Continuation(start())
    second = course.minute(1)
    assert course.minute(1) is second and course.has_played(0) and not course.has_played(2)
    versions = course.run.fleet.versions
    copy = Continuation.unpack(course.pack(), lambda state: Run(APPLICATION, versions, WORKLOAD, state))
    assert copy.run.state.minute == 2
    assert answers(one for played in copy.before(3) for one in played.outcomes) == answers(start().until(3))


def test_the_garbage_collector_is_as_before_once_the_last_of_overlapping_blocks_ends():
    usual, first, second = gc.get_threshold(), rare_collections(), rare_collections()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert gc.get_threshold() != usual
    second.__exit__(None, None, None)
    assert gc.get_threshold() == usual


def test_two_versions_of_a_module_run_side_by_side_and_stay_out_of_sys_modules():
    run = start(('"JPY": 1}', '"JPY": 100}'), deployed="old")
    run.plan([changes.Deploy(0, "orders", "new", canary=True)])
    harmed = harms(run, 4)
    assert {(one.harm, one.outcome.visit.customer.traits["currency"]) for one in harmed} == {("wrong", "JPY")}
    assert all(("orders-1", "new") in one.outcome.served_by for one in harmed)
    assert "services.orders.app" not in sys.modules


def test_an_exception_is_logged_with_the_interpreters_stack_trace():
    run = start((', "JPY": 1}', "}"), records=True)
    assert {one.harm for one in harms(run)} == {"failed"}
    kind, message, trace = next(line.error for line in logged(run) if line.error)
    assert (kind, message) == ("KeyError", "'JPY'")
    assert trace.splitlines()[-3:-1] == [
        f'  File "/srv/app/{APP}", line 15, in place',
        '    total = (owed + request.body["price"]) * MINOR_UNITS[currency]',
    ]


def test_a_lost_await_loses_the_write_and_is_warned_of():
    run = start(('await ctx.db.execute("INSERT', 'ctx.db.execute("INSERT'), records=True)
    assert {one.status for one in requests(run)} == {200}
    assert run.state.databases["orders-db"].unmetered().execute("SELECT count(*) FROM orders").fetchone() == (
        0,
    )
    assert "RuntimeWarning: coroutine 'Database.execute' was never awaited" in {
        one.message for one in logged(run)
    }


@pytest.mark.parametrize(
    "work",
    [
        "[n for n in range(20_000)]",
        'await ctx.db.all("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 4000) SELECT max(n) FROM c")',  # noqa: E501
    ],
)
def test_counted_work_makes_a_request_slow(work):
    run = start(("    owed = ", f"    {work}\n    owed = "))
    assert {one.harm for one in harms(run, 1)} >= {"slow"}


def test_a_loop_without_end_times_out():
    run = start(
        ("    owed = ", "    while True:\n        pass\n    owed = "), workload=Workload("test", START, 2)
    )
    ended = requests(run)
    assert ended and all(one.status == 500 and one.seconds > 7.5 for one in ended)


def test_a_provider_that_hangs_is_retried_and_its_callers_are_cancelled():
    run = start(records=True)
    run.plan([changes.ProviderTrouble(0, "bank", 1.0, hangs=True)])
    outcome = requests(run, 1)[0]
    spans = run.take_log().traces[0][1].spans
    assert outcome.status == 500 and outcome.seconds == pytest.approx(7.65, abs=0.05)
    assert [one.status for one in spans if one.peer == "orders"] == [504, 504, 504]
    assert {one.status for one in spans if one.peer == "bank"} == {499}


def test_a_message_that_fails_three_times_is_a_dead_letter_and_counts_as_harm():
    run = start(('{"id": order_id})', '{"order": order_id})'), records=True)
    harmed = harms(run, 1)
    assert {(one.outcome.status, one.outcome.dead_letters, one.harm) for one in harmed} == {
        (200, 1, "failed")
    }
    assert sum(line.message == "message failed" for line in logged(run)) == 3 * len(harmed)


def test_kept_objects_slow_an_instance_until_it_is_killed():
    run = start(records=True)
    run.plan([changes.FlagSwitch(0, "remember", True, "ada")])
    run.until(3)
    assert {(one.reason, one.target) for one in run.take_log().notices} >= {("OOMKilled", "orders-1")}


def test_drained_instances_and_shed_visits_get_no_service():
    run = start()
    run.plan([changes.Drain(0, "orders-1"), changes.TrafficLimit(0, 50)])
    outcomes = requests(run, 4)
    assert not any("orders-1" in dict(one.served_by) for one in outcomes)
    assert 0.3 < sum(one.status == 429 for one in outcomes) / len(outcomes) < 0.7


def test_a_rollback_keeps_a_renamed_column_and_brings_back_a_dropped_index():
    first = FILES["migrations/orders-db/001_tables.sql"]
    old = FILES | {"migrations/orders-db/001_tables.sql": first + "CREATE INDEX by_id ON orders (id);"}
    script = "DROP INDEX by_id; ALTER TABLE customers RENAME COLUMN owed TO due;"
    versions = {"old": old, "new": old | {"migrations/orders-db/002.sql": script}}.__getitem__
    state = initial_state(APPLICATION, versions, dict.fromkeys(SERVICES, "new"), WORKLOAD)
    run = Run(APPLICATION, versions, WORKLOAD, state)
    run.plan([changes.Deploy(0, "orders", "old", at_once=True)])
    assert {one.status for one in requests(run, 1)} == {500}
    assert (
        state.databases["orders-db"]
        .unmetered()
        .execute("SELECT 1 FROM sqlite_master WHERE name = 'by_id'")
        .fetchone()
    )


def test_a_shift_changes_who_comes_and_only_while_it_lasts():
    shifted = Workload("test", START, 30, (MixShift(0, {("currency", "JPY"): 0}, until=3),))
    seen = [{one.customer.traits["currency"] for one in shifted.visits(APPLICATION, n)} for n in (2, 3)]
    assert seen == [{"EUR"}, {"EUR", "JPY"}]
    assert shifted.visits(APPLICATION, 3) == WORKLOAD.visits(APPLICATION, 3)


def test_tracing_gives_the_lines_that_ran():
    lines = set()
    with tracing(lambda path, line: lines.add((path, line))):
        start(visits=WORKLOAD.visits(APPLICATION, 0)[:1]).until_idle(5)
    assert (APP, 12) in lines and (APP, 13) not in lines


def test_unit_tests_are_run_from_memory():
    tests = (
        "from services.orders.app import MINOR_UNITS\n\ndef test_yen():\n    assert MINOR_UNITS['JPY'] == 1\n"
    )
    files = FILES | {"tests/test_units.py": tests}
    assert list(Build(files).failing_tests()) == []
    broken = files | {APP: ORDERS.replace('"JPY": 1', '"JPY": 2')}
    assert list(Build(broken).failing_tests()) == ["tests/test_units.py::test_yen"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(JSON)
def test_quick_json_equals_the_standard_librarys(value):
    text = quick_json.dumps(value)
    assert text == json.dumps(value) and repr(quick_json.loads(text)) == repr(json.loads(text))
    assert list(differences(value, json.loads(text))) == []


def test_quick_json_raises_the_standard_librarys_errors():
    with pytest.raises(TypeError, match="Decimal is not JSON serializable"):
        quick_json.dumps({"total": Decimal(1)})
    with pytest.raises(json.JSONDecodeError):
        quick_json.loads("{'total': 1}")


@pytest.mark.parametrize("seed", range(8))
def test_a_cohort_is_found_from_its_requests_and_none_is_made_up(seed):
    dice, fields = Dice(str(seed)), {"a": "pqrstu", "b": "xyz", "c": "12345678"}
    values = [{name: dice.choice(choices) for name, choices in fields.items()} for _ in range(900)]
    hit = [(one, one["a"] in "pq" and one["b"] == "x" and dice.chance(0.7)) for one in values]
    assert find_cohort(hit, list(fields)) == {"a": ("p", "q"), "b": ("x",)}
    assert find_cohort([(one, dice.chance(0.015)) for one in values], list(fields)) == {}


def test_all_of_a_services_instances_are_no_cohort():
    served = [({"instance": f"tax-{n % 2}"}, True) for n in range(60)]
    assert find_cohort(served + [({}, False)] * 300, ["instance"]) == {}
