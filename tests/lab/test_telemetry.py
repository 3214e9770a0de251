"""What instrumentation makes of a run."""

from collections import Counter
from datetime import timedelta

import pytest

from rca_mcp import Episode
from rca_mcp.errors import InputError
from rca_mcp.importers.code.from_memory import MemoryCommit
from rca_mcp.incident import Incident
from rca_mcp.lab import telemetry
from rca_mcp.lab.runtime import changes
from rca_mcp.lab.runtime.records import RunLog, is_sampled
from rca_mcp.lab.runtime.workload import MixShift
from rca_mcp.lab.telemetry import Instrumentation, version_of
from rca_mcp.lab.telemetry.sources import micros_of
from rca_mcp.lab.timeline import WARM_UP_MINUTES, DeadExporter, Remark
from rca_mcp.snapshot import TABLES, Snapshot, WriteOptions
from rca_mcp.snapshot.rows import AlertRow, DeployRow, EventRow, FlagRow, LogRow, SampleRow, SpanRow
from tests.lab import kiosk

FIRST, MAILER, CULPRIT, HEAD = (commit.sha for commit in kiosk.history().commits)
BAD_DEPLOY = changes.Deploy(20 * 60, "orders", HEAD, by="Ada Byron")


def at(minute):
    return micros_of(kiosk.START + timedelta(minutes=minute))


def of(rows, kind, **fields):
    return [
        row
        for row in rows
        if type(row) is kind and all(getattr(row, name) == one for name, one in fields.items())
    ]


def total(rows, minute, service, metric, **labels):
    samples = of(rows, SampleRow, ts=at(minute), service=service, metric=metric)
    return sum(one.value for one in samples if labels.items() <= one.labels.items())


def alerts(rows):
    return [(row.name, row.service, row.state) for row in of(rows, AlertRow)]


@pytest.fixture(scope="module")
def faulty():
    system = kiosk.start([BAD_DEPLOY])
    system.rows = [*system.instrumentation.first_rows(), *system.rows_until(35)]
    return system


@pytest.fixture(scope="module")
def saved(faulty):
    snapshot = telemetry.new_snapshot()
    with telemetry.lab_writer(snapshot) as writer:
        writer.write(faulty.rows)
        telemetry.write_code(writer, faulty.history, kiosk.START)
    try:
        return telemetry.save_snapshot(snapshot)
    finally:
        snapshot.close()


def test_every_request_has_an_access_line_and_is_counted_though_few_are_traced(faulty):
    ended = [one for one in faulty.outcomes if one.visit and one.at + one.seconds < 35 * 60]
    shown = [one for one in ended if one.at >= WARM_UP_MINUTES * 60]
    lines = {row.trace_id: row.attributes for row in of(faulty.rows, LogRow) if "route" in row.attributes}
    assert {trace: (one["status"], one["currency"], one["plan"]) for trace, one in lines.items()} == {
        one.trace_id: (one.status, *one.visit.customer.traits.values()) for one in shown
    }
    for status, count in Counter(one.status for one in ended).items():
        assert total(faulty.rows, 35, "gateway", "http_server_requests_total", status=str(status)) == count
    assert total(faulty.rows, 35, "gateway", "http_server_request_duration_seconds_bucket", le="+Inf") == len(
        ended
    )
    roots = of(faulty.rows, SpanRow, parent_id=None, service="gateway")
    assert {row.trace_id for row in roots} == {one.trace_id for one in shown if is_sampled(one.trace_id)}
    assert 0 < len(roots) < len(shown) / 3


def test_business_metrics_add_up_what_the_code_measured(faulty):
    totals = [one.body["total"] for one in faulty.outcomes if one.visit and one.status == 200]
    assert total(faulty.rows, 35, "orders", "orders_total") == len(totals)
    assert total(faulty.rows, 35, "orders", "order_total_minor_sum") == sum(totals)


def test_a_line_names_its_span_and_keeps_a_field_that_is_named_like_the_platforms(faulty):
    spans = {(row.trace_id, row.span_id): row for row in of(faulty.rows, SpanRow)}
    line = next(row for row in of(faulty.rows, LogRow, message="order placed") if is_sampled(row.trace_id))
    span = spans[line.trace_id, line.attributes["span_id"]]
    assert (span.service, span.attributes["service.instance.id"]) == ("orders", line.attributes["instance"])
    assert line.attributes["fields.zone"] == "domestic"
    assert line.attributes["zone"] == span.attributes["cloud.availability_zone"]


def test_rows_come_neither_early_nor_from_the_warm_up_and_not_twice_across_a_save(faulty):
    system, rows = kiosk.start([BAD_DEPLOY]), []
    system.run.until(35)
    log = system.run.take_log()
    for minute in (3, 21, 22, 35):
        new = system.instrumentation.rows(log, minute)
        assert all(row.ts <= at(minute) for row in new if hasattr(row, "ts"))
        rows, log, state = rows + new, RunLog(), system.instrumentation.save()
        system.instrumentation = Instrumentation(kiosk.APPLICATION, system.history, system.timeline, state)
    assert min(row.ts for row in rows if hasattr(row, "ts")) == at(WARM_UP_MINUTES)
    assert sorted(map(repr, system.instrumentation.first_rows() + rows)) == sorted(map(repr, faulty.rows))


def test_deploys_list_what_they_bring_to_their_service_and_what_a_rollback_takes_out():
    plan = [
        changes.Deploy(420, "orders", HEAD, canary=True),
        changes.Deploy(480, "orders", FIRST, by="on-call"),
        changes.Deploy(540, "mailer", HEAD),
    ]
    canary, rollback, mailer = of(kiosk.start(plan).rows_until(10), DeployRow)
    assert (canary.version, canary.commits, canary.attributes["strategy"]) == (
        version_of(HEAD),
        [CULPRIT],
        "canary",
    )
    assert rollback.commits == []
    assert rollback.attributes == {
        "by": "on-call",
        "previous_version": version_of(HEAD),
        "rollback": True,
        "removed_commits": [CULPRIT],
    }
    assert mailer.commits == [MAILER]


def test_an_alert_fires_on_errors_and_resolves_after_the_rollback():
    system = kiosk.start([BAD_DEPLOY, changes.Deploy(30 * 60, "orders", FIRST)])
    assert alerts(system.rows_until(20)) == []
    system.rows_until(30)
    page = system.instrumentation.firing[0]
    assert (page.name, page.service, page.severity) == ("HighErrorRatio", "gateway", "critical")
    assert ("HighErrorRatio", "gateway", "resolved") in alerts(system.rows_until(40))
    assert system.instrumentation.firing == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (changes.SettingChange(400, "mailer", "mail.key", "order"), ("DeadLetters", "mailer")),
        (changes.SettingChange(400, "orders", "tally.query", "SELECT"), ("JobFailed", "orders")),
        (changes.FlagSwitch(400, "remember", True, "Ada Byron"), ("ContainerRestarted", "orders")),
        (changes.ProviderTrouble(400, "bank", 1.0, hangs=True), ("HighLatency", "gateway")),
    ],
)
def test_each_kind_of_trouble_has_its_alert(change, expected):
    assert (*expected, "firing") in alerts(kiosk.start([change]).rows_until(14))


def test_traffic_far_above_the_last_half_hours_fires_an_alert():
    system = kiosk.start(shifts=(MixShift(28, {}, volume=3),))
    assert alerts(system.rows_until(33)) == [("TrafficHigh", "gateway", "firing")]


def test_a_dead_exporter_hides_metrics_and_nothing_else():
    rows = kiosk.start(dead_exporters=(DeadExporter(500, "orders"),)).rows_until(12)
    late = [row for row in rows if getattr(row, "service", None) == "orders" and row.ts > at(9)]
    assert {(row.metric, row.value) for row in of(late, SampleRow)} == {("up", 0)}
    assert of(late, LogRow, message="order placed")
    assert alerts(rows) == [("TargetDown", "orders", "firing")]


def test_changes_and_remarks_are_on_record_but_a_providers_trouble_is_not():
    plan = [
        changes.SettingChange(10, "orders-2", "clients.default.retries", 5),
        changes.ProviderTrouble(400, "bank", 0.01),
        changes.FlagSwitch(410, "remember", False, "Ada Byron"),
        changes.TrafficLimit(420, 50),
        changes.JobRun(430, "tally"),
    ]
    remarks = (
        Remark(440, "ticket", "a customer", "It is slow."),
        Remark(9999, "chat", "Ada Byron", "Later."),
    )
    system = kiosk.start(plan, remarks=remarks)
    rows = system.rows_until(22)
    assert [(row.reason, row.service) for row in of(rows, EventRow)] == [
        ("SettingChanged", "orders"),
        ("TrafficLimited", "gateway"),
        ("JobStarted", "orders"),
        ("SupportTicket", None),
    ]
    assert [(row.flag, row.new_value) for row in of(rows, FlagRow)] == [("remember", "off")]
    loaded = of(rows, LogRow, service="orders", message="config loaded")
    assert {row.attributes["instance"]: row.attributes["env_overrides"] for row in loaded} == {
        "orders-1": "none",
        "orders-2": "clients.default.retries=5",
    }
    shed = sum(one.status == 429 for one in system.outcomes)
    assert len(of(rows, LogRow, message="POST /orders status=429")) == shed > 0


def test_the_derived_steps_that_the_lab_leaves_out_would_change_nothing(faulty, saved):
    lab, whole = telemetry.load_snapshot(saved), Snapshot.in_memory()
    with whole.writer(WriteOptions(mask=False)) as writer:
        writer.write(faulty.rows)
    for table in ("logs", "metrics", "spans", "events", "services", "edges", "calls", "patterns"):
        assert whole.rows(f"FROM {table} ORDER BY ALL") == lab.rows(f"FROM {table} ORDER BY ALL")
    deploys = "SELECT ts, service, sha, commits FROM deploys ORDER BY ALL"
    assert whole.rows(deploys) == lab.rows(deploys)
    assert set(lab.rows("SELECT caller, callee FROM edges WHERE caller = 'orders'")) >= {
        ("orders", name) for name in ("bank", "cache", "orders-db", "queue")
    }
    lab.close(), whole.close()


def test_the_tools_lead_from_the_errors_to_the_cohort_and_the_commit(saved):
    with Episode(Incident("kiosk", telemetry.load_snapshot(saved))) as episode:
        assert "currency=JPY" in episode.call("check_logs", service="gateway", view="cohorts").text
        assert "KeyError" in episode.call("check_logs", view="exceptions").text
        code = episode.call("read_code", service="orders", path="services/orders/app.py", blame=True).text
        assert CULPRIT[:7] in code


def test_a_consumer_depends_on_the_queue_but_its_work_is_no_call_to_it(saved):
    with Episode(Incident("kiosk", telemetry.load_snapshot(saved))) as episode:
        assert "mailer -> queue" in episode.call("check_dependencies").text
        assert "mailer process order.placed: " in episode.call("check_traces", service="mailer").text


def test_a_graph_that_grows_step_by_step_is_that_of_all_the_spans(saved):
    system, grown, whole = kiosk.start([BAD_DEPLOY]), telemetry.new_snapshot(), telemetry.load_snapshot(saved)
    telemetry.store_rows(grown, system.instrumentation.first_rows())
    for minute in (7, 21, 35):
        telemetry.store_rows(grown, system.rows_until(minute))
        grown.catch_up("calls")
    for table in ("calls", "edges"):
        assert grown.rows(f"FROM {table} ORDER BY ALL") == whole.rows(f"FROM {table} ORDER BY ALL")
    grown.close(), whole.close()


def test_a_loaded_snapshot_takes_further_rows_and_commits(faulty, saved):
    snapshot = telemetry.load_snapshot(saved)
    resumed = Instrumentation(
        kiosk.APPLICATION, faulty.history, faulty.timeline, faulty.instrumentation.save()
    )
    revert = MemoryCommit("f" * 40, at(35), "on-call", "Revert", (HEAD,), faulty.history.commit(MAILER).files)
    with telemetry.lab_writer(snapshot) as writer:
        resumed.add_commit(writer, revert)
        writer.write(resumed.rows(RunLog(changes=[changes.Deploy(35 * 60 + 5, "orders", revert.sha)]), 36))
    assert snapshot.rows("SELECT commits FROM deploys ORDER BY ts DESC LIMIT 1") == [([revert.sha],)]
    assert snapshot.rows("SELECT count(*) FROM commits") == [(5,)]
    assert {name for (name,) in snapshot.rows("SHOW TABLES")} == {*TABLES, "meta"}
    snapshot.close()
    with pytest.raises(InputError, match="can't be opened"):
        telemetry.load_snapshot(saved[:5000])
