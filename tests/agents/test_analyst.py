from dataclasses import replace

import pytest

from rca_mcp import open_episode
from rca_mcp.agents.analyst import Findings, investigate, play
from rca_mcp.agents.analyst.signatures import FEATURE_FLAG, SIGNATURES
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.catalogue import load_incident
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.episode import Episode
from tests.shop import ONSET, at, episode_of, line, series


def rising(service, metric="error_rate_pct", before=0.2, after=40, minute=ONSET):
    return series(service, metric, [(before if i < minute else after) * (1 + i % 3 / 50) for i in range(60)])


def steady(service):
    return rising(service, after=0.2)


def errors(service, message):
    return [
        line(0, service, "info", "started"),
        *(line(i, service, "error", message) for i in range(ONSET, 60)),
    ]


def alert(service):
    return {"ts": at(ONSET + 3), "service": service, "id": service, "severity": "critical", "state": "firing"}


def edges(*pairs, kind="calls"):
    return [{"caller": caller, "callee": callee, "kind": kind} for caller, callee in map(str.split, pairs)]


def findings_of(**tables):
    with episode_of(**tables) as episode:
        return investigate(Toolbox(episode))


def origins(findings):
    return [origin.service for origin in findings.origins]


def crash(*changes, message="TypeError: cannot read properties of undefined (reading 'couponCode')"):
    """`api` fails, and each of `changes` (minute deployed, file, added line) is a commit to it."""
    shas = [str(number) * 40 for number in range(len(changes))]
    return findings_of(
        metrics=rising("api"),
        logs=errors("api", message),
        commits=[
            {"ts": at(1), "sha": sha, "message": "Tidy", "files": [file], "diff": f"+{added}"}
            for sha, (_, file, added) in zip(shas, changes, strict=True)
        ],
        deploys=[
            {"ts": at(minute), "service": "api", "sha": sha}
            for sha, (minute, *_) in zip(shas, changes, strict=True)
        ],
    )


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


def test_an_alert_that_nothing_bears_out_is_a_false_alarm_however_loud_the_logs():
    findings = findings_of(metrics=steady("web"), logs=errors("web", "report skipped"), alerts=[alert("web")])
    assert (findings.origins, findings.noise_alerts) == ((), ("web",))


def test_an_alert_on_a_service_with_no_telemetry_is_not_called_noise():
    assert findings_of(metrics=rising("web"), alerts=[alert("web"), alert("dark")]).noise_alerts == ()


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


def test_services_that_call_each_other_still_share_out_all_the_blame():
    findings = findings_of(metrics=rising("a") + rising("b"), edges=edges("a b", "b a", "a a"))
    assert [one.score for one in findings.services] == pytest.approx([0.5, 0.5], abs=0.01)
    assert len(findings.propagation_path) == 1


@pytest.mark.parametrize(
    "tables",
    [{}, {"logs": [{"message": "no time, no service", "level": "error"}]}, {"alerts": [{"name": "Down"}]}],
)
def test_data_that_shows_nothing_gives_no_origin(tables):
    assert findings_of(**tables).origins == ()


def test_every_signature_uses_the_public_vocabulary():
    for signature in (*SIGNATURES, FEATURE_FLAG):
        assert signature.cause in (*vocabulary().causes, "lock_contention", "connection_leak")
        assert signature.remedy in vocabulary().actions


def test_investigating_makes_no_move_and_gives_findings_that_survive_json():
    with open_episode("hard_memory_leak") as episode:
        findings = investigate(Toolbox(episode))
        assert not [call for call in episode.transcript.calls if call.move or call.is_error]
    assert Findings.model_validate_json(findings.model_dump_json()) == findings


@pytest.mark.parametrize("most", [1, 2, 5, 8])
def test_a_diagnosis_is_made_however_few_the_steps(most):
    with Episode(replace(load_incident("hard_memory_leak"), max_steps=most)) as episode:
        play(Toolbox(episode))
        assert "diagnose" in [call.tool for call in episode.transcript.calls if not call.is_error]


def test_an_unrelated_backlog_does_not_turn_a_leak_into_something_else():
    leak = series("api", "memory_pct", [30 + max(0, i - 10) * 1.4 for i in range(60)])
    findings = findings_of(
        metrics=rising("api") + leak + rising("api", "backlog_size", 5, 900), alerts=[alert("api")]
    )
    assert findings.origins[0].cause == "memory_leak"


def test_a_healthy_system_with_a_fresh_deploy_has_nothing_wrong_and_no_advice():
    findings = findings_of(
        metrics=steady("api") + rising("api", "requests_per_s", 100, 400),
        commits=[
            {"ts": at(1), "sha": "a" * 40, "message": "Tidy", "files": ["api/app.py"], "diff": "+x = 1"}
        ],
        deploys=[{"ts": at(ONSET), "service": "api", "sha": "a" * 40}],
    )
    assert (findings.verdict, findings.origins, findings.onset) == ("nothing_wrong", (), None)
    assert findings.conclusion[0].startswith("Nothing is wrong")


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


def test_an_alert_that_the_data_can_neither_confirm_nor_clear_leaves_the_cause_unknown():
    findings = findings_of(metrics=steady("web"), alerts=[alert("dark")])
    assert (findings.verdict, findings.conclusion[0][:13]) == ("unknown", "Cause unknown")


def test_timing_alone_names_a_commit_but_advises_no_rollback():
    findings = crash((39, "src/footer.ts", "year = 2031"), message="request handler gave up")
    (origin,) = findings.origins
    assert (origin.commit, origin.commit_confidence, origin.remedy) == ("0" * 40, "medium", None)
    assert "Cause unknown." in findings.conclusion


def test_an_old_deploy_explains_nothing():
    findings = crash((-600, "src/footer.ts", "year = 2031"), message="request handler gave up")
    assert findings.origins[0].commit is None
    assert "No commit explains this." in findings.conclusion


TRACEBACK = """Exception on /cart
Traceback (most recent call last):
  File "/srv/app/pricing.py", line 12, in unit_price
    return table[sku]
KeyError: 'A7'"""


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


@pytest.mark.parametrize("is_sample", [False, True])
def test_a_sample_that_kept_every_error_is_no_outage(is_sample):
    span = {"service": "api", "name": "GET /", "span_id": "s", "duration_ms": 20}
    spans = [span | {"ts": at(i / 5), "trace_id": str(i), "error": i % 3 == 0} for i in range(300)]
    notes = [{"source": "jaeger", "table_name": "spans", "kind": "sampled", "text": "1 in 50"}] * is_sample
    assert origins(findings_of(spans=spans, notes=notes)) == ([] if is_sample else ["api"])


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


def test_an_alert_that_always_fires_is_no_sign_of_trouble():
    watchdog = {"ts": at(-5), "id": "w", "name": "Watchdog", "severity": "none", "state": "firing"}
    findings = findings_of(metrics=steady("web"), alerts=[watchdog])
    assert (findings.verdict, findings.has_baseline) == ("nothing_wrong", True)
    assert findings_of(metrics=rising("web"), alerts=[watchdog, alert("web")]).summary.startswith("web")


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


@pytest.mark.parametrize("alerts", [[alert("api")], []])
def test_new_errors_in_the_logs_forbid_an_all_clear_though_the_error_rate_is_flat(alerts):
    logs = [line(minute, "api", "info", "served") for minute in range(60)]
    logs += [line(ONSET + index / 5, "api", "error", "KeyError: 'A7'") for index in range(100)]
    findings = findings_of(metrics=steady("api"), logs=logs, alerts=alerts)
    assert (findings.verdict, findings.noise_alerts) == ("unknown", ())
    assert "too weak to name an origin, or to rule out an outage" in findings.conclusion[0]
    assert "Seen in api:" in findings.conclusion[1] and "KeyError: 'A7'" in findings.conclusion[1]


def test_a_rise_in_dead_letters_forbids_an_all_clear():
    findings = findings_of(metrics=steady("api") + rising("api", "dead_letters_per_s", 0, 3))
    assert findings.verdict != "nothing_wrong" and "api" in findings.conclusion[0]


@pytest.mark.parametrize("minutes", [range(60), (45, 50, 55)])
def test_steady_or_few_error_lines_leave_an_alert_noise(minutes):
    logs = [line(minute, "api", "info", "served") for minute in range(60)]
    logs += [line(minute, "api", "error", "KeyError: 'A7'") for minute in minutes]
    findings = findings_of(metrics=steady("api"), logs=logs, alerts=[alert("api")])
    assert (findings.verdict, findings.noise_alerts) == ("nothing_wrong", ("api",))
