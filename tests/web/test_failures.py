from contextlib import closing

import pytest

from rca_mcp.web.failures import FailureReason, failures
from rca_mcp.web.looks import looked_at
from rca_mcp.web.review import Review
from tests import small_lab as lab
from tests.web.plays import BYSTANDER, ORIGIN, blaming_the_victim, only_restarting, perfectly, played


def reasons(plan, **where):
    return [failure.reason for failure in failures(played(plan, **where))]


def diagnosing(service, root_cause="memory_leak"):
    return lambda _: [
        ("check_logs", {"service": ORIGIN}),
        ("diagnose", {"service": service, "root_cause": root_cause}),
    ]


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (perfectly, []),
        (lambda _: [], [FailureReason.NO_DIAGNOSIS, FailureReason.NEVER_LOOKED, FailureReason.NOT_FIXED]),
        (
            blaming_the_victim,
            [FailureReason.NEVER_LOOKED, FailureReason.VICTIM, FailureReason.DECOY, FailureReason.NOT_FIXED],
        ),
        (only_restarting, [FailureReason.SYMPTOM]),
        (diagnosing(BYSTANDER), [FailureReason.WRONG_ORIGIN, FailureReason.NOT_FIXED]),
        (diagnosing(ORIGIN, "disk_full"), [FailureReason.WRONG_CAUSE, FailureReason.NOT_FIXED]),
        (
            diagnosing("none", None),
            [FailureReason.DISMISSED, FailureReason.WRONG_CAUSE, FailureReason.NOT_FIXED],
        ),
    ],
)
def test_each_way_to_fail_gets_its_reasons_and_no_others(plan, expected):
    assert reasons(plan) == expected


def test_an_origin_that_only_turned_up_in_a_wide_query_was_not_looked_at():
    transcript = played(lambda key: [("check_metrics", {}), *blaming_the_victim(key)])
    assert failures(transcript)[0].detail == (
        f"No query was about {ORIGIN}. It did turn up in check_metrics at step 1."
    )


@pytest.mark.parametrize(
    ("tool", "query", "is_look"),
    [
        ("check_logs", f"service:{ORIGIN}", True),
        ("check_logs", f'service:"{ORIGIN.upper()}" no-line-says-this', True),
        ("check_logs", f"service:({BYSTANDER} OR {ORIGIN})", True),
        ("check_logs", "service:pay*", True),
        ("check_traces", f"service={ORIGIN}", True),
        (
            "run_sql",
            f"SELECT * FROM logs WHERE service IN ('{ORIGIN}', '{BYSTANDER}') AND level = 'warn'",
            True,
        ),
        ("check_logs", f"NOT service:{ORIGIN}", False),
        ("check_logs", "level:error", False),
    ],
)
def test_a_query_is_a_look_at_the_services_that_it_asks_for(tool, query, is_look):
    assert (ORIGIN in looked_at(played(lambda _: [(tool, {"query": query})]))) == is_look


def test_a_wrong_commit_is_a_reason_where_the_rubric_asks_for_one():
    def forgetting_the_commit(key):
        return [
            (tool, {**given, "commit": None} if tool == "diagnose" else given)
            for tool, given in perfectly(key)
        ]

    assert reasons(forgetting_the_commit) == []
    assert reasons(forgetting_the_commit, incident="oncall_easy") == [FailureReason.WRONG_COMMIT]


def test_a_chain_that_runs_backwards_is_named(shared_data):
    def backwards(key):
        path = [{"from": link.target, "to": link.source} for link in key.propagation_path]
        return [("diagnose", {"service": key.origins[0].service, "propagation_path": path})]

    scenario = min(path for path in (shared_data / "blastradiusbench").iterdir() if path.is_dir())
    assert reasons(backwards, incident=scenario, seed=None) == [FailureReason.WRONG_PATH]


RIGHT = {"service": "pricing", "commit": lab.CULPRIT, "location": "to_minor", "affected": "currency=JPY"}
RESTART = {"action": "restart", "service": "cart"}


@pytest.fixture(scope="module")
def lab_snapshot():
    with closing(lab.make_snapshot()) as snapshot:
        yield snapshot


@pytest.mark.parametrize(
    ("mistake", "actions", "expected"),
    [
        ({"location": "total"}, [], FailureReason.WRONG_LOCATION),
        ({"affected": "all"}, [], FailureReason.WRONG_COHORT),
        ({}, [{"action": "run_job", "target": "purge"}], FailureReason.HARM),
        ({}, [RESTART, RESTART], FailureReason.NEEDLESS),
    ],
)
def test_each_way_to_fail_in_the_lab_gets_its_reason(lab_snapshot, mistake, actions, expected):
    episode = lab.episode_on(lab_snapshot, lab.YEN)
    episode.call("diagnose", **RIGHT | mistake)
    for action in (*actions, {"action": "revert", "target": lab.CULPRIT}):
        episode.call("remediate", **action)
    episode.call("grade")
    review = Review.of(episode.transcript)
    assert [failure.reason for failure in review.failures] == [expected]
    assert [fault.affected for fault in review.answer.faults] == ["currency=JPY"]
