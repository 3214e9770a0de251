"""Failing probes, and whether the probe itself is at fault."""

import json
import re
from datetime import timedelta

from rca_mcp.analysis.kubernetes.cluster import Cluster, ObjectEvent
from rca_mcp.analysis.kubernetes.problem import Problem, kind_for
from rca_mcp.domain.kubernetes import Part, ProbeKind, ProblemKind
from rca_mcp.domain.kubernetes_times import RECENT
from rca_mcp.snapshot.resources import Resource

SHORT_START_SECONDS = 30
"""A probe that gives a process no more time than this to start may well be too early."""

_MESH_PORTS = (15020, 15021, 4191)
"""A service mesh's proxy answers probes on these, and declares none of them."""
_MESSAGES: tuple[tuple[str, ProblemKind], ...] = (
    (
        r"malformed HTTP|HTTP response to HTTPS|HTTP request to an HTTPS|look like a TLS handshake"
        r"|doesn't implement the grpc health|does not implement the grpc health|http2: frame too large",
        "probe_wrong_protocol",
    ),
    (r"statuscode: 40[45]", "probe_wrong_path"),
)
_NO_ANSWER = re.compile(r"connection refused|failed to connect|i/o timeout")


def failures(cluster: Cluster, pod: Resource, container: Part, probe: ProbeKind) -> list[ObjectEvent]:
    """The recent failures of one kind of probe, if the container has one or its probes are unknown."""
    if container and not container[f"{probe}Probe"]:
        return []
    return [
        event
        for event in cluster.events(pod, "Unhealthy")
        if event.message.lower().startswith(probe)
        and (event.last is None or cluster.is_within(RECENT, pod, event.last))
    ]


def probe_problem(
    pod: Resource,
    container: Part,
    probe: ProbeKind,
    events: list[ObjectEvent],
    lived: timedelta | None = None,
) -> Problem:
    """Why a probe fails. `lived` is how long the container last ran, if the probe killed it."""
    settings = container[f"{probe}Probe"]
    action = settings["httpGet"] or settings["tcpSocket"] or settings["grpc"]
    telling = next((event for event in events if kind_for(event.message, _MESSAGES)), events[0])
    kind, port = kind_for(telling.message, _MESSAGES), action.text("port")
    allowed = (settings.number("initialDelaySeconds") or 0) + (settings.number("periodSeconds") or 10) * (
        settings.number("failureThreshold") or 3
    )
    is_unanswered = bool(_NO_ANSWER.search(telling.message))
    if kind == "probe_wrong_protocol":
        reason = f"speaks another protocol than the port {port}".rstrip()
    elif kind:
        reason = f"asks for a path that the server doesn't have ({action.text('httpGet.path') or action.text('path')})"
    elif is_unanswered and _is_foreign(action["port"], container):
        declared = ", ".join(one.text("containerPort") for one in container.each("ports"))
        kind, reason = "probe_wrong_port", f"goes to port {port}, and the container declares {declared}"
    elif (
        is_unanswered
        and settings
        and lived
        and allowed <= SHORT_START_SECONDS
        and lived.total_seconds() <= allowed + 40
    ):
        kind, reason = (
            "probe_too_early",
            f"gives up after about {allowed} s, before the process has opened its port",
        )
    else:
        reason = "fails"
    return Problem(
        kind or "probe_failing",
        pod,
        f"its {probe} probe {reason} (x{sum(event.count for event in events)}: {telling.message.partition(': ')[2]})",
        since=min(filter(None, (event.first for event in events)), default=None),
        probe=probe,
    )


def _is_foreign(port: Part, container: Part) -> bool:
    """Whether nothing in the container's definition but its probes knows the port. Declaring one is optional."""
    number = port.number()
    if number is None or number in _MESH_PORTS or not container["ports"]:
        return False
    return not mentions_port(container, number, ("ports", "env", "args", "command"))


def mentions_port(container: Part, port: int, fields: tuple[str, ...]) -> bool:
    """Whether the number stands in one of these fields of a container."""
    return bool(
        re.search(rf"(?<![\d.]){port}(?![\d.])", json.dumps([container[field].value for field in fields]))
    )
