"""Workloads that lack pods and why the API server refuses them; stalled rollouts, Jobs and autoscalers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rca_mcp.analysis.kubernetes.cluster import Cluster, condition, has_ended, is_ready, template_of
from rca_mcp.analysis.kubernetes.containers import STARTING
from rca_mcp.analysis.kubernetes.problem import Problem, Reference, kind_for
from rca_mcp.analysis.kubernetes.quotas import quota_kind
from rca_mcp.domain.kubernetes import ProblemKind
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.snapshot.resources import Resource

_REFUSALS: tuple[tuple[str, ProblemKind], ...] = (
    (r"serviceaccount \S+ not found|looking up service account", "service_account_missing"),
    (r"violates PodSecurity|pod security policy|security context constraint", "pod_security_violation"),
    (r"usage per (?:Container|Pod)|limit to request ratio", "limit_range_violation"),
    (r"webhook|ValidatingAdmissionPolicy", "webhook_failure"),
)
_QUOTA = re.compile(r"(?:exceeded|failed) quota: ([\w.-]+)[,:] (?:requested:|must specify) ([\w./-]+)")


@dataclass(frozen=True)
class Replicas:
    """How many pods a workload should have, and how many are ready."""

    wanted: int
    ready: int


def replicas_of(cluster: Cluster, workload: Resource) -> Replicas | None:
    """None for Jobs, and where the export doesn't say."""
    body = workload.body
    wanted = body.number("status.desiredNumberScheduled" if workload.kind == "DaemonSet" else "spec.replicas")
    if wanted is None or workload.form == "manifest":
        return None
    counts = (
        body["status"].number(key)
        for key in ("readyReplicas", "numberReady", "availableReplicas", "numberAvailable")
    )
    stated = next((one for one in counts if one is not None), None)
    pods = cluster.owned_by(workload, "Pod")
    if (
        stated is None
        and workload.form != "full"
        and not pods
        and not cluster.listing("Pod", workload.namespace)
    ):
        return None
    return Replicas(wanted, sum(map(is_ready, pods)) if stated is None else stated)


def check_workloads(cluster: Cluster) -> Iterator[Problem]:
    for workload in cluster.workloads:
        replicas = replicas_of(cluster, workload)
        if replicas is None:
            continue
        if replicas.wanted == 0:
            yield from _scaled_to_zero(cluster, workload)
            continue
        ready = f"{replicas.ready} of {replicas.wanted} ready"
        progress = condition(workload, "Progressing")
        if refusal := _refusal(cluster, workload, replicas):
            yield replace(refusal, reason=f"{ready}; {refusal.reason}")
        elif progress.text("reason") == "ProgressDeadlineExceeded":
            since = cluster.time(workload, progress["lastTransitionTime"])
            yield Problem(
                "rollout_stalled", workload, f"{ready}; its rollout has passed its deadline", since=since
            )
        elif replicas.ready < replicas.wanted:
            yield _short(cluster, workload, replicas, ready)


def _scaled_to_zero(cluster: Cluster, workload: Resource) -> Iterator[Problem]:
    if workload.kind == "DaemonSet":
        return
    is_served = any(
        _depends_on(cluster, one, workload) for one in cluster.within("Service", workload.namespace)
    )
    scaled = next(
        (event.last for event in cluster.events(workload, "ScalingReplicaSet", "SuccessfulDelete")), None
    )
    reason = "scaled to 0 replicas" + (", so its Service has nothing to send to" if is_served else "")
    if is_served or cluster.is_within(4 * RECENT, workload, scaled):
        yield Problem(
            "zero_replicas", workload, reason, since=scaled, severity="critical" if is_served else "warning"
        )


def _depends_on(cluster: Cluster, service: Resource, workload: Resource) -> bool:
    """Whether a Service is for the workload's pods and has no others, as the idle half of a blue-green pair does."""
    selector = service.body.pairs("spec.selector")
    selected = cluster.selected(service.namespace, selector)
    is_known = selector and template_of(workload)["metadata.labels"]
    is_its_own = workload in selected if is_known else service.name == workload.name
    return is_its_own and not any(one.kind == "Pod" and is_ready(one) for one in selected)


def _short(cluster: Cluster, workload: Resource, replicas: Replicas, ready: str) -> Problem:
    pods = [pod for pod in cluster.owned_by(workload, "Pod") if not has_ended(pod)]
    is_starting = bool(pods) and all(
        is_ready(pod) or cluster.is_within(STARTING, pod, cluster.created(pod)) for pod in pods
    )
    if not pods and (listing := cluster.listing("Pod", workload.namespace)) and listing.is_whole:
        ready += "; it has no pods and no event says why, so the controller manager may not be running"
    since = (
        cluster.time(workload, condition(workload, "Available")["lastTransitionTime"])
        if not replicas.ready
        else None
    )
    return Problem(
        "replicas_unavailable",
        workload,
        ready,
        since=since,
        severity="warning" if is_starting else "critical",
    )


def _refusal(cluster: Cluster, workload: Resource, replicas: Replicas | None) -> Problem | None:
    """Why pods are not created. A refusal counts only while its controller still lacks pods."""
    makers = cluster.owned_by(workload, "ReplicaSet") if workload.kind == "Deployment" else []
    short = [
        one
        for one in makers
        if (one.body.number("status.replicas") or 0) < (one.body.number("spec.replicas") or 0)
    ]
    live = [pod for pod in cluster.owned_by(workload, "Pod") if not has_ended(pod)]
    lacks_pods = replicas is None or (replicas.ready < replicas.wanted and len(live) < replicas.wanted)
    failure = condition(workload, "ReplicaFailure")
    if not (short or lacks_pods or failure.is_true("status")):
        return None
    events = [event for one in (*short, workload) for event in cluster.events(one, "FailedCreate")]
    messages = [condition(one, "ReplicaFailure").text("message") for one in (workload, *short)]
    if message := next(filter(None, [*messages, *(event.message for event in events)]), ""):
        since = cluster.time(workload, failure["lastTransitionTime"])
        return replace(
            _refused(workload, message),
            since=min(filter(None, (event.first for event in events)), default=since),
        )
    account = template_of(workload).text("spec.serviceAccountName")
    if cluster.lacks("ServiceAccount", workload.namespace, account):
        return _refused(workload, f'serviceaccount "{account}" not found')
    return (
        Problem("create_failed", workload, "its pods are refused, and no event says why")
        if failure.is_true("status")
        else None
    )


def _refused(workload: Resource, message: str) -> Problem:
    cause = message.rpartition("is forbidden: ")[2]
    if quota := _QUOTA.search(message):
        kind = quota_kind(quota[2])
        related = Reference("ResourceQuota", workload.namespace, quota[1])
        return Problem(kind, workload, f"a ResourceQuota refuses its pods: {cause}", related)
    if account := re.search(r'serviceaccount "([^"]+)" not found', message):
        reason = f"its pods are refused, since the ServiceAccount {account[1]} does not exist"
        return Problem(
            "service_account_missing",
            workload,
            reason,
            Reference("ServiceAccount", workload.namespace, account[1]),
        )
    return Problem(
        kind_for(message, _REFUSALS) or "create_failed", workload, f"its pods are refused: {cause}"
    )


def check_jobs(cluster: Cluster) -> Iterator[Problem]:
    """Only the latest Job of a CronJob counts."""
    latest: dict[tuple[str | None, str | None], Resource] = {}
    for job in sorted(cluster.all("Job"), key=lambda one: (str(cluster.created(one)), one.name)):
        latest[job.namespace, job.service] = job
    for job in latest.values():
        status, failed = job.body["status"], condition(job, "Failed")
        is_idle = not status["active"] and not status["succeeded"]
        if failed.is_true("status") or (job.form == "describe" and is_idle and status["failed"]):
            since = cluster.time(job, failed["lastTransitionTime"]) or cluster.created(job)
            events = cluster.events(job, "BackoffLimitExceeded", "DeadlineExceeded")
            cause = failed.text("message") or next(
                (event.message for event in events), "no reason was exported"
            )
            if job.service != job.name or since is None or cluster.is_within(96 * RECENT, job, since):
                yield Problem("job_failed", job, f"failed: {cause}", since=since, severity="warning")
        elif is_idle and cluster.events(job, "FailedCreate") and (refusal := _refusal(cluster, job, None)):
            yield refusal


def check_autoscalers(cluster: Cluster) -> Iterator[Problem]:
    for one in cluster.all("HorizontalPodAutoscaler"):
        spec = one.body["spec"]
        target = Reference(spec.text("scaleTargetRef.kind"), one.namespace, spec.text("scaleTargetRef.name"))
        most, limited = spec.number("maxReplicas"), condition(one, "ScalingLimited")
        states = (condition(one, name) for name in ("AbleToScale", "ScalingActive"))
        failing = next((state for state in states if state.text("status") == "False"), None)
        is_full = most is not None and one.body.number("status.currentReplicas") == most != spec.number(
            "minReplicas"
        )
        kind: ProblemKind
        if failing and failing.text("reason") != "ScalingDisabled":
            kind, state, reason = "autoscaler_failing", failing, f"can't scale: {failing.text('message')}"
        elif limited.text("reason") == "TooManyReplicas" or (is_full and not limited):
            kind, state, reason = "autoscaler_at_limit", limited, f"is at its maximum of {most} replicas"
        else:
            continue
        yield Problem(
            kind,
            one,
            reason,
            target,
            cluster.time(one, state["lastTransitionTime"]),
            "warning",
            workload=target.name,
        )
