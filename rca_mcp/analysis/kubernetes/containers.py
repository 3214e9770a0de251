"""Containers that can't start, that crash, or that don't become ready."""

import re
from dataclasses import replace
from datetime import timedelta

from rca_mcp.analysis.kubernetes.cluster import Cluster, has_ended
from rca_mcp.analysis.kubernetes.probes import failures, probe_problem
from rca_mcp.analysis.kubernetes.problem import Problem, kind_for
from rca_mcp.analysis.kubernetes.references import missing_by_listing, missing_by_message, needs_of
from rca_mcp.domain.kubernetes import Part, ProbeKind, ProblemKind
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.snapshot.resources import Resource
from rca_mcp.text import count, one_line

STARTING = timedelta(seconds=60)
"""A pod or container that is younger than this may just be starting."""
MANY_RESTARTS = 3

_PULLING = (
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "ImageInspectError",
    "RegistryUnavailable",
)
_NOT_STARTED = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
    "StartError",
    "ContainerCannotRun",
)
_PULL_ERRORS: tuple[tuple[str, ProblemKind], ...] = (
    (r"no such host|server misbehaving|name resolution|lookup \S+ on ", "registry_dns_failure"),
    (r"toomanyrequests|429 Too Many|no space left", "image_pull_failed"),
    (
        r"unauthorized|\b40[13]\b[ :]|forbidden|denied|no basic auth|authoriz|authentication",
        "image_pull_unauthorized",
    ),
    (
        r"not ?found|manifest unknown|invalid reference|InvalidImageName|NeverPull|no match for platform",
        "image_not_found",
    ),
    (
        r"timeout|refused|unreachable|no route|deadline exceeded|x509|tls:|\b50[234]\b[ :]|EOF",
        "registry_unreachable",
    ),
)
_PULL_WORDS: dict[ProblemKind | None, str] = {
    "registry_dns_failure": "the registry's name doesn't resolve",
    "image_pull_unauthorized": "the registry refuses access: credentials are missing, or the name is wrong",
    "image_not_found": "there is no such image or tag",
    "registry_unreachable": "the registry can't be reached",
}
_EXIT_CODES = {
    0: "its process ends at once, with no error",
    126: "its command is not executable",
    127: "its command was not found",
    134: "aborted",
    137: "killed",
    139: "segmentation fault",
    143: "told to stop",
}
_KILLING_PROBES: tuple[ProbeKind, ...] = ("liveness", "startup")
_DENIED = r"(?i)permission denied|read-only file system|operation not permitted|EACCES"


def container_problem(cluster: Cluster, pod: Resource, status: Part, is_init: bool) -> Problem | None:
    """What is wrong with one container, given its status."""
    specs = pod.body.each("spec.initContainers" if is_init else "spec.containers")
    container = next((one for one in specs if one.text("name") == status.text("name")), Part(None))
    waiting = status.text("state.waiting.reason")
    if waiting in _PULLING:
        problem: Problem | None = _pull_problem(cluster, pod, status, container)
    elif waiting in _NOT_STARTED:
        problem = _start_problem(cluster, pod, status["state.waiting"])
    else:
        problem = _crash(cluster, pod, status, container) or _unready(
            cluster, pod, status, container, is_init
        )
    if problem is None:
        return None
    name = status.text("name")
    who = f"{'init ' * is_init}container {name}".strip()
    return replace(
        problem,
        kind="init_container_failed"
        if is_init and problem.kind in ("crash_loop", "not_ready")
        else problem.kind,
        reason=f"{who}: {problem.reason}" if name or is_init else problem.reason,
        container=name or None,
    )


def _pull_problem(cluster: Cluster, pod: Resource, status: Part, container: Part) -> Problem:
    image, state = container.text("image"), status["state.waiting"]
    events = [
        event.message for event in cluster.events(pod, "Failed", "InspectFailed") if image in event.message
    ]
    messages = [*events, state.text("message"), state.text("reason")]
    # An image's own name may hold any word.
    kinds = [
        kind_for(re.sub(r'"[^" ]*"', "", text).replace(image or "\0", ""), _PULL_ERRORS) for text in messages
    ]
    kind, message = next(
        ((kind, text) for kind, text in zip(kinds, messages, strict=True) if kind), (None, "")
    )
    cause = _PULL_WORDS.get(kind, state.text("reason"))
    detail = f" ({message[-160:]})" if message else ""
    return Problem(
        kind or "image_pull_failed",
        pod,
        f"can't pull {image or 'its image'}: {cause}{detail}",
        since=cluster.created(pod),
    )


def _start_problem(cluster: Cluster, pod: Resource, state: Part) -> Problem:
    message = state.text("message") or next((event.message for event in cluster.events(pod, "Failed")), "")
    problem = missing_by_message(pod, message) or (None if message else missing_by_listing(cluster, pod))
    problem = problem or Problem("start_failed", pod, f"can't be started: {message or state.text('reason')}")
    return replace(problem, since=cluster.created(pod))


def _crash(cluster: Cluster, pod: Resource, status: Part, container: Part) -> Problem | None:
    ending = status["state.terminated"] or status["lastState.terminated"]
    restarts, code = status.number("restartCount") or 0, ending.number("exitCode")
    started, ended = cluster.time(pod, ending["startedAt"]), cluster.time(pod, ending["finishedAt"])
    is_stopped = bool(status["state.terminated"])
    if (
        is_stopped
        and (code == 0 or ending.text("reason") == "Completed")
        and (status.is_true("ready") or has_ended(pod) or not restarts)
    ):
        return None
    is_down = is_stopped or status.text("state.waiting.reason") == "CrashLoopBackOff"
    if not is_down and not (restarts and cluster.is_within(RECENT, pod, ended)):
        return None
    is_looping = is_down or (restarts >= MANY_RESTARTS and cluster.is_within(RECENT / 3, pod, ended))
    problem = _cause_of_exit(cluster, pod, container, ending, ended - started if started and ended else None)
    if problem.kind == "crash_loop" and not is_looping:
        problem = replace(problem, kind="restarting")
    # One restart by a probe, after which all is well, is common while a system starts.
    is_mild = problem.kind in ("restarting", "probe_failing", "probe_too_early") and not is_looping
    return replace(
        problem,
        reason=f"{problem.reason}; {count(restarts, 'restart')}" + (", running again" if not is_down else ""),
        severity="warning" if is_mild and status.is_true("ready") else "critical",
        since=problem.since
        or min(filter(None, (event.first for event in cluster.events(pod, "BackOff"))), default=ended),
        exit_code=code,
    )


def _cause_of_exit(
    cluster: Cluster, pod: Resource, container: Part, ending: Part, lived: timedelta | None
) -> Problem:
    code, message = ending.number("exitCode"), ending.text("message")
    if ending.text("reason") == "OOMKilled" or re.search(r"OOM-killed|memory limit too low", message):
        limit = container.text("resources.limits.memory")
        return Problem(
            "oom_killed",
            pod,
            "killed for running out of memory" + (f", with a limit of {limit}" if limit else ""),
        )
    if ending.text("reason") in _NOT_STARTED:
        return _start_problem(cluster, pod, ending)
    kills = " ".join(event.message for event in cluster.events(pod, "Killing"))
    for probe in _KILLING_PROBES:
        events = failures(cluster, pod, container, probe)
        is_named = f"{container.text('name')} failed {probe} probe" in kills
        threshold = container[f"{probe}Probe"].number("failureThreshold") or 3
        if events and (
            is_named or (code in (137, 143) and sum(event.count for event in events) >= threshold)
        ):
            problem = probe_problem(pod, container, probe, events, lived)
            return replace(problem, reason=f"killed because {problem.reason}")
    exits = (
        "keeps exiting"
        if code is None
        else f"exits with code {code}" + (f" ({_EXIT_CODES[code]})" if code in _EXIT_CODES else "")
    )
    denied = (
        message if re.search(_DENIED, message) else pod.service and cluster.log_line(pod.service, _DENIED)
    )
    if denied:
        claim = next((needed for needed, _ in needs_of(pod) if needed.kind == "PersistentVolumeClaim"), None)
        return Problem(
            "permission_denied", pod, f"{exits}, and is denied access: {one_line(denied, 200)}", claim
        )
    words = message or (pod.service and cluster.last_error(pod.service))
    return Problem("crash_loop", pod, exits + (f"; last error: {one_line(words, 200)}" if words else ""))


def _unready(cluster: Cluster, pod: Resource, status: Part, container: Part, is_init: bool) -> Problem | None:
    if not status.has("state.running"):
        return None
    started = cluster.time(pod, status["state.running.startedAt"]) or cluster.created(pod)
    is_starting = cluster.is_within(STARTING, pod, started)
    probes: tuple[ProbeKind, ...] = (
        ("liveness",) if status.is_true("ready") else ("startup", "readiness", "liveness")
    )
    for probe in probes:
        if events := failures(cluster, pod, container, probe):
            problem = probe_problem(pod, container, probe, events)
            is_misconfigured = problem.kind != "probe_failing"
            if status.is_true("ready"):
                return (
                    problem if is_misconfigured and cluster.is_within(STARTING, pod, events[0].last) else None
                )
            severity = "warning" if is_starting and not is_misconfigured else problem.severity
            return replace(problem, reason=f"not ready: {problem.reason}", severity=severity)
    if status.is_true("ready") or is_starting:
        return None
    reason = (
        "has not finished, so the pod can't start"
        if is_init
        else "runs but is not ready, and no event says why"
    )
    return Problem("not_ready", pod, reason, since=started)
