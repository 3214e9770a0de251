"""Which version of a repository a service ran at a time, and since when each of its commits was live there."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from rca_mcp.analysis.cache import AnalysisCache, attributes_of
from rca_mcp.analysis.code.repository import CodeRepository
from rca_mcp.analysis.history import same_sha, seen_running
from rca_mcp.snapshot.derived.changes import INFERRED_FROM, PREVIOUS_VERSION
from rca_mcp.snapshot.derived.versions import SeenVersions, read_versions

VersionBasis = Literal["deployed", "before_deploy", "telemetry", "latest", "asked", "frame"]
"""Why a version was chosen: a deploy of it; a later deploy says that it replaced it; the telemetry names it; it is
the latest commit; its sha was asked for; or a stack frame's path holds its sha."""

_RECENT = timedelta(minutes=1)
_OVERLAP_WITHIN = timedelta(minutes=10)


@dataclass(frozen=True)
class ServiceDeploy:
    """A deploy, with its commits in one repository. They are None if that repository doesn't have them."""

    ts: datetime
    version: str | None
    sha: str | None
    previous: str | None
    brought: Sequence[str] | None
    inferred: bool
    seen_running: bool | None


class LiveSince(NamedTuple):
    """The deploy that brought a commit. If it is not exact, the commit may have been live before it."""

    ts: datetime
    is_exact: bool


@dataclass(frozen=True)
class Checkout:
    """One version of a repository, and why it stands for a service at a time."""

    repository: CodeRepository
    sha: str
    basis: VersionBasis
    service: str | None = None
    deploys: Sequence[ServiceDeploy] = ()
    """All of the service's up to the clock, oldest first."""
    deploy: ServiceDeploy | None = None
    """The last by that time, or with `before_deploy` the first after it. With `latest`, its commit is not stored."""
    running: Sequence[str] = ()
    """The commits that the service's telemetry names at that time."""

    @property
    def is_linked(self) -> bool:
        """Whether anything shows that the service runs this repository's code."""
        return bool(self.running) or any(one.sha or one.previous for one in self.deploys)

    @property
    def rolled_back_from(self) -> str | None:
        """The later commit that the deploy replaced, if it did."""
        if not self.deploy or self.basis != "deployed":
            return None
        index = self.deploys.index(self.deploy)
        before = self.deploy.previous or (self.deploys[index - 1].sha if index else None)
        return (
            before
            if before and before != self.sha and self.sha in self.repository.ancestors(before)
            else None
        )

    def live_since(self, sha: str) -> LiveSince | None:
        """When a commit of this version reached the service. None if no recorded deploy has it."""
        earliest = None
        for deploy, commits in self._deployed_commits:
            if sha in commits:
                earliest = deploy
            elif earliest:
                # A deploy of unknown code may have had it too.
                if deploy.sha:
                    return LiveSince(earliest.ts, is_exact=True)
                break
        if earliest is None:
            return None
        is_listed = any(same_sha(sha, one) for one in earliest.brought or ())
        return LiveSince(earliest.ts, is_listed or (earliest.brought is None and sha == earliest.sha))

    @cached_property
    def _deployed_commits(self) -> list[tuple[ServiceDeploy, set[str]]]:
        """The deploys up to that of this version, newest first, each with all the commits in it."""
        own = [one for one in self.deploys if one.sha == self.sha]
        last = self.deploy or (own[-1] if own else None)
        deploys = self.deploys[: self.deploys.index(last) + 1] if last else self.deploys
        return [(one, self.repository.ancestors(one.sha or "")) for one in reversed(deploys)]


def checkout_at(
    repository: CodeRepository, service: str | None, time: datetime, clock: datetime
) -> Checkout | None:
    """The version that `service` ran at `time`, or else the latest by then. None if none is that old."""
    deploys = service_deploys(repository, service, clock)
    running = _running(repository, service, time) if service else []
    last = next((one for one in reversed(deploys) if one.ts <= time), None)
    first = deploys[0] if deploys and not last else None
    choices: list[tuple[str | None, VersionBasis, ServiceDeploy | None]] = [
        (last.sha if last else None, "deployed", last),
        (first.previous if first else None, "before_deploy", first),
        (running[0] if running else None, "telemetry", None),
        (repository.latest_version(last.ts) if last else None, "latest", last),
        (repository.latest_version(time), "latest", last),
    ]
    for sha, basis, deploy in choices:
        if sha and sha in repository.bases:
            return Checkout(repository, sha, basis, service, deploys, deploy, running)
    return None


def checkout_of(repository: CodeRepository, sha: str, service: str | None, clock: datetime) -> Checkout:
    """The stored version `sha`, with the deploys of `service` for its blame."""
    return Checkout(repository, sha, "asked", service, service_deploys(repository, service, clock))


def service_deploys(repository: CodeRepository, service: str | None, clock: datetime) -> list[ServiceDeploy]:
    """The deploys of `service` up to `clock`, oldest first."""
    deploys = []
    for ts, deployed_to, version, sha, brought, attributes in _deploy_rows(repository.analysis):
        if service and deployed_to == service and ts <= clock:
            facts = attributes_of(attributes)
            commit = repository.commit_named(service, sha) or repository.commit_named(service, version)
            previous = repository.commit_named(service, str(facts.get(PREVIOUS_VERSION) or ""))
            inferred = INFERRED_FROM in facts
            deploys.append(
                ServiceDeploy(ts, version or sha, commit, previous, brought, inferred, seen_running(facts))
            )
    return deploys


def deployed_services(repository: CodeRepository, clock: datetime) -> list[str]:
    """The services that are known to have run a version of the repository by `clock`."""
    services = {
        service
        for ts, service, version, sha, _, _ in _deploy_rows(repository.analysis)
        if ts <= clock and repository.commit_named(service, sha or version)
    }
    return sorted(filter(None, services | {service for service, _ in repository.names}))


def _deploy_rows(
    analysis: AnalysisCache,
) -> list[tuple[datetime, str, str | None, str | None, list[str], str]]:
    sql = "SELECT ts, service, version, sha, commits, attributes FROM deploys WHERE ts IS NOT NULL ORDER BY ts, rowid"
    return analysis.remember("code deploys", ("deploys",), lambda: analysis.snapshot.rows(sql))


def _running(repository: CodeRepository, service: str, time: datetime) -> list[str]:
    """The commit that the telemetry last names by `time`, and then any that ran beside it."""
    analysis = repository.analysis

    def read() -> SeenVersions:
        with analysis.snapshot.cursor() as cursor:
            return read_versions(cursor, service)

    versions = analysis.remember(f"seen versions {service}", ("spans", "logs", "metrics"), read)
    sightings = versions.sightings.get(service, ())
    commits = {name: repository.commit_named(service, name) for name in {one.version for one in sightings}}
    seen = [
        (sha, one.first, min(one.last, time))
        for one in sightings
        if one.first <= time and (sha := commits[one.version])
    ]
    if not seen:
        return []
    newest, _, end = max(seen, key=lambda one: (one[2], one[1]))
    began = min(first for sha, first, last in seen if sha == newest and last >= end - _OVERLAP_WITHIN)
    beside = {sha for sha, _, last in seen if sha != newest and last > began and last >= end - _RECENT}
    return [newest, *sorted(beside)]
