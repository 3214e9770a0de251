"""A shop whose outages a test controls, behind stand-ins for Prometheus, Loki and Alertmanager."""

import json
import re
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest
import yaml

from tests.sources.stand_ins import Loki, alert, serving, success

SCRAPE_SECONDS = 30
LINE_SECONDS = 10
ALERT_DELAY_SECONDS = 120
HISTORY_SECONDS = 8 * 3600
WAIT_SECONDS = 60


@dataclass
class Shop:
    """`cart` and `web` have metrics and logs, and `mailer` logs only. In an outage, `cart` and `mailer` fail."""

    ahead: float = 0
    """How many seconds its clock is ahead of the real one."""
    stopped_at: float | None = None
    outages: list = field(default_factory=list)
    other_alerts: list = field(default_factory=list)
    gates: dict = field(default_factory=dict)
    """By server, an event that its requests wait for."""
    broken: set = field(default_factory=set)
    servers: dict = field(default_factory=dict)

    def __post_init__(self):
        self.origin = int(self.now() - HISTORY_SECONDS) // 60 * 60

    def now(self):
        return (self.stopped_at or time.time()) + self.ahead

    def stop_clock(self, at):
        """From now on, only `ahead` moves the clock."""
        self.stopped_at = at

    def time_ns(self):
        return int(self.now() * 10**9)

    def fail(self, minutes_ago=0):
        """Starts an outage, and returns its start."""
        self.outages.append([self.now() - 60 * minutes_ago, float("inf")])
        return datetime.fromtimestamp(self.outages[-1][0], UTC)

    def fix(self):
        self.outages[-1][1] = self.now()

    def hold(self, server):
        self.gates[server] = threading.Event()

    def release(self):
        while self.gates:
            self.gates.popitem()[1].set()

    def requests(self):
        return sum(len(server.calls) for server in self.servers.values())

    def times(self, step, start, end):
        first = max(self.origin, -(-int(start) // step) * step)
        return [ts for ts in range(first, int(min(end, self.now())) + 1, step) if ts >= start]

    def _is_failing(self, ts):
        return any(start <= ts < end for start, end in self.outages)

    def _value(self, service, code, ts):
        failing = sum(max(0, min(ts, end) - start) for start, end in self.outages) if service == "cart" else 0
        return int(8 * failing) if code == "500" else 20 * (ts - self.origin) - int(8 * failing)

    def prometheus(self, call, services=("cart", "web")):
        query = call.query.get("query", "")
        if call.path != "/api/v1/query":
            known = {
                "label/__name__/values": ["http_requests_total"],
                "metadata": {},
                "alerts": {"alerts": []},
            }
            return success(known[call.path.removeprefix("/api/v1/")])
        length = re.fullmatch(r'\{__name__=~"http_requests_total"\}\[(\d+)ms\]', query)
        end = float(call.query["time"])
        result = [
            {
                "metric": {"__name__": "http_requests_total", "job": service, "code": code},
                "values": [
                    [ts, str(self._value(service, code, ts))]
                    for ts in self.times(SCRAPE_SECONDS, end - int(length[1]) / 1000, end)
                ],
            }
            for service in (services if length else ())
            for code in ("200", "500")
        ]
        return success({"resultType": "matrix", "result": result})

    def search_prometheus(self, call):
        """A second server, which alone knows the service `search`."""
        return self.prometheus(call, ("search",))

    def loki(self, call):
        start = int(call.query.get("start", 0)) / 10**9
        lines = [
            (ts * 10**9, {"app": service}, json.dumps(self._record(service, ts)))
            for ts in self.times(LINE_SECONDS, start, self.now())
            for service in ("cart", "mailer")
        ]
        return Loki(lines)(call)

    def _record(self, service, ts):
        if self._is_failing(ts):
            text = "no space left on device" if service == "cart" else "call to cart failed"
            return {"level": "error", "msg": f"request {ts}: {text}"}
        return {"level": "info", "msg": f"request {ts} ok"}

    def alertmanager(self, _):
        starts = [start + ALERT_DELAY_SECONDS for start, end in self.outages if self.now() < end]
        own = [alert("CartErrors", iso(start)) for start in starts if start <= self.now()]
        return own + self.other_alerts

    def answer(self, server, call):
        if gate := self.gates.get(server):
            gate.wait(WAIT_SECONDS)
        return (500, "storage is down") if server in self.broken else getattr(self, server)(call)


def iso(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def behind(*servers):
    """Gives a test's `shop` only these servers, which saves time."""
    return pytest.mark.parametrize("shop", [[servers]], indirect=True, ids=["+".join(servers)])


@contextmanager
def monitored(shop, file, servers=("prometheus", "loki", "alertmanager")):
    """Runs the stand-ins, and writes their sources.yaml as `file`."""
    with ExitStack() as stack:
        for name in servers:
            shop.servers[name] = stack.enter_context(serving(lambda call, name=name: shop.answer(name, call)))
        stack.callback(shop.release)
        entries = [
            {"type": name.rpartition("_")[2], "name": name, "url": served.url}
            | {"requests_per_second": 10**6, "retries": 0}
            | ({"selector": 'app=~".+"'} if name == "loki" else {})
            for name, served in shop.servers.items()
        ]
        file.write_text(yaml.safe_dump({"version": 1, "sources": entries}))
        yield shop
