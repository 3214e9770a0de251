"""The whole system in one process, for development: `LocalSystem(Path(".")).request(...)`.

Databases are in memory, providers are their sandboxes, and messages are delivered right after the request.
"""

import asyncio
import hashlib
import importlib
import json
import sqlite3
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from kit.http import Json, Request, Response
from kit.service import Service


def flatten(table: Mapping[str, Any], prefix: str = "") -> Json:
    """Nested tables as dotted names."""
    flat: Json = {}
    for name, value in table.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


class LocalSystem:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest = self._toml("deploy/system.toml")
        self.flags = {name: flag["on"] for name, flag in self._toml("config/flags.toml").items()}
        names = [*self.manifest["services"], *self.manifest["providers"]]
        self.settings = {
            name: flatten(self._toml("config/defaults.toml")) | flatten(self._toml(f"config/{name}.toml"))
            for name in names
        }
        self.memory: dict[str, Json] = {name: {} for name in names}
        self.cache: dict[str, tuple[str, float]] = {}
        self.messages: list[tuple[str, str]] = []
        self.logs: list[tuple[str, str, str, Json, BaseException | None]] = []
        self.statements = 0
        self.databases = {name: self._migrated(name) for name in self.manifest["databases"]}

    def service(self, name: str) -> Service:
        module = f"sandbox.{name}" if name in self.manifest["providers"] else f"services.{name}.app"
        service: Service = importlib.import_module(module.replace("-", "_")).service
        return service

    def request(self, request: Request, now: datetime, request_id: str) -> Response:
        """Sends a customer's request to the gateway, and then delivers the messages that it caused."""
        return asyncio.run(self._request(request, now, request_id))

    def run_job(self, name: str, now: datetime) -> bool:
        return asyncio.run(self._run_job(name, now))

    def close(self) -> None:
        for database in self.databases.values():
            database.close()

    async def _request(self, request: Request, now: datetime, request_id: str) -> Response:
        host = LocalHost(self, self.manifest["gateway"], now, _ids(request_id))
        response = await host.send(host.name, request, 30)
        await self._deliver(now, request.headers, request_id)
        return response

    async def _run_job(self, name: str, now: datetime) -> bool:
        run_id = f"{name}@{now:%H%M}"
        host = LocalHost(self, self.manifest["jobs"][name]["service"], now, _ids(run_id))
        finished = await self.service(host.name).run_job(host, name)
        await self._deliver(now, {}, run_id)
        return finished

    async def _deliver(self, now: datetime, headers: dict[str, str], request_id: str) -> None:
        while self.messages:
            topic, message = self.messages.pop(0)
            for name, described in self.manifest["services"].items():
                if topic in described.get("consumes", ()):
                    host = LocalHost(self, name, now, _ids(f"{request_id}/{name}/{topic}/{message}"))
                    await self.service(name).consume(host, topic, message, headers)

    def _toml(self, path: str) -> Json:
        file = self.root / path
        return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}

    def _migrated(self, name: str) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:", isolation_level=None)
        for migration in sorted((self.root / "migrations" / name).glob("*.sql")):
            database.executescript(migration.read_text(encoding="utf-8"))
        return database


def _ids(request_id: str) -> Iterator[str]:
    """A request that is replayed makes the same ids again."""
    return (hashlib.blake2b(f"{request_id}#{n}".encode(), digest_size=5).hexdigest() for n in count())


class LocalHost:
    def __init__(self, system: LocalSystem, name: str, now: datetime, ids: Iterator[str]) -> None:
        self.system, self.name, self.now, self._ids = system, name, now, ids
        self.settings: Mapping[str, Any] = system.settings[name]
        self.flags: Mapping[str, bool] = system.flags
        self.memory = system.memory[name]

    def unique(self) -> str:
        return next(self._ids)

    def log(self, level: str, message: str, fields: Json, error: BaseException | None) -> None:
        self.system.logs.append((self.name, level, message, fields, error))

    def measure(self, kind: str, name: str, value: float, labels: Mapping[str, str]) -> None:
        """Metrics are not kept in development."""

    async def query(self, sql: str, parameters: Sequence[Any]) -> tuple[list[Json], int]:
        self.system.statements += 1
        database = self.system.databases[self.system.manifest["services"][self.name]["database"]]
        cursor = database.execute(sql, parameters)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()], cursor.rowcount

    async def cache_get(self, key: str) -> str | None:
        value, expires = self.system.cache.get(key, (None, 0.0))
        return value if expires > self.now.timestamp() else None

    async def cache_set(self, key: str, value: str | None, seconds: float) -> None:
        if value is None:
            self.system.cache.pop(key, None)
        else:
            self.system.cache[key] = (value, self.now.timestamp() + seconds)

    async def publish(self, topic: str, message: str) -> None:
        self.system.messages.append((topic, message))

    async def send(self, target: str, request: Request, seconds: float) -> Response:
        service = self.system.service(target)
        _, handler, values = service.match(request.method, request.path)
        received = request._replace(body=json.loads(json.dumps(request.body)))
        host = LocalHost(self.system, target, self.now, self._ids)
        return await asyncio.wait_for(service.handle(host, received, handler, values), seconds)

    async def sleep(self, seconds: float) -> None:
        """Nothing waits in development."""
