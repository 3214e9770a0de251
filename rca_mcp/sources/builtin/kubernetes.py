"""A cluster's objects, events and pod logs, through the user's own kubectl."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from rca_mcp.domain.kubernetes import CLUSTER_KINDS, REVISION_KINDS, Part, kind_called
from rca_mcp.domain.kubernetes_times import micros_in
from rca_mcp.importers.kubernetes import OutputScope, rows_of_json, rows_of_text
from rca_mcp.importers.kubernetes.objects import listings
from rca_mcp.snapshot.rows import EventRow, ResourceRow, Row
from rca_mcp.sources.base import DataSource
from rca_mcp.sources.builtin.kubectl_command import ForbiddenError, Kubectl, NoSuchKindError
from rca_mcp.sources.builtin.kubernetes_logs import PodLogs
from rca_mcp.sources.errors import SourceError
from rca_mcp.sources.fetch import Fetch
from rca_mcp.sources.settings import SettingsPath, SourceSettings
from rca_mcp.sources.time_ranges import MINUTE, now
from rca_mcp.text import count, names

CHUNK_OBJECTS = 500
STILL_PRESENT = 5 * MINUTE
"""A cluster keeps no history. Its state stands for a window that ended at most this long ago."""

# fmt: off
RESOURCES = (
    "events", "nodes", "deployments.apps", "replicasets.apps", "statefulsets.apps", "daemonsets.apps",
    "controllerrevisions.apps", "jobs.batch", "cronjobs.batch", "services", "endpointslices.discovery.k8s.io",
    "ingresses.networking.k8s.io", "networkpolicies.networking.k8s.io", "configmaps", "secrets", "serviceaccounts",
    "persistentvolumeclaims", "persistentvolumes", "storageclasses.storage.k8s.io", "resourcequotas", "limitranges",
    "horizontalpodautoscalers.autoscaling", "poddisruptionbudgets.policy", "namespaces",
)
# fmt: on
"""What is read after the pods."""

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$", max_length=253)]


class KubernetesSettings(SourceSettings):
    context: str | None = None
    """By default, kubectl's current one."""
    kubeconfig: SettingsPath | None = None
    namespaces: list[_Name] = Field(default_factory=list)
    """By default all, or the context's own if RBAC forbids that."""
    extra_kinds: list[_Name] = Field(default_factory=list)
    """Further resources, such as certificates.cert-manager.io."""
    logs: bool = True
    max_log_lines: int = Field(500_000, ge=1)
    max_log_containers: int = Field(200, ge=1)
    timeout_seconds: float = Field(30, gt=0)
    concurrency: int = Field(4, ge=1, le=16)


class KubernetesSource(DataSource[KubernetesSettings]):
    """Each fetch stores the objects that have changed, and the names of all, so that a deletion shows."""

    settings_model = KubernetesSettings
    tables = ("resources",)
    has_history = False

    def check(self, fetch: Fetch) -> str:
        kubectl = self._kubectl(fetch)
        namespaces = self._namespaces(kubectl, fetch)
        tables = (kubectl.read("get", "pods", "--no-headers", _flag(one)) for one in namespaces)
        pods = sum(len(table.splitlines()) for table in tables)
        return f"{count(pods, 'pod')} in {names(filter(None, namespaces)) or 'all namespaces'}"

    def fetch(self, fetch: Fetch) -> None:
        kubectl, settings = self._kubectl(fetch), self.settings
        namespaces = self._namespaces(kubectl, fetch)
        is_present = now() - fetch.window.end <= STILL_PRESENT
        wanted = [
            (resource, namespace)
            for resource in dict.fromkeys(("pods", *RESOURCES, *settings.extra_kinds))
            for namespace in ([None] if kind_called(resource) in CLUSTER_KINDS else namespaces)
        ]
        seen, pods, failures = fetch.window.end - 1, [], {}
        with ThreadPoolExecutor(settings.concurrency, "kubectl") as pool:
            answers = pool.map(lambda one: _answer(kubectl, one[0], one[1], seen), wanted)
            for index, ((resource, namespace), rows) in enumerate(zip(wanted, answers, strict=True)):
                if isinstance(rows, SourceError):
                    if index == 0 and not isinstance(rows, ForbiddenError):
                        pool.shutdown(cancel_futures=True)
                        raise rows
                    failures[resource.partition(".")[0] + (f" in {namespace}" if namespace else "")] = rows
                    continue
                pods += [
                    row for row in rows if isinstance(row, ResourceRow) and row.kind == "Pod" and row.name
                ]
                fetch.store(_new(rows if is_present else list(_history(rows, seen)), fetch))
                fetch.progress(0.5 * (index + 1) / len(wanted))
            fetch.flush()
            if not is_present:
                fetch.note(
                    "missing",
                    "the cluster keeps no past states, so only its events, rollouts and logs were read",
                )
            if settings.logs:
                PodLogs(kubectl, fetch, pool, is_present).read(
                    pods, settings.max_log_containers, settings.max_log_lines
                )
        _report(failures, fetch, len(wanted))

    def _kubectl(self, fetch: Fetch) -> Kubectl:
        settings = self.settings
        return Kubectl(settings.kubeconfig, settings.context, settings.timeout_seconds, fetch.wait)

    def _namespaces(self, kubectl: Kubectl, fetch: Fetch) -> list[str | None]:
        """The namespaces to read. None stands for all."""
        if "namespaces" not in fetch.memory:
            own, chosen = kubectl.default_namespace(), list(dict.fromkeys(self.settings.namespaces))
            try:
                if not chosen:
                    kubectl.read("get", "--raw=/api/v1/pods?limit=1")
            except ForbiddenError:
                chosen = [own]
                fetch.note("missing", f"RBAC forbids reading all namespaces, so only {own} was read")
            fetch.memory["namespaces"] = chosen or [None]
        return list(fetch.memory["namespaces"])


def _flag(namespace: str | None) -> str:
    return f"--namespace={namespace}" if namespace else "--all-namespaces"


def _answer(kubectl: Kubectl, resource: str, namespace: str | None, seen: int) -> list[Row] | SourceError:
    kind = kind_called(resource)
    scope = OutputScope(seen, namespace, kind, is_whole=True)
    arguments = (resource, _flag(namespace), f"--chunk-size={CHUNK_OBJECTS}")
    try:
        if kind == "Secret":
            # The server makes this table, so kubectl prints no values.
            table = kubectl.read("get", *arguments)
            return rows_of_text(table, scope) if table.strip() else list(listings([], scope))
        listed = json.loads(kubectl.read("get", *arguments, "--output=json"))
        if not isinstance(listed, dict) or "items" not in listed:
            raise ValueError
    except SourceError as error:
        return error
    except ValueError:
        return SourceError("kubectl printed something that is not a list in JSON")
    return rows_of_json(listed, scope)


def _history(rows: list[Row], end: int) -> Iterator[Row]:
    """What is true of an earlier time too: events, and the templates that had been rolled out by then."""
    for row in rows:
        if not isinstance(row, ResourceRow):
            yield row
        elif row.kind in REVISION_KINDS and row.name:
            body = Part(row.object)
            if (micros_in(body.text("metadata.creationTimestamp")) or 0) <= end:
                kept: dict[str, Any] = {key: value for key, value in row.object.items() if key != "status"}
                yield row._replace(
                    object=kept
                    | ({"spec": {"template": body["spec.template"].value}} if body["spec"] else {})
                )


def _new(rows: list[Row], fetch: Fetch) -> Iterator[Row]:
    """Events inside the window, every listing, and the objects that differ from when they were last stored."""
    stored: dict[object, str] = fetch.memory.setdefault("versions", {})
    for row in rows:
        if isinstance(row, EventRow) and row.ts is not None and row.ts not in fetch.window:
            continue
        if isinstance(row, ResourceRow) and row.name:
            body, key = Part(row.object), (row.kind, row.namespace, row.name)
            version = body.text("metadata.resourceVersion") or body.text("columns.DATA")
            if version and stored.get(key) == version:
                continue
            stored[key] = version
        elif isinstance(row, ResourceRow):
            # One that was deleted is stored again if it comes back.
            listed = set(Part(row.object).texts("names"))
            before: set[str] = fetch.memory.setdefault("names", {}).get((row.kind, row.namespace), set())
            for name in before - listed:
                stored.pop((row.kind, row.namespace, name), None)
            fetch.memory["names"][row.kind, row.namespace] = listed
        yield row


def _report(failures: dict[str, SourceError], fetch: Fetch, asked: int) -> None:
    """A refusal is noted. Any other failure fails the source, which keeps what it read and is tried again."""
    forbidden = [name for name, error in failures.items() if isinstance(error, ForbiddenError)]
    unserved = [name for name, error in failures.items() if isinstance(error, NoSuchKindError)]
    if len(forbidden) == asked:
        raise failures[forbidden[0]]
    if forbidden:
        fetch.note(
            "missing",
            f"RBAC forbids reading {names(forbidden, 8)}, so nothing is known of them",
            key="forbidden",
        )
    if unserved:
        fetch.remark(f"the cluster has no {names(unserved)}")
    if failed := [name for name in failures if name not in (*forbidden, *unserved)]:
        raise SourceError(f"{names(failed, 4)} could not be read: {failures[failed[0]]}")
