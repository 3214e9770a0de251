import json
import shutil
from datetime import datetime
from typing import get_args

import pytest

import rca_mcp
from rca_mcp.agents import chance
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.catalogue import load_incident, suite
from rca_mcp.domain.kubernetes import ProblemKind
from rca_mcp.errors import InputError
from rca_mcp.importers.datasets.opsbench.labels import list_causes
from rca_mcp.serve.offered import OfferedIncidents
from rca_mcp.serve.settings import Settings
from rca_mcp.snapshot import TABLES
from tests.importers.datasets.opsbench_cases import Case, real_cases

pytestmark = pytest.mark.slow

KNOWN = list(list_causes([]))


def case_in(clone, name="shop/telltale/1", target="app/cart", cause="oom_killed", case=None):
    return (case or Case()).write(clone / "benchmark" / name, target, cause)


def rows(case, sql):
    incident = load_incident(case)
    try:
        return incident.snapshot.rows(sql)
    finally:
        incident.close()


def test_a_clone_or_any_folder_in_it_or_its_archive_is_a_suite(tmp_path):
    clone = tmp_path / "clone"
    names = ["bank/codedefect/1", "shop/runtime/2", "shop/runtime/10"]
    for name in names:
        case_in(clone, name)
    shutil.copytree(clone / "benchmark", clone / "copies")
    archive = shutil.make_archive(tmp_path / "main", "zip", tmp_path, "clone")
    for path in (clone, clone / "benchmark", archive):
        assert [entry.name for entry in suite(path)] == names
    assert [entry.name for entry in suite(clone / "benchmark/shop")] == names[1:]
    hashes = set()
    for path in (clone, archive):
        with rca_mcp.open_episode(suite(path)[0].reference) as episode:
            hashes.add(episode.incident.content_hash)
    assert len(hashes) == 1


@pytest.mark.parametrize("offer", ["", "benchmark/shop/telltale", "benchmark/shop/telltale/1"])
def test_a_server_offers_cases_under_names_that_say_nothing(tmp_path, offer):
    case_in(tmp_path)
    case_in(tmp_path, "shop/telltale/2")
    choices = OfferedIncidents(Settings(offers=(str(tmp_path / offer),))).choices
    shown = [(one.name, one.suite, one.description) for one in choices if not one.seeded]
    assert shown and "telltale" not in str(shown)


def test_every_case_of_a_clone_shows_one_list_which_has_the_clones_own_causes(tmp_path):
    labels = ["oom_killed", "code_wrong_return", "gateway_misroute"]
    cases = [case_in(tmp_path, f"shop/kind{at}/1", cause=cause) for at, cause in enumerate(labels)]
    for case, cause in zip(cases, ["oom_killed", "code_wrong_return", "gateway_misrouted"], strict=True):
        with rca_mcp.open_episode(case) as episode:
            briefing, explained = (
                episode.call("get_status"),
                episode.call("diagnose", service="web", root_cause="?"),
            )
            assert briefing.data["causes"] == sorted([*KNOWN, "code_wrong_return"])
            assert all(name in briefing.text and name in explained.text for name in briefing.data["causes"])
            assert episode.incident.key.origins[0].root_cause == cause


def test_a_whole_clone_drops_the_causes_that_it_has_renamed(tmp_path):
    labels = sorted({*KNOWN, "container_memory_limit_too_low"} - {"oom_killed"})
    for number, cause in enumerate(labels):
        (tmp_path / str(number)).mkdir()
        label = {"result": {"fault_object": "app/web", "root_cause": cause}}
        (tmp_path / str(number) / "metadata.json").write_text(json.dumps(label))
    assert list(list_causes(tmp_path.iterdir())) == labels


@pytest.mark.parametrize(
    ("target", "named", "cause", "right"),
    [
        ("app/cart", "cart", "oom_killed", (True, True)),
        ("app/cart", "App/Cart", "OOM killed", (True, True)),
        ("app/cart", "node/cart", "oom_killed", (False, True)),
        ("app/cart", "cart", "pod_cpu_overload", (True, False)),
        ("app/cart", ["web", "cart"], ["pod_cpu_overload", "oom_killed"], (False, False)),
        ("node/node-a", "node/node-a", None, (True, False)),
        ("node/node-a", "node-a", "oom_killed", (True, True)),
        ("node/node-a", "app/node-a", "oom_killed", (False, True)),
        ("namespace/shop", "ns/shop", "oom_killed", (True, True)),
        ("namespace/shop", "shop", "oom_killed", (True, True)),
    ],
)
def test_the_object_and_the_cause_are_scored_apart_and_pass_together(tmp_path, target, named, cause, right):
    with rca_mcp.open_episode(case_in(tmp_path, target=target), exam=True) as episode:
        assert not episode.call("diagnose", service=named, root_cause=cause).is_error
        grade = episode.call("grade").data
    signals = grade["signals"]
    assert (signals["object_correct"], signals["cause_correct"]) == right
    assert grade["passed"] == signals["both_correct"] == all(right)
    assert grade["score"] == {0: 0, 1: 0.25, 2: 1}[sum(right)]


def test_only_a_whole_name_is_a_cause(tmp_path):
    with rca_mcp.open_episode(case_in(tmp_path)) as episode:
        for cause in ("oom", "oom_killed or pod_cpu_overload", "it was oom_killed", "memory_leak"):
            refusal = episode.call("diagnose", service="cart", root_cause=cause)
            assert refusal.is_error and "whole name" in refusal.text
        assert episode.call("grade").data["score"] == 0


def test_all_times_come_out_in_utc(tmp_path):
    case = Case()
    case.stopped.add(("node-b", "kubelet"))
    case.logs |= {
        "cart": "2026-02-01T18:05:00.5+08:00 from kubectl\n",
        "cart.previous": "2026-02-01 18:04:00.000 ERROR local\n2026-02-01 10:04:30.000 ERROR universal\n",
        "web.previous": 'Error: Error from server (BadRequest): previous terminated container "app" not found\n',
    }
    case.alerts = [{"entity_name": "web", "time_range": "2026-02-01 18:06:00 ~ 2026-02-01 18:08:00"}]
    case.metrics = "\ufefftime,cart-5d8f7c9b6d-x2k4p-cpu\n2026-02-01 18:03:00,0.5\n"
    found = rows(
        case_in(tmp_path, case=case),
        """
        SELECT service, ts FROM logs WHERE service = 'cart' OR message LIKE '%previous%'
        UNION SELECT service, ts FROM logs WHERE service = 'node-b' AND ts IS NOT NULL
        UNION SELECT service, ts FROM alerts UNION SELECT service, ts FROM metrics
        UNION SELECT service, ts FROM events ORDER BY ts
        """,
    )
    assert [f"{service} {ts:%d %H:%M:%S}" for service, ts in found] == [
        "cart 01 10:03:00",
        "cart 01 10:04:00",
        "cart 01 10:04:30",
        "cart 01 10:05:00",
        "web 01 10:06:00",
        "node-b 01 10:06:59",
        "node-b 01 10:07:00",
    ]


def test_the_recorders_zone_is_read_from_the_logs(tmp_path):
    cache = case_in(tmp_path) / "tool_cache.json"
    cache.write_text(cache.read_text().replace("2026-02-01T18:10:00", "2026-02-01T05:10:00"))
    assert rows(cache.parent, "SELECT max(ts) FROM resources") == [(datetime(2026, 2, 1, 10, 10),)]


def test_a_file_may_be_missing_or_extra_but_not_broken(tmp_path):
    case = case_in(tmp_path)
    (case / "raw_data/alert.json").unlink()
    (case / "raw_data/injection.log").write_text("2026-02-01T10:07:00Z injected oom_killed\n")
    (case / "metadata.json").unlink()
    with rca_mcp.open_episode(case) as episode:
        assert episode.incident.key is None
        assert not episode.incident.snapshot.rows("SELECT 1 FROM logs WHERE message LIKE '%injected%'")
    (case / "raw_data/logs.json").write_text('{"web": [')
    with pytest.raises(InputError, match=r"logs\.json:1: not valid JSON"):
        rca_mcp.open_episode(case)


def everything_shown(episode):
    """The result of each tool that only reads, a refusal of each, and every row that SQL could select."""
    calls = [(name, {}) for name in episode.tool_names] + [
        (name, {"service": "?"}) for name in episode.tool_names
    ]
    steps = [episode.peek(name, **arguments) for name, arguments in calls]
    snapshot = episode.incident.snapshot
    tables = [
        snapshot.rows(f"SELECT string_agg(one::VARCHAR) FROM {table} one") for table in (*TABLES, "meta")
    ]
    causes = episode.peek("get_status").data["causes"]
    shown = json.dumps([[step.text, step.data] for step in steps] + tables + episode.tools, default=str)
    return shown.replace(", ".join(causes), "").replace(json.dumps(causes), ""), causes


def test_the_code_is_shown_without_traces_of_the_injection(tmp_path):
    code = case_in(tmp_path) / "code" / "cart"
    code.mkdir(parents=True)
    (code / "total.py").write_text("def total(lines):\n    return 0\n")
    (code / "total.py.orig").write_text("def total(lines):\n    return sum(lines)\n")
    with rca_mcp.open_episode(code.parents[1]) as episode:
        found = episode.call("read_code", service="cart", search="return").text
    assert "return 0" in found and "sum(lines)" not in found


def test_what_an_agent_sees_does_not_depend_on_the_label_or_the_path(tmp_path):
    seen = []
    for label in (
        ("shop/one/1", "app/cart", "oom_killed"),
        ("shop/other/2", "node/node-a", "kubelet_unavailable"),
    ):
        with rca_mcp.open_episode(case_in(tmp_path, *label), exam=True) as episode:
            seen.append(everything_shown(episode))
    assert seen[0] == seen[1]


def test_nothing_shows_the_category_the_label_the_process_or_the_path(shared_data):
    lists = set()
    for entry in real_cases(shared_data):
        with rca_mcp.open_episode(entry.reference, exam=True) as episode:
            shown, causes = everything_shown(episode)
            key = episode.incident.key
            assert {"check_resources", "check_logs", "check_dependencies"} <= set(episode.tool_names)
        system, category, number = entry.name.split("/")
        secrets = ["_Fault", "path1", "GetResources", "metadata.json", "raw_data", "tool_cache", "opsbench"]
        secrets += [f"{category}/{number}", f"{system}/{category}", f"{system}-{category}", "OpsBench"]
        # check_resources has the same name for a few problems, which it works out from the objects.
        secrets += [key.fault] * (key.fault not in get_args(ProblemKind))
        assert not [secret for secret in secrets if secret in shown], entry.name
        lists.add(tuple(causes))
    assert [len(causes) for causes in lists] == [49]


def test_the_random_agent_guesses_from_the_cases_own_causes(tmp_path):
    with rca_mcp.open_episode(case_in(tmp_path)) as episode:
        chance.play(Toolbox(episode))
    assert [call.is_error for call in episode.transcript.calls if call.tool == "diagnose"] == [False]
