import json
import shutil

import pytest

from rca_mcp.errors import InputError
from rca_mcp.importers.datasets import find_scenarios, read_scenario
from rca_mcp.snapshot import TABLES

pytestmark = pytest.mark.slow


def count_in(path, key):
    if not path.exists():
        return 0
    document = json.loads(path.read_text(encoding="utf-8"))
    return sum(
        len(item.get("spans", [0])) for item in (document[key] if isinstance(document, dict) else document)
    )


@pytest.fixture
def scenario(shared_data, tmp_path):
    copy = tmp_path / "clone" / "datasets" / "bench" / "one"
    shutil.copytree(
        shared_data / "blastradiusbench" / "shared-postgres-saturation", copy, copy_function=shutil.copyfile
    )
    for folder in (copy, *(path for path in copy.rglob("*") if path.is_dir())):
        folder.chmod(0o755)
    return copy


@pytest.mark.parametrize(
    ("name", "rubric", "least"), [("rootcausebench", "culprit", 16), ("blastradiusbench", "chain", 11)]
)
def test_every_record_is_present_and_no_label_is(shared_data, name, rubric, least):
    scenarios = find_scenarios(shared_data / name)
    assert len(scenarios) >= least
    for path in scenarios:
        incident, data = read_scenario(path), next(path.glob("environment/*/alert.json")).parent
        expected = {
            "logs": len((data / "logs.ndjson").read_bytes().splitlines()),
            "metrics WHERE labels = '{}'": len((data / "metrics.csv").read_bytes().splitlines()) - 1,
            "spans WHERE trace_id <> 'same'": count_in(data / "traces.json", "traces"),
            "commits": count_in(data / "context/commits.json", "commits"),
            "deploys": count_in(data / "context/deploys.json", "deploys"),
            "flags WHERE new_value IS NOT NULL": count_in(data / "context/flags.json", "changes"),
            "events WHERE reason <> 'StatusNotice'": count_in(data / "events.json", "events"),
            "patterns WHERE reported_count > 0": count_in(data / "patterns.json", "patterns"),
            "alerts WHERE ts IS NOT NULL": 1,
            f"services WHERE name = '{incident.key.origins[0].service}'": 1,
        }
        assert {
            rows: incident.snapshot.rows(f"SELECT count(*) FROM {rows}")[0][0] for rows in expected
        } == expected
        everything = str([incident.snapshot.rows(f"FROM {table}") for table in TABLES]) + incident.summary
        assert path.name not in everything
        assert incident.key.debrief[:60] not in everything
        assert incident.key.rubric == rubric
        assert incident.key.difficulty


def test_a_status_feed_becomes_events_and_metrics(shared_data):
    snapshot = read_scenario(shared_data / "rootcausebench" / "upstream-payment-provider-outage").snapshot
    assert snapshot.rows("SELECT count(*), count(ts) FROM events WHERE service = 'stripe'") == [(7, 7)]
    assert snapshot.rows("SELECT count(*) FROM metrics WHERE service = 'stripe'") == [(10,)]


def test_scenarios_are_found_from_any_folder_above_them(scenario, tmp_path):
    assert [find_scenarios(path) for path in (scenario, *scenario.parents[:4])] == [[scenario]] * 5
    assert find_scenarios(scenario / "tests") == find_scenarios(tmp_path / "nowhere") == []


def test_what_services_share_becomes_uses_edges_under_telemetry_s_names(scenario):
    service_map = {
        "services": [
            {"name": "orders", "datastores": ["orders-db-shared"], "nat_gateway": "nat-a", "kind": "worker"},
            "billing",
        ],
        "nodes": {"node-1": {"zone": "a", "pods": ["billing"]}},
        "edges": [{"from": "orders", "to": "billing", "rps": 3}],
    }
    (scenario / "environment/workdir/service_map.json").write_text(json.dumps(service_map))
    snapshot = read_scenario(scenario).snapshot
    assert snapshot.rows(
        "SELECT caller, callee, services.kind FROM edges JOIN services ON name = callee "
        "WHERE edges.kind = 'uses' ORDER BY ALL"
    ) == [
        ("billing", "node-1", "node"),
        ("orders", "nat-a", "network"),
        ("orders", "pg:orders-db-shared", "database"),
    ]
    assert snapshot.rows("SELECT kind FROM services WHERE name = 'orders'") == [("worker",)]


def test_a_scenario_with_no_labels_is_ungraded(scenario):
    (scenario / "tests/ground_truth.json").unlink()
    assert read_scenario(scenario).key is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tests/ground_truth.json", '{"origin_service": "a"}', "propagation_path is required"),
        ("tests/ground_truth.json", "[]", "should be a mapping"),
        ("environment/workdir/logs.ndjson", '{"msg": "a"}\n{"msg', r"logs.ndjson:2: not valid JSON"),
        ("environment/workdir/traces.json", "[1]", "list of JSON objects"),
        ("environment/workdir/metrics.csv", "timestamp,service,metric,value\nsoon,a,b,1\n", "metrics.csv:2"),
        ("task.toml", "[", "not valid TOML"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(scenario, name, content, cause):
    (scenario / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_scenario(scenario)
