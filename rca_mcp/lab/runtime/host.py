"""The platform as a service's code sees it: the framework's `Host`, with every operation given its virtual time."""

import heapq
import json
import math
import sqlite3
from collections.abc import Coroutine, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypeVar
from zlib import crc32

from rca_mcp.lab.runtime.loader import Build, Runaway, take_never_awaited, take_turns, type_name
from rca_mcp.lab.runtime.quick_json import dumps, loads
from rca_mcp.lab.runtime.records import CANCELLED, Effects, LoggedLine, Measurement, SpanRecord, TraceRecord
from rca_mcp.lab.runtime.state import Instance

if TYPE_CHECKING:
    from rca_mcp.lab.runtime.fleet import Fleet

T = TypeVar("T")

HANDLER_SECONDS, NETWORK_SECONDS, CACHE_SECONDS, TURN_SECONDS = 0.004, 0.0012, 0.0006, 5e-5
_FILLING_SECONDS = 300
PROVIDER_BLIP_SHARE = 0.004
"""Healthy providers answer 503 now and then."""
_JITTER = [round(math.exp(0.3 * NormalDist().inv_cdf((n * 389 % 1021 + 0.5) / 1021)), 3) for n in range(1021)]
_TRANSACTION_STATEMENTS = ("BEGIN", "COMMIT", "ROLLBACK")


class Cancelled(BaseException):
    """The caller's time is up. Like asyncio's `CancelledError`, it passes `except Exception`."""


def complete(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that waits only on virtual time, and so is never suspended."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    coroutine.close()
    raise RuntimeError("a lab application may await only its own code and the framework")


class Work:
    """One request or job, with the messages that it causes: its own clock, and what it has done so far."""

    def __init__(self, fleet: "Fleet", request_id: str, at: float, now: datetime) -> None:
        self.fleet, self.request_id, self.time, self.now = fleet, request_id, at, now
        self.trace_id = blake2b(f"{fleet.seed}/{request_id}".encode(), digest_size=16).hexdigest()
        self.noise = int(self.trace_id[:8], 16)
        self.ids = 0
        self.id_prefix = request_id
        self.trace = TraceRecord() if fleet.records else None
        self.served_by: dict[str, str] = {}
        self.messages: list[tuple[str, str, int | None]] = []
        self.sent: dict[str, int] = {}
        self.cache_misses = 0
        self.effects = Effects() if fleet.watches else None

    def luck(self, target: str) -> int:
        """A number that is the same in every run for the same call of this request."""
        count = self.sent[target] = self.sent.get(target, 0) + 1
        return crc32(f"{self.trace_id}{target}{count}".encode()) * 2654435761 >> 16


class VirtualHost:
    """One instance's part in a piece of work. `instance` is None for a provider, and for the customer's client."""

    def __init__(
        self, work: Work, instance: Instance | None, build: Build, deadline: float, span: int | None
    ) -> None:
        self.work, self.instance, self.build, self.deadline, self.span = work, instance, build, deadline, span
        self.now, self.flags = work.now, work.fleet.state.flags
        self.settings: Mapping[str, Any] = work.fleet.settings(instance)
        self.memory: dict[str, Any] = instance.memory if instance else {}

    def unique(self) -> str:
        """As `kit.local` makes ids, so that a request replayed there gets the same ones."""
        work = self.work
        work.ids += 1
        return blake2b(f"{work.id_prefix}#{work.ids - 1}".encode(), digest_size=5).hexdigest()

    def log(self, level: str, message: str, fields: dict[str, Any], error: BaseException | None) -> None:
        work = self.work
        if work.effects and self.instance:
            work.effects.logged.append(f"{self.instance.service} {message} {fields}")
            if error:
                work.effects.exceptions.append((self.instance.service, self.build.describe(error)))
        if work.trace and self.instance and self.span is not None:
            told = (type_name(error), str(error), self.build.describe(error)) if error else None
            plain = loads(json.dumps(fields, default=str))
            work.trace.logs.append(LoggedLine(work.time, self.span, level, message, plain, told))

    def measure(self, kind: str, name: str, value: float, labels: Mapping[str, str]) -> None:
        work = self.work
        if work.trace and self.instance and self.span is not None and isinstance(value, int | float):
            plain = {label: str(text) for label, text in labels.items()}
            work.trace.measurements.append(Measurement(work.time, self.span, kind, name, value, plain))

    async def query(self, sql: str, parameters: Sequence[Any]) -> tuple[list[dict[str, Any]], int]:
        work = self.work
        database = work.fleet.database_of(self.instance)
        if sql in _TRANSACTION_STATEMENTS:
            database.unmetered().execute(sql)
            return [], 0
        span = self.open("database", sql, database.name)
        try:
            rows, changed, seconds = database.run(sql, parameters, work.time)
        except sqlite3.Error:
            self.finish(span, NETWORK_SECONDS, 500)
            raise
        if changed > 0 and work.effects:
            work.effects.stored.append(repr(parameters))
        if span:
            span.rows = max(changed, len(rows))
        self.finish(span, self.jittered(NETWORK_SECONDS) + seconds)
        return rows, changed

    async def cache_get(self, key: str) -> str | None:
        fleet = self.work.fleet
        span = self.open("cache", f"GET {key}", fleet.manifest.cache)
        entry = fleet.state.cache.get(key)
        value = entry[0] if entry and entry[1] <= self.work.time < entry[2] else None
        self.work.cache_misses += value is None
        self.finish(span, self.jittered(CACHE_SECONDS), 404 if value is None else 200)
        return value

    async def cache_set(self, key: str, value: str | None, seconds: float) -> None:
        fleet, time = self.work.fleet, self.work.time
        span = self.open("cache", f"{'DEL' if value is None else 'SET'} {key}", fleet.manifest.cache)
        if value is None:
            fleet.state.cache.pop(key, None)
        else:
            # A run starts with an empty cache. Its first entries are given an age, or they would all expire together.
            left = (crc32(key.encode()) % 100 + 1) / 100 if time < _FILLING_SECONDS else 1
            fleet.state.cache[key] = (value, time, time + seconds * left)
        self.finish(span, self.jittered(CACHE_SECONDS))

    async def publish(self, topic: str, message: str) -> None:
        work = self.work
        span = self.open("producer", topic, work.fleet.manifest.queue)
        if work.effects:
            work.effects.exchanged.append(message)
        work.messages.append((topic, message, len(work.trace.spans) - 1 if work.trace else None))
        self.finish(span, self.jittered(NETWORK_SECONDS))

    async def sleep(self, seconds: float) -> None:
        self.finish(None, seconds)

    async def send(self, target: str, request: Any, seconds: float) -> Any:
        work = self.work
        span = self.open("client", f"{request.method} {request.path}", target)
        parent = len(work.trace.spans) - 1 if span and work.trace else None
        deadline = min(self.deadline, work.time + seconds)
        received = request._replace(body=loads(dumps(request.body))) if request.body else request
        answer = _ask_provider if target in work.fleet.manifest.providers else serve
        try:
            route, response = answer(work, target, received, deadline, parent)
        except (Cancelled, Runaway):
            work.time = deadline
            if span:
                span.end, span.status = deadline, 504 if deadline < self.deadline else CANCELLED
                span.name = work.fleet.route_of(target, request)
            if deadline < self.deadline:
                raise TimeoutError from None
            raise Cancelled from None
        if span:
            span.name = route
        if work.effects:
            work.effects.exchanged.append(dumps([request.path, request.query, request.body, response]))
        self.finish(span, self.jittered(NETWORK_SECONDS), response[0])
        return response

    def jittered(self, seconds: float) -> float:
        """`seconds`, a little more or less."""
        self.work.noise += 1
        return seconds * _JITTER[self.work.noise % len(_JITTER)]

    def open(self, kind: Any, name: str, peer: str | None) -> SpanRecord | None:
        """Charges the loops that ran since the last operation, and starts a span if the run records."""
        work, instance = self.work, self.instance
        if instance is None:
            return None
        seconds = take_turns() * TURN_SECONDS
        work.time += seconds
        instance.cpu_seconds += seconds
        if work.trace is None:
            return None
        work.trace.spans.append(
            SpanRecord(self.span, kind, instance.name, instance.sha, name, peer, work.time)
        )
        return work.trace.spans[-1]

    def finish(self, span: SpanRecord | None, seconds: float, status: int = 200) -> None:
        """Lets `seconds` pass and ends the span. Raises `Cancelled` if that passes the deadline."""
        work = self.work
        work.time += seconds
        is_late = work.time > self.deadline
        if span:
            span.end = max(span.start, min(work.time, self.deadline))
            span.status = CANCELLED if is_late else status
        if is_late:
            work.time = self.deadline
            raise Cancelled


class Handling:
    """A context in which an instance's worker is busy with one request, message or job."""

    def __init__(
        self, work: Work, instance: Instance, kind: Any, name: str, deadline: float, parent: int | None
    ) -> None:
        self.instance, self.status = instance, 200
        self.host = VirtualHost(work, instance, work.fleet.build(instance.sha), deadline, parent)
        self.span = self.host.open(kind, name, None)
        self.host.span = len(work.trace.spans) - 1 if work.trace else None
        work.served_by[instance.name] = instance.sha

    def __enter__(self) -> VirtualHost:
        host, instance = self.host, self.instance
        own = host.jittered(HANDLER_SECONDS) + host.jittered(instance.pause_seconds)
        instance.cpu_seconds += own
        host.finish(self.span, max(0.0, instance.free_at[0] - host.work.time) + own)
        return host

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        host, work = self.host, self.host.work
        for name in take_never_awaited():
            host.log("warn", f"RuntimeWarning: coroutine '{name}' was never awaited", {}, None)
        work.time = host.deadline if kind is Runaway else work.time + take_turns() * TURN_SECONDS
        heapq.heapreplace(self.instance.free_at, work.time)
        if self.span:
            self.span.end, self.span.status = work.time, CANCELLED if kind else self.status


def serve(
    work: Work, name: str, request: Any, deadline: float, parent: int | None
) -> tuple[str, tuple[int, dict[str, Any]]]:
    """Has one of a service's instances answer a request: the route, and the status with the body."""
    instance = work.fleet.pick(name, work.luck(name), work.time)
    if instance is None:
        return work.fleet.route_of(name, request), (503, {"error": "no_healthy_upstream"})
    service = work.fleet.service(name, instance.sha)
    route, handler, values = _match(service, request.method, request.path)
    handling = Handling(work, instance, "server", route, deadline, parent)
    with handling as host:
        response = complete(service.handle(host, request, handler, values))
        handling.status = response[0]
    return route, response


def _ask_provider(
    work: Work, name: str, request: Any, deadline: float, _: int | None
) -> tuple[str, tuple[int, dict[str, Any]]]:
    fleet = work.fleet
    service, trouble = fleet.provider(name), fleet.state.troubles.get(name)
    route, handler, values = _match(service, request.method, request.path)
    host = VirtualHost(work, None, fleet.sandboxes, deadline, None)
    luck = work.luck(name) % 10_000 / 10_000
    latency = fleet.manifest.providers[name].latency_ms / 1000 * _JITTER[int(luck * 1e4) % len(_JITTER)]
    is_troubled = trouble is not None and luck < trouble.share
    hangs = is_troubled and trouble and trouble.hangs
    host.finish(None, math.inf if hangs else latency)
    if is_troubled or (luck < PROVIDER_BLIP_SHARE and work.sent[name] == 1):
        return route, (503, {"error": "service_unavailable"})
    if work.effects:
        work.effects.sent_out.append(f"{name} {request.path} {json.dumps(request.body, sort_keys=True)}")
    return route, complete(service.handle(host, request, handler, values))


@lru_cache(2048)
def _match(service: Any, method: str, path: str) -> tuple[str, Any, Mapping[str, str]]:
    """The route that a request takes, such as `GET /orders/{order_id}`, its handler, and the values in the path."""
    template, handler, values = service.match(method, path)
    return f"{method} {template}", handler, values
