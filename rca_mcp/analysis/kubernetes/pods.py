"""The problem of each pod, and the requests of its service account that the API server refuses."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from rca_mcp.analysis.kubernetes.cluster import Cluster, condition, has_ended, is_ready
from rca_mcp.analysis.kubernetes.containers import STARTING, container_problem
from rca_mcp.analysis.kubernetes.nodes import RUNTIME_DOWN
from rca_mcp.analysis.kubernetes.problem import Problem, Reference, reference
from rca_mcp.analysis.kubernetes.references import missing_by_listing, missing_by_message
from rca_mcp.analysis.kubernetes.scheduling import why_pending
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.snapshot.resources import Resource

SLOW_ENDING = timedelta(minutes=2)
SCHEDULING = timedelta(seconds=10)

_FORBIDDEN = r'User \\*"system:serviceaccount:([\w-]+):([\w.-]+)\\*" cannot (\w+) resource \\*"([\w./-]+)'


def check_pods(cluster: Cluster) -> Iterator[Problem]:
    for pod in cluster.all("Pod"):
        if (
            pod.form != "manifest"
            and pod.body.text("status.phase") != "Succeeded"
            and (problem := _problem(cluster, pod))
        ):
            yield problem


def _problem(cluster: Cluster, pod: Resource) -> Problem | None:
    body = pod.body
    node = reference("Node", None, body.text("spec.nodeName")) if body["spec.nodeName"] else None
    if body["metadata.deletionTimestamp"]:
        since = cluster.time(pod, body["metadata.deletionTimestamp"])
        if since is None or cluster.is_within(SLOW_ENDING, pod, since):
            return None
        held = ", ".join(body.texts("metadata.finalizers"))
        return Problem(
            "stuck_terminating",
            pod,
            "stuck terminating" + (f", held by {held}" if held else ""),
            node,
            since,
            "warning",
        )
    if has_ended(pod):
        return _ended(cluster, pod, node)
    is_placed = node or body["status.containerStatuses"] or body["status.initContainerStatuses"]
    if body.text("status.phase") == "Pending" and not is_placed:
        is_gated = "SchedulingGated" in (
            body.text("status.reason"),
            condition(pod, "PodScheduled").text("reason"),
        )
        is_new = cluster.is_within(SCHEDULING, pod, cluster.created(pod)) and not condition(
            pod, "PodScheduled"
        )
        return None if is_gated or is_new else why_pending(cluster, pod)
    found = [
        problem
        for field, is_init in (("initContainerStatuses", True), ("containerStatuses", False))
        for status in body["status"].each(field)
        if (problem := container_problem(cluster, pod, status, is_init))
    ]
    if found:
        return min(found, key=lambda problem: (problem.severity != "critical", problem.kind == "not_ready"))
    return None if is_ready(pod) else _not_running(cluster, pod, node)


def _ended(cluster: Cluster, pod: Resource, node: Reference | None) -> Problem | None:
    """A failed pod stays listed until someone deletes it, so only a recent one counts."""
    body = pod.body
    statuses = body.each("status.initContainerStatuses") + body.each("status.containerStatuses")
    times = [cluster.time(pod, status["state.terminated.finishedAt"]) for status in statuses]
    times += [cluster.time(pod, one["lastTransitionTime"]) for one in body.each("status.conditions")]
    ended = max(
        filter(None, [*times, *(event.last for event in cluster.events(pod)), cluster.created(pod)]),
        default=None,
    )
    if ended and not cluster.is_within(4 * RECENT, pod, ended):
        return None
    if reason := body.text("status.reason"):
        return Problem(
            "evicted",
            pod,
            f"{reason}: {body.text('status.message') or 'no message was exported'}",
            node,
            ended,
        )
    problem = next(
        filter(None, (container_problem(cluster, pod, status, False) for status in statuses)), None
    )
    # Whether a failed attempt matters is for its Job to say.
    return problem and replace(problem, severity="warning")


def _not_running(cluster: Cluster, pod: Resource, node: Reference | None) -> Problem | None:
    """A pod that has a node and is not ready, though none of its containers has failed."""
    created, is_pending = cluster.created(pod), pod.body.text("status.phase") == "Pending"
    events = cluster.events(
        pod,
        "FailedMount",
        "FailedAttachVolume",
        "FailedMapVolume",
        "FailedCreatePodSandBox",
        "NetworkNotReady",
    )
    for event in events if is_pending else ():
        if missing := missing_by_message(pod, event.message):
            return replace(missing, since=event.first)
    if is_pending and events:
        event = events[0]
        if event.reason in ("FailedCreatePodSandBox", "NetworkNotReady"):
            blamed = (
                node if re.search(RUNTIME_DOWN, event.message) or event.reason == "NetworkNotReady" else None
            )
            return Problem(
                "sandbox_failed", pod, f"its node can't set the pod up: {event.message}", blamed, event.first
            )
        return Problem("mount_failed", pod, f"a volume can't be mounted: {event.message}", since=event.first)
    if is_pending and (missing := missing_by_listing(cluster, pod)):
        return replace(missing, since=created)
    starts = (
        cluster.time(pod, one["state.running.startedAt"]) for one in pod.body.each("status.containerStatuses")
    )
    is_starting = any(cluster.is_within(STARTING, pod, time) for time in (created, *starts))
    if is_starting or not (is_pending or condition(pod, "Ready")):
        return None
    ready = condition(pod, "Ready")
    reason = "has a node, but its containers have not been started" if is_pending else "is not ready"
    since = cluster.time(pod, ready["lastTransitionTime"]) or (created if is_pending else None)
    return Problem("not_ready", pod, f"{reason} {ready.text('message')}".strip(), node, since)


def check_permissions(cluster: Cluster) -> Iterator[Problem]:
    """RBAC leaves no mark on an object. A denial shows only in the logs of the client."""
    if not cluster.log_line(None, _FORBIDDEN):
        return
    for workload in cluster.workloads:
        if found := re.search(_FORBIDDEN, cluster.log_line(workload.service, _FORBIDDEN) or ""):
            namespace, account, verb, resource = found.groups()
            pods = cluster.owned_by(workload, "Pod")
            if namespace == workload.namespace and all(
                pod.body.text("spec.serviceAccountName") in ("", account) for pod in pods
            ):
                reason = f"its logs say that its ServiceAccount {account} may not {verb} {resource}"
                yield Problem(
                    "rbac_denied", workload, reason, Reference("ServiceAccount", namespace, account)
                )
