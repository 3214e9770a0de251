"""The instances, databases and code of one run, and what each change does to them."""

import heapq
from collections.abc import Callable, Mapping
from typing import Any

from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.manifest import Manifest, manifest_of, settings_of
from rca_mcp.lab.runtime import changes
from rca_mcp.lab.runtime.database import LabDatabase
from rca_mcp.lab.runtime.loader import Build
from rca_mcp.lab.runtime.records import DatabaseReading, InstanceReading, Notice, Readings, RunLog
from rca_mcp.lab.runtime.state import Instance, OpenVisit, RunState

Versions = Callable[[str], Files]
"""The repository at a sha. A run without some commit is given one that leaves it out."""

ROLL_SECONDS = 15.0
"""Between two instances of a rolling deploy or restart."""
CRASH_SECONDS = 45.0
_COLLECTS_FROM, _PAUSE_SECONDS_WHEN_FULL = 0.6, 2.5


def new_instance(manifest: Manifest, service: str, number: int, sha: str) -> Instance:
    """The instance of that number, counted from 1. The zones take turns."""
    spec = manifest.services[service]
    zone = manifest.zones[(list(manifest.services).index(service) + number) % len(manifest.zones)]
    return Instance(f"{service}-{number}", service, zone, sha, spec.memory_mb, [0.0] * spec.workers)


class Fleet:
    """A run's state together with its code. With `records` it keeps a log; with `watches`, each request's effects."""

    def __init__(
        self,
        application: Application,
        versions: Versions,
        state: RunState,
        seed: str,
        *,
        records: bool,
        watches: bool,
    ) -> None:
        self.versions, self.state, self.seed = versions, state, seed
        self.records, self.watches = records, watches
        self.manifest = manifest_of(application.files)
        self.sandboxes = Build(application.files)
        self.log = RunLog()
        self._builds: dict[str, Build] = {}
        self._services: dict[tuple[str, str], Any] = {}
        self._settings: dict[tuple[str, str], Mapping[str, Any]] = {}

    def build(self, sha: str) -> Build:
        """The code at `sha`."""
        if sha not in self._builds:
            self._builds[sha] = Build(self.versions(sha))
        return self._builds[sha]

    def service(self, name: str, sha: str) -> Any:
        """The framework's `Service` of that name, at `sha`."""
        if (name, sha) not in self._services:
            self._services[name, sha] = self.build(sha).module(f"services.{name}.app").service
        return self._services[name, sha]

    def provider(self, name: str) -> Any:
        """The framework's `Service` that stands in for a provider."""
        return self.sandboxes.module(f"sandbox.{name}").service

    def route_of(self, target: str, request: Any) -> str:
        """The method and the route's template of a request that got no answer."""
        instances = self.state.instances.get(target)
        service = self.service(target, instances[0].sha) if instances else self.provider(target)
        return f"{request.method} {service.match(request.method, request.path)[0]}"

    def settings(self, instance: Instance | None) -> Mapping[str, Any]:
        """The settings that an instance runs with."""
        if instance is None:
            return {}
        key = instance.service, instance.sha
        if key not in self._settings:
            self._settings[key] = settings_of(self.build(instance.sha).files, instance.service)
        return {**self._settings[key], **instance.overrides} if instance.overrides else self._settings[key]

    def database_of(self, instance: Instance | None) -> LabDatabase:
        """The database that an instance connects to."""
        assert instance is not None
        return self.state.databases[self.manifest.services[instance.service].database or ""]

    def pick(self, service: str, luck: int, at: float) -> Instance | None:
        """The instance that the load balancer chooses; None if none takes requests."""
        ready = [one for one in self.state.instances[service] if not one.drained and one.up_from <= at]
        return ready[luck % len(ready)] if ready else None

    def instances(self, target: str | None = None) -> list[Instance]:
        """The instances of a service or a zone, the one of that name, or all."""
        every = (one for instances in self.state.instances.values() for one in instances)
        return [one for one in every if target in (None, one.name, one.service, one.zone)]

    def schedule(self, at: float, item: changes.SystemChange | OpenVisit) -> None:
        """Puts a change, or a visit's next request, on the agenda."""
        self.state.entries += 1
        heapq.heappush(self.state.agenda, (at, self.state.entries, item))

    def apply(self, change: changes.SystemChange) -> None:
        """Carries out any change but a job's run."""
        state = self.state
        match change:
            case changes.Deploy():
                self._deploy(change)
            case changes.Switch(at, name, sha):
                for one in self.instances(name):
                    one.sha, one.memory, one.pause_seconds = sha or one.sha, {}, 0.0
                    one.free_at = [at] * len(one.free_at)
            case changes.FlagSwitch(_, flag, on):
                state.flags[flag] = on
            case changes.SettingChange(_, target, name, value):
                for one in self.instances(target):
                    one.overrides[name] = value
            case changes.Restart(at, target):
                self._restart(at, target)
            case changes.Drain(_, target, drained):
                for one in self.instances(target):
                    one.drained = drained
            case changes.Scale(_, service, count):
                kept = state.instances[service][:count]
                numbers = range(len(kept) + 1, count + 1)
                added = [new_instance(self.manifest, service, n, kept[-1].sha) for n in numbers]
                state.instances[service] = kept + added
            case changes.TrafficLimit(_, percent):
                state.percent_admitted = percent
            case changes.ProviderTrouble(_, provider):
                state.troubles[provider] = change

    def end_minute(self, now: float) -> None:
        """Expires cache entries, has memory take its toll, and records the gauges."""
        state = self.state
        state.cache = {key: entry for key, entry in state.cache.items() if entry[2] > now}
        for one in self.instances():
            full = one.memory_mb / one.limit_mb
            pressure = max(0.0, full - _COLLECTS_FROM) / (1 - _COLLECTS_FROM)
            one.pause_seconds = pressure * _PAUSE_SECONDS_WHEN_FULL
            if full >= 1:
                one.memory, one.pause_seconds, one.up_from = {}, 0.0, now + CRASH_SECONDS
                one.restarts += 1
                self.log.notices.append(Notice(now, one.name, "OOMKilled", f"limit {one.limit_mb} MB"))
        for database in state.databases.values():
            database.catch_up(now)
        if self.records:
            instances = tuple(_reading(one, now) for one in self.instances())
            databases = tuple(
                DatabaseReading(one.name, one.up_from <= now, one.busy_seconds, one.connections)
                for one in state.databases.values()
            )
            self.log.readings.append(Readings(now, instances, databases, len(state.cache)))

    def _deploy(self, deploy: changes.Deploy) -> None:
        if database := self.manifest.services[deploy.service].database:
            for path in self.state.databases[database].migrate(self.versions(deploy.sha)):
                self.log.notices.append(Notice(deploy.at, database, "Migrated", path))
        for position, one in enumerate(self.state.instances[deploy.service][: 1 if deploy.canary else None]):
            switch = changes.Switch(
                deploy.at + (0 if deploy.at_once else position * ROLL_SECONDS), one.name, deploy.sha
            )
            self.schedule(switch.at, switch)

    def _restart(self, at: float, target: str) -> None:
        if target == self.manifest.cache:
            self.state.cache.clear()
        elif target in self.state.databases:
            self.state.databases[target].restart(at)
        for position, one in enumerate(self.instances(target)):
            self.schedule(
                at + position * ROLL_SECONDS, changes.Switch(at + position * ROLL_SECONDS, one.name)
            )


def _reading(one: Instance, now: float) -> InstanceReading:
    return InstanceReading(
        name=one.name,
        service=one.service,
        zone=one.zone,
        sha=one.sha,
        up=one.up_from <= now,
        drained=one.drained,
        memory_mb=one.memory_mb,
        cpu_seconds=one.cpu_seconds,
        restarts=one.restarts,
        overrides=dict(one.overrides),
    )
