"""Which commit the analyst blames, and what it advises doing about it."""

import pytest

from tests.agents.outages import alert, crash, errors, findings_of, rising
from tests.shop import ONSET, TRACEBACK, at, series


def test_the_culprit_is_the_commit_whose_diff_fits_and_that_was_live_in_time():
    fitting = "total -= cart.promo.couponCode.trim()"
    findings = crash(
        (20, "src/cart.ts", fitting),
        (39, "src/footer.ts", "year = 2031"),
        (38, "tests/cart.test.ts", fitting),
        (50, "src/cart.ts", fitting),
    )
    (origin,) = findings.origins
    assert (origin.cause, origin.commit, origin.worth_trying) == ("null_dereference", "0" * 40, "rollback")
    assert "3" * 40 not in [commit.sha for commit in findings.commits]
    assert "coupon_code" in " ".join(one.text for one in findings.commits[0].evidence)


def test_no_commit_is_blamed_for_an_outside_cause():
    (origin,) = crash(
        (39, "src/tls.ts", "certificate = load()"), message="x509: certificate has expired"
    ).origins
    assert (origin.cause, origin.commit, origin.remedy) == ("expired_certificate", None, "rotate_cert")


def test_timing_alone_names_a_commit_but_advises_no_rollback():
    findings = crash((39, "src/footer.ts", "year = 2031"), message="request handler gave up")
    (origin,) = findings.origins
    assert (origin.commit, origin.commit_confidence, origin.remedy) == ("0" * 40, "medium", None)
    assert "Cause unknown." in findings.conclusion


def test_an_old_deploy_explains_nothing():
    findings = crash((-600, "src/footer.ts", "year = 2031"), message="request handler gave up")
    assert findings.origins[0].commit is None
    assert "No commit explains this." in findings.conclusion


def test_a_rollback_is_advised_when_timing_and_stack_trace_agree():
    (origin,) = crash((39, "pricing.py", "def unit_price(sku):"), message=TRACEBACK).origins
    assert (origin.commit_confidence, origin.remedy) == ("high", "rollback")


def test_the_commit_that_changed_the_stack_frame_beats_a_later_one():
    findings = crash(
        (25, "pricing.py", "def unit_price(sku):"), (39, "footer.py", "y = 1"), message=TRACEBACK
    )
    assert findings.origins[0].commit == "0" * 40
    assert "stack frame pricing.py:12" in " ".join(one.text for one in findings.commits[0].evidence)


@pytest.mark.parametrize(("reverted", "culprit"), [(30, None), (50, "a" * 40)])
def test_a_commit_that_was_reverted_before_the_harm_is_not_to_blame(reverted, culprit):
    guilty = {"sha": "a" * 40, "message": "Price", "files": ["pricing.py"], "diff": "+def unit_price(sku):"}
    revert = {"sha": "b" * 40, "message": f'Revert "Price"\n\nThis reverts commit {"a" * 40}.', "files": []}
    findings = findings_of(
        metrics=rising("api"),
        logs=errors("api", TRACEBACK),
        commits=[guilty | {"ts": at(1)}, revert | {"ts": at(2)}],
        deploys=[
            {"ts": at(25), "service": "api", "sha": "a" * 40},
            {"ts": at(reverted), "service": "api", "sha": "b" * 40},
        ],
    )
    assert next((one.sha for one in findings.commits if one.sha == "a" * 40), None) == culprit


def test_an_old_alert_and_a_blip_before_the_deploy_hide_neither_the_onset_nor_the_commit():
    blip = series("api", "latency_p99_ms", [900 if i in (30, 31, 32) else 100 + i % 3 for i in range(60)])
    findings = findings_of(
        metrics=rising("api") + blip + rising("old", before=6, after=6),
        logs=errors("api", TRACEBACK),
        alerts=[alert("old") | {"ts": at(10)}, alert("api")],
        commits=[{"ts": at(1), "sha": "a" * 40, "files": ["pricing.py"], "diff": "+def unit_price(sku):"}],
        deploys=[{"ts": at(39), "service": "api", "sha": "a" * 40}],
    )
    assert (findings.origins[0].commit, findings.onset.minute) == ("a" * 40, ONSET)
    assert findings.baseline_until.minute == ONSET


def test_a_deploy_of_the_caller_is_not_blamed_for_a_slow_outside_host_on_timing_alone():
    span = {"service": "api", "name": "POST", "span_id": "s", "attributes": {"server.address": "10.1.2.3"}}
    span["attributes"] |= {"span.kind": "client"}
    findings = findings_of(
        spans=[
            span | {"ts": at(i / 5), "trace_id": str(i), "duration_ms": 2500 if i >= 5 * ONSET else 90}
            for i in range(300)
        ],
        commits=[{"ts": at(1), "sha": "a" * 40, "files": ["api/logs.py"], "diff": "+level = 1"}],
        deploys=[{"ts": at(39.5), "service": "api", "sha": "a" * 40}],
    )
    assert [(one.service, one.commit) for one in findings.origins] == [("10.1.2.3", None)]


@pytest.mark.parametrize(
    ("added", "cause", "action"),
    [
        ("pool_size = 2", "pool_too_small", "config_revert"),
        ("conn = pool.acquire()", "connection_leak", "rollback"),
    ],
)
def test_an_exhausted_pool_is_explained_by_what_the_commit_changed(added, cause, action):
    (origin,) = crash((39, "src/db.py", added), message="connection pool exhausted").origins
    assert (origin.cause, origin.worth_trying) == (cause, action)


LOCKED = """Exception on /orders
Traceback (most recent call last):
  File "/srv/app/orders.py", line 31, in create_order
    save(order)
  File "/srv/app/store.py", line 50, in save
    cursor.execute(sql)
sqlite3.OperationalError: database is locked"""


def test_a_harmless_change_in_the_calling_function_is_not_blamed_for_a_lock():
    findings = crash((39, "orders.py", "def create_order(note=''):"), message=LOCKED)
    assert [(one.cause, one.commit, one.remedy) for one in findings.origins] == [
        ("lock_contention", None, None)
    ]
