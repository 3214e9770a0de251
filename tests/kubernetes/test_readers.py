"""The readers, on what a real kubectl 1.34 printed for the objects in `faults`."""

import json
import random
from datetime import UTC, datetime

import pytest

from rca_mcp.cli import main
from rca_mcp.importers.kubernetes import OutputScope, rows_of_commands, rows_of_text
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import EventRow
from tests.kubernetes import faults
from tests.kubernetes.reading import all_text, causes_in, disagreements, imported, objects_in, report_of
from tests.kubernetes.record import COMMANDS, sample


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    return {name: imported(tmp_path_factory.mktemp("kubectl"), {name: sample(name)}) for name in COMMANDS}


def test_yaml_gives_what_json_gives(snapshots):
    as_json, as_yaml = (objects_in(snapshots[name]) for name in ("objects.json", "objects.yaml"))
    assert len(as_json) > 100
    assert {key: one.body for key, one in as_yaml.items()} == {key: one.body for key, one in as_json.items()}


def test_a_description_has_the_values_of_the_api(snapshots):
    full, described = objects_in(snapshots["objects.json"]), objects_in(snapshots["described.txt"])
    assert {key: one.service for key, one in described.items()} == {
        key: one.service for key, one in full.items()
    }
    different = [
        found
        for key, one in described.items()
        for found in disagreements(one.body.value, full[key].body.value)
    ]
    # The API has no field for a node's requests, and leaves the default operator out.
    assert [one for one in different if ".requested." not in one[0] and one[1] != "Equal"] == []
    cart = ("Deployment", "shop", "cart")
    (printed,), (real,) = (one[cart].body["spec.template.spec.containers"].value for one in (described, full))
    assert real.keys() - printed.keys() == {
        "imagePullPolicy",
        "terminationMessagePath",
        "terminationMessagePolicy",
    }


def test_a_table_has_every_object_and_the_state_of_each_pod(snapshots):
    full, listed = objects_in(snapshots["objects.json"]), objects_in(snapshots["tables.txt"])
    assert listed.keys() == full.keys()
    for key, one in listed.items():
        for path in ("status.phase", "spec.nodeName", "spec.replicas", "metadata.labels"):
            assert (one.body[path].value or None) == (full[key].body[path].value or None), (key, path)
    assert {("crasher", "crash_loop"), ("typo", "image_not_found")} <= causes_in(snapshots["tables.txt"])


def test_a_dump_gives_objects_and_logs(snapshots):
    dump, full = snapshots["dump.txt"], objects_in(snapshots["objects.json"])
    pods = {key: one.body for key, one in objects_in(dump).items() if key[0] == "Pod"}
    assert pods == {key: one.body for key, one in full.items() if key[:2] == ("Pod", "shop")}
    assert dict(dump.rows("SELECT service, count(*) FROM logs GROUP BY ALL")) == {
        "cart": 6,
        "db": 3,
        "agent": 3,
    }


def test_each_fault_is_found_and_nothing_in_the_healthy_namespace(snapshots):
    assert causes_in(snapshots["objects.json"]) == faults.EXPECTED
    assert causes_in(snapshots["described.txt"]) == {
        faults.NOT_IN_DESCRIPTIONS.get(one, one) for one in faults.EXPECTED
    }
    for snapshot in snapshots.values():
        assert [one.reason for one in report_of(snapshot).problems if one.subject.namespace == "shop"] == []


def test_all_forms_together_give_each_object_once(snapshots, tmp_path):
    together = imported(
        tmp_path, {name: sample(name) for name in ("tables.txt", "objects.json", "described.txt")}
    )
    assert objects_in(together).keys() == objects_in(snapshots["objects.json"]).keys()
    assert causes_in(together) == faults.EXPECTED


def test_workloads_become_services_with_their_nodes_and_deploys(snapshots):
    snapshot = snapshots["objects.json"]
    assert snapshot.rows("SELECT kind FROM services WHERE name IN ('cart', 'node-a') ORDER BY name") == [
        (None,),
        ("node",),
    ]
    assert snapshot.rows("SELECT callee, kind FROM edges WHERE caller = 'cart'") == [("node-a", "uses")]
    deploys = "SELECT version, sha, attributes ->> 'cause' FROM deploys WHERE service = 'cart' ORDER BY rowid"
    assert snapshot.rows(deploys) == [("1.0", None, None), (f"main-{faults.SHA}", faults.SHA, "less memory")]
    assert snapshots["history.txt"].rows(deploys) == [(None, None, None), (None, None, "less memory")]
    assert snapshots["revision.txt"].rows(deploys) == [(f"main-{faults.SHA}", faults.SHA, None)]


def test_variables_are_masked_and_managed_fields_dropped(snapshots):
    for name in ("objects.json", "described.txt", "revision.txt"):
        assert faults.PASSWORD in sample(name)
        assert faults.PASSWORD not in all_text(snapshots[name])
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "managedFields": [{"manager": "x"}]}}
    assert rows_of_text(json.dumps(pod))[0].object["metadata"] == {"name": "a"}


_VALUE = faults.SECRET_VALUE
_SECRET = {
    "apiVersion": "v1",
    "data": {"a": _VALUE},
    "kind": "Secret",
    "metadata": {"name": "s", "annotations": {"x": _VALUE}},
}
SECRETS = {
    "one": json.dumps(_SECRET, indent=4),
    "a line each": f"{json.dumps(_SECRET)}\n{json.dumps(_SECRET)}\n",
    "typed list": json.dumps({"kind": "SecretList", "apiVersion": "v1", "items": [_SECRET | {"kind": None}]}),
    "inside another": json.dumps(
        {"apiVersion": "a.b/v1", "kind": "Set", "metadata": {"name": "s"}, "spec": [_SECRET]}
    ),
    "manifest": f"# keys\nkind: Secret\napiVersion: v1\nmetadata:\n  name: s\nstringData:\n  a: {_VALUE}\n",
    "token": f"Name:  s\nNamespace:  a\n\nType:  service-account-token\n\nData\n====\ntoken:  {_VALUE}\n",
    "described copy": f"Name:  s\nLabels:\nAnnotations:  x: {_VALUE}\n\nType:  Opaque\n\nData\n====\na:  3 bytes\n",
}


@pytest.mark.parametrize("text", SECRETS.values(), ids=SECRETS)
def test_a_secrets_values_are_not_kept_even_with_masking_off(tmp_path, text):
    snapshot = imported(tmp_path, {"secret.log": text}, mask=False)
    assert snapshot.rows("SELECT DISTINCT name FROM resources") == [("s",)]
    assert _VALUE not in all_text(snapshot)


def test_a_command_line_gives_the_namespace_and_says_whether_the_list_is_whole():
    table = "NAME   READY   STATUS    RESTARTS   AGE\na-1    1/1     Running   0          90s\n"
    scope = OutputScope(seen=int(datetime(2026, 3, 2, 9, 0, tzinfo=UTC).timestamp()) * 10**6)
    pod, listing = rows_of_text(f"me@box:~$ kubectl -n shop get po\n{table}", scope)
    assert (pod.namespace, pod.object["metadata"]["creationTimestamp"]) == ("shop", "2026-03-02T08:58:30Z")
    assert listing.object == {"names": ["a-1"], "whole": True}
    assert [row.form for row in rows_of_commands({"kubectl get pods -l app=a": table})] == ["table"]
    (nothing,) = rows_of_commands({"kubectl get secrets -n shop": ""})
    assert (nothing.kind, nothing.object["names"]) == ("Secret", [])


@pytest.mark.parametrize("name", ["tables.txt", "history.txt"])
def test_output_with_no_times_is_not_said_to_need_a_field(tmp_path, capsys, name):
    (tmp_path / name).write_text(sample(name))
    main(["import", str(tmp_path / name), "-o", str(tmp_path / "out.duckdb"), "--json"])
    said = capsys.readouterr().out
    assert "records with no time" in said
    assert "--field" not in said


def test_colours_and_no_break_spaces_change_nothing():
    table = "NAME   READY   STATUS    RESTARTS   AGE\r\na-1    1/1     Running   0          90s\r\n"
    copied = table.replace(" ", "\xa0").replace("Running", "\x1b[32mRunning\x1b[0m")
    assert rows_of_text(copied) == rows_of_text(table) != []


def test_events_are_read_without_their_header():
    (event,) = rows_of_text("2m (x3 over 5m)   Warning   BackOff   pod/cart-0   Back-off  restarting\n")
    facts = {"count": 3, "first_seen": "-300s", "last_seen": "-120s"}
    assert event == EventRow(None, "cart", "warn", "BackOff", "pod/cart-0", "Back-off  restarting", facts)


def test_a_log_that_quotes_an_object_stays_a_log(tmp_path):
    snapshot = imported(
        tmp_path, {"a.log": "2026-03-02T09:00:00Z INFO applying\napiVersion: v1\nkind: Pod\n"}
    )
    assert (len(snapshot.rows("FROM logs")), snapshot.rows("FROM resources")) == (1, [])


def test_yaml_that_expands_without_end_is_refused():
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
    rejected = []
    text = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nl0: &l0 x\n{levels}"
    assert (rows_of_text(text, OutputScope(reject=lambda: rejected.append(1))), rejected) == ([], [1])


@pytest.mark.parametrize("name", ["objects.yaml", "described.txt", "tables.txt"])
def test_damaged_output_raises_nothing_and_leaks_no_secret(name):
    lines, chance, snapshot = sample(name).split("\n"), random.Random(name), Snapshot.in_memory()
    with snapshot.writer() as writer:
        rows = []
        for _ in range(15):
            start = chance.randrange(len(lines))
            part = [*lines[:2], *lines[start : start + 300]]
            part = [
                line[: chance.randrange(len(line) + 1)] if chance.random() < 0.03 else line for line in part
            ]
            rows += rows_of_text("\n".join(line for line in part if chance.random() > 0.03))
        writer.write(rows)
    assert all(problem.reason for problem in report_of(snapshot).problems)
    assert faults.SECRET_VALUE not in all_text(snapshot)
