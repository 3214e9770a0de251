"""The analyst on Kubernetes objects: made-up cases of the faults that the recorded ones lack, and the recorded ones."""

import copy
import random
from typing import get_args

import pytest

from rca_mcp import open_episode
from rca_mcp.agents.analyst import play
from rca_mcp.agents.analyst.kubernetes.meanings import MEANINGS
from rca_mcp.agents.analyst.listed_causes import nearest_cause
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.kubernetes import ProblemKind
from tests.importers.datasets.opsbench_cases import BROKE, LONG_AGO, PORTS, Case, condition, real_cases

pytestmark = pytest.mark.slow

FAULTS = {}


def fault(target):
    """Registers a function that breaks a healthy case. Its name is the cause."""

    def register(inject):
        FAULTS[inject.__name__] = target, inject
        return inject

    return register


def quota(case, resource, hard, used):
    limits = {"hard": {resource: hard}}
    case.add(
        "resourcequota", "ResourceQuota", "team", spec=limits, status=limits | {"used": {resource: used}}
    )


def claim(case, volume_spec, claim_spec):
    spec = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"]}
    case.add("storageclasses", "StorageClass", "disk", None, provisioner="kubernetes.io/no-provisioner")
    phase = "Bound" if "claimRef" in volume_spec else "Available"
    volume = spec | {"capacity": {"storage": "5Gi"}} | volume_spec
    case.add("persistentvolumes", "PersistentVolume", "disk-1", None, spec=volume, status={"phase": phase})
    wanted = spec | {"resources": {"requests": {"storage": "1Gi"}}} | claim_spec
    case.add(
        "persistentvolumeclaims", "PersistentVolumeClaim", "data", spec=wanted, status={"phase": "Pending"}
    )
    case.pod("db")["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    case.pending("db", "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.")


def metrics(case, **factors):
    """Five minutes of samples, in which the columns named `SERVICE_METRIC` change by a factor half-way."""
    usual = {"cpu": 0.05, "rps": 20, "success_rate": 1, "p50latency": 10, "p90latency": 30}
    columns, noise = [(name, metric) for name in PORTS for metric in usual], random.Random(0)
    lines = ["time," + ",".join(f"{name}-{metric}" for name, metric in columns)]
    for step in range(60):
        values = (
            usual[metric]
            * (factors.get(f"{name}_{metric}", 1) if step >= 30 else 1)
            * (1 if metric == "success_rate" else noise.uniform(0.95, 1.05))
            for name, metric in columns
        )
        lines.append(f"2026-02-01 18:{5 + step // 12:02}:{step % 12 * 5:02}," + ",".join(map(str, values)))
    case.metrics = "\n".join(lines)
    case.alerts = [
        {
            "entity_name": "web",
            "time_range": "2026-02-01 18:07:40 ~ 2026-02-01 18:09:00",
            "evidence": ["slow"],
        }
    ]


def slower(*services, quantiles=("p50", "p90")):
    return {f"{name}_{quantile}latency": 40 for name in services for quantile in quantiles}


@fault("namespace/shop")
def namespace_cpu_quota_exceeded(case):
    quota(case, "requests.cpu", "1", "900m")
    case.unavailable("cart")
    case.objects["replicasets"]["cart-5d8f7c9b6d"]["status"] = {"replicas": 0}
    del case.objects["pods"][case.pod("cart")["metadata"]["name"]]
    refusal = (
        "exceeded quota: team, requested: requests.cpu=200m, used: requests.cpu=900m, limited: requests.cpu=1"
    )
    message = f'Error creating: pods "cart-5d8f7c9b6d-x" is forbidden: {refusal}'
    case.event(case.objects["replicasets"]["cart-5d8f7c9b6d"], "FailedCreate", message)


@fault("namespace/shop")
def namespace_service_quota_exceeded(case):
    quota(case, "services", "3", "3")
    del case.objects["services"]["cart"], case.objects["endpoints"]["cart"]
    case.unreachable["cart"] = ("node-a", "node-b")
    case.log("web", "dial tcp: lookup cart on 10.0.0.2:53: no such host")


@fault("app/cart")
def node_cordon_mismatch(case):
    for node in case.objects["nodes"].values():
        node["spec"]["unschedulable"] = True
    case.pending("cart", "0/3 nodes are available: 3 node(s) were unschedulable.")


@fault("app/cart")
def cpu_capacity_mismatch(case):
    case.container("cart")["resources"] = {"requests": {"cpu": "64"}}
    case.pending("cart", "0/3 nodes are available: 1 node(s) were unschedulable, 2 Insufficient cpu.")


@fault("node/node-b")
def node_network_delay(case):
    metrics(case, **slower("web", "cart", "orders"))


@fault("node/node-b")
def node_network_packet_loss(case):
    metrics(case, **slower("web", "cart", "orders", quantiles=["p90"]))


@fault("node/node-a")
def kube_proxy_unavailable(case):
    case.stopped.add(("node-a", "kube-proxy"))
    case.unreachable = dict.fromkeys(PORTS, ("node-a",))
    case.log("web", "call to cart failed: dial tcp 10.0.0.4:7070: i/o timeout")


@fault("app/cart")
def missing_image_pull_secret(case):
    refusal = "failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized"
    case.waiting("cart", "ErrImagePull", f'failed to pull image "registry.example/cart:1": {refusal}')


@fault("app/db")
def pvc_selector_mismatch(case):
    claim(case, {}, {"selector": {"matchLabels": {"tier": "fast"}}})


@fault("app/db")
def pv_binding_occupied(case):
    claim(case, {"claimRef": {"namespace": "other", "name": "reports"}}, {"volumeName": "disk-1"})


@fault("app/cart")
def oom_killed(case):
    case.waiting("cart", "CrashLoopBackOff", ended=("OOMKilled", 137))


@fault("app/cart")
def liveness_probe_incorrect_port(case):
    case.container("cart")["livenessProbe"] = {"tcpSocket": {"port": 7071}}
    case.waiting("cart", "CrashLoopBackOff", ended=("Error", 137))
    case.event(
        case.pod("cart"), "Unhealthy", "Liveness probe failed: dial tcp 10.1.0.4:7071: connection refused"
    )


@fault("app/cart")
def service_selector_mismatch(case):
    case.objects["services"]["cart"]["spec"]["selector"] = {"app": "carts"}
    case.objects["endpoints"]["cart"]["subsets"] = []
    case.log("web", "call to cart failed: connection refused")


@fault("app/web")
def service_env_var_address_mismatch(case):
    case.container("web")["env"][0]["value"] = "basket:7070"
    case.log("web", "dial tcp: lookup basket on 10.0.0.2:53: no such host")


@fault("app/orders")
def pod_cpu_overload(case):
    metrics(case, orders_cpu=15, **slower("web", "orders"))


@fault("app/orders")
def service_dns_resolution_failure(case):
    case.log(
        "orders", "query failed: java.net.UnknownHostException: db: Temporary failure in name resolution"
    )
    case.log("web", "call to orders failed with status 500")


@fault("app/orders")
def mysql_invalid_port(case):
    case.waiting("orders", "CrashLoopBackOff", ended=("Error", 1))
    case.log("orders", "CommunicationsException: Communications link failure", times=2)


@fault("app/db")
def db_connection_exhaustion(case):
    case.log("orders", "SQLNonTransientConnectionException: Too many connections")
    case.log("web", "call to orders failed with status 500")


@fault("app/db")
def db_readonly_mode(case):
    case.log("orders", "The MySQL server is running with the --read-only option so it cannot execute this")
    case.log("web", "call to orders failed with status 500")


def played(reference):
    with open_episode(reference, exam=True) as episode:
        findings = play(Toolbox(episode))
        assert not [call.text for call in episode.transcript.calls if call.is_error]
        return findings, episode.call("grade").data


@pytest.mark.parametrize("cause", FAULTS)
def test_it_names_the_object_and_the_cause(tmp_path, cause):
    case, (target, inject) = Case(), FAULTS[cause]
    inject(case)
    findings, grade = played(case.write(tmp_path / "case", target, cause))
    assert grade["passed"], findings.conclusion
    assert (
        [one.service for one in findings.origins] == [findings.services[0].service] == [target.split("/")[1]]
    )


def test_cpu_that_rises_without_traffic_is_found_before_it_slows_anything(tmp_path):
    case = Case()
    metrics(case, cart_cpu=15)
    findings, grade = played(case.write(tmp_path / "case", "app/cart", "pod_cpu_overload"))
    assert grade["passed"] and findings.origins[0].confidence == "low"


def test_a_healthy_cluster_has_no_origin(tmp_path):
    case = Case()
    quota(case, "pods", "4", "4")
    case.container("web")["env"].append({"name": "REVIEWS_ADDR", "value": "reviews:80"})
    case.event(case.pod("cart"), "Unhealthy", "Readiness probe failed: connection refused", BROKE)
    assert played(case.write(tmp_path / "case"))[0].origins == ()


def test_an_old_problem_does_not_beat_an_outage(tmp_path):
    case = Case()
    case.waiting("cart", "ImagePullBackOff", "manifest unknown", since=LONG_AGO)
    pod_cpu_overload(case)
    findings, grade = played(case.write(tmp_path / "case", "app/orders", "pod_cpu_overload"))
    assert grade["passed"] and len(findings.origins) == 1


def test_a_workload_that_crashes_for_want_of_a_dependency_passes_the_blame_on(tmp_path):
    case = Case()
    mysql_invalid_port(case)
    case.waiting("db", "CrashLoopBackOff", ended=("Error", 1))
    findings, _ = played(case.write(tmp_path / "case"))
    assert [(one.service, one.confidence) for one in findings.origins] == [("db", "medium")]
    assert "orders" in findings.blast_radius


def test_pods_on_a_dead_node_pass_the_blame_to_it(tmp_path):
    case = Case()
    case.objects["nodes"]["node-b"]["status"]["conditions"] = [condition("Ready", "Unknown", BROKE)]
    for name in ("cart", "orders"):
        case.waiting(name, "CrashLoopBackOff", ended=("Error", 1))
    findings, grade = played(case.write(tmp_path / "case", "node/node-b", "kubelet_unavailable"))
    assert grade["passed"] and {"cart", "orders"} <= set(findings.blast_radius)


def test_the_last_rollout_is_evidence_and_undoing_it_is_advised(tmp_path):
    case = Case()
    current = case.objects["replicasets"]["cart-5d8f7c9b6d"]
    spec = copy.deepcopy(current["spec"]) | {"replicas": 0}
    old = case.add("replicasets", "ReplicaSet", "cart-7c4b5d6f8d", owner=("Deployment", "cart"), spec=spec)
    for revision, one in enumerate((old, current), 1):
        one["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": str(revision)}
    old["metadata"]["creationTimestamp"] = LONG_AGO
    case.container("cart")["resources"] = {"limits": {"memory": "16Mi"}}
    oom_killed(case)
    findings, _ = played(case.write(tmp_path / "case"))
    assert any("last rollout" in one.text and "16Mi" in one.text for one in findings.services[0].evidence)
    assert (findings.origins[0].confidence, findings.origins[0].remedy) == ("high", "rollback")
    assert "Cause: it is killed at its memory limit (OOM)." in findings.conclusion


def test_every_problem_has_a_meaning():
    assert set(MEANINGS) == set(get_args(ProblemKind))


def test_a_cause_finds_its_entry_in_a_list_with_other_names():
    entries = {
        "oom_killed": "container-memory-limit-too-low",
        "insufficient_memory": "InsufficientNodeMemory",
        "image_not_found": "bad image tag",
        "image_pull_unauthorized": "registry_pull_secret_absent",
        "claim_class_mismatch": "pvc_wrong_storage_class",
        "node_runtime_down": "docker_down",
        "zero_replicas": "scaled_to_zero",
        "job_failed": None,
    }
    listed = [name for name in entries.values() if name]
    assert {kind: nearest_cause(MEANINGS[kind].cause, listed) for kind in entries} == entries


def test_it_gets_most_recorded_cases_right(shared_data):
    grades = [played(entry.reference)[1] for entry in real_cases(shared_data)]
    assert sum(grade["passed"] for grade in grades) >= 0.8 * len(grades)
