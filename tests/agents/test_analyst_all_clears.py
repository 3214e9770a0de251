"""When the analyst says that nothing is wrong, or that an alert is noise, and when it must not."""

import pytest

from tests.agents.outages import alert, errors, findings_of, origins, rising, steady
from tests.shop import ONSET, at, line


def test_an_alert_that_nothing_bears_out_is_a_false_alarm_however_loud_the_logs():
    findings = findings_of(metrics=steady("web"), logs=errors("web", "report skipped"), alerts=[alert("web")])
    assert (findings.origins, findings.noise_alerts) == ((), ("web",))


def test_an_alert_on_a_service_with_no_telemetry_is_not_called_noise():
    assert findings_of(metrics=rising("web"), alerts=[alert("web"), alert("dark")]).noise_alerts == ()


@pytest.mark.parametrize(
    "tables",
    [{}, {"logs": [{"message": "no time, no service", "level": "error"}]}, {"alerts": [{"name": "Down"}]}],
)
def test_data_that_shows_nothing_gives_no_origin(tables):
    assert findings_of(**tables).origins == ()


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


def test_an_alert_that_the_data_can_neither_confirm_nor_clear_leaves_the_cause_unknown():
    findings = findings_of(metrics=steady("web"), alerts=[alert("dark")])
    assert (findings.verdict, findings.conclusion[0][:13]) == ("unknown", "Cause unknown")


@pytest.mark.parametrize("is_sample", [False, True])
def test_a_sample_that_kept_every_error_is_no_outage(is_sample):
    span = {"service": "api", "name": "GET /", "span_id": "s", "duration_ms": 20}
    spans = [span | {"ts": at(i / 5), "trace_id": str(i), "error": i % 3 == 0} for i in range(300)]
    notes = [{"source": "jaeger", "table_name": "spans", "kind": "sampled", "text": "1 in 50"}] * is_sample
    assert origins(findings_of(spans=spans, notes=notes)) == ([] if is_sample else ["api"])


def test_an_alert_that_always_fires_is_no_sign_of_trouble():
    watchdog = {"ts": at(-5), "id": "w", "name": "Watchdog", "severity": "none", "state": "firing"}
    findings = findings_of(metrics=steady("web"), alerts=[watchdog])
    assert (findings.verdict, findings.has_baseline) == ("nothing_wrong", True)
    assert findings_of(metrics=rising("web"), alerts=[watchdog, alert("web")]).summary.startswith("web")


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
