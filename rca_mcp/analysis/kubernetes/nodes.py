"""Nodes that are not ready or are under pressure, and the conditions of kinds that have no check of their own."""

import re
from collections.abc import Iterator

from rca_mcp.analysis.kubernetes.cluster import Cluster, condition, is_ready
from rca_mcp.analysis.kubernetes.problem import Problem
from rca_mcp.domain.kubernetes import WORKLOAD_KINDS, ProblemKind
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.domain.object_names import NODE_DAEMON
from rca_mcp.snapshot.resources import Resource

RUNTIME_DOWN = (
    r"container runtime is down|PLEG is not healthy|dial unix \S*(?:containerd|crio|docker)"
    r"|connect to the Docker daemon"
)

_BAD_IF_TRUE: dict[str, ProblemKind] = {
    "MemoryPressure": "node_pressure",
    "DiskPressure": "node_pressure",
    "PIDPressure": "node_pressure",
    "NetworkUnavailable": "node_network_unavailable",
    "KernelDeadlock": "condition_failing",
    "ReadonlyFilesystem": "condition_failing",
}
_GOOD_IF_TRUE = ("Ready", "Available", "Healthy", "Synced", "Programmed", "Accepted", "Established")
_CHECKED_ELSEWHERE = ("Pod", "Node", "ReplicaSet", "HorizontalPodAutoscaler", *WORKLOAD_KINDS)


def check_nodes(cluster: Cluster) -> Iterator[Problem]:
    for node in cluster.all("Node"):
        if problem := _unready(cluster, node):
            yield problem
        for name, kind in _BAD_IF_TRUE.items():
            if (state := condition(node, name)).is_true("status"):
                since = cluster.time(node, state["lastTransitionTime"])
                yield Problem(
                    kind, node, f"{name}: {state.text('message') or state.text('reason')}", since=since
                )


def _unready(cluster: Cluster, node: Resource) -> Problem | None:
    ready = condition(node, "Ready")
    if ready and not ready.is_true("status"):
        message, since = ready.text("message"), cluster.time(node, ready["lastTransitionTime"])
        if re.search(RUNTIME_DOWN, message):
            return Problem(
                "node_runtime_down",
                node,
                f"NotReady, since its container runtime is down: {message}",
                since=since,
            )
        if "NetworkPluginNotReady" in message:
            return Problem("node_network_unavailable", node, f"NotReady: {message}", since=since)
        if ready.text("status") == "Unknown":
            message = "its kubelet has stopped reporting, so the kubelet, the machine or its network is down"
        return Problem(
            "node_not_ready", node, f"NotReady: {message or 'no reason was exported'}", since=since
        )
    # The node's status lags behind its runtime.
    stuck = [pod for pod in cluster.pods_on(node) if not is_ready(pod)]
    for one in (node, *stuck):
        for event in cluster.events(one):
            if re.search(RUNTIME_DOWN, event.message) and cluster.is_within(RECENT / 5, one, event.last):
                return Problem(
                    "node_runtime_down",
                    node,
                    f"its container runtime doesn't answer: {event.message}",
                    since=event.first,
                )
    return None


def check_conditions(cluster: Cluster) -> Iterator[Problem]:
    """Custom resources and the like, which by convention have a condition such as Ready."""
    for one in cluster.resources:
        if one.kind in _CHECKED_ELSEWHERE:
            continue
        for state in one.body.each("status.conditions") + one.body.each("conditions"):
            if state.text("type") in _GOOD_IF_TRUE and state.text("status") == "False":
                reason = f"not {state.text('type')}: {state.text('message') or state.text('reason')}"
                since = cluster.time(one, state["lastTransitionTime"])
                is_core = one.kind in ("ComponentStatus", "APIService", NODE_DAEMON)
                yield Problem(
                    "condition_failing",
                    one,
                    reason,
                    since=since,
                    severity="critical" if is_core else "warning",
                )
                break
