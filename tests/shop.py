"""A small recorded incident whose every fact the tests know: db slows down at minute 40, and web fails."""

import json
from datetime import datetime, timedelta

from rca_mcp.episode import Episode
from rca_mcp.incident import Incident
from rca_mcp.snapshot import Snapshot

START = datetime(2031, 3, 4, 10, 0)
ONSET = 40
CULPRIT, DECOY, UNSHIPPED = "abc1234" + "0" * 33, "abc1299" + "1" * 33, "fed9876" + "2" * 33
TRACEBACK = """Exception on /cart
Traceback (most recent call last):
  File "/srv/app/pricing.py", line 12, in unit_price
    return table[sku]
KeyError: 'A7'"""


def at(minute):
    return START + timedelta(minutes=minute)


def add(snapshot, table, rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name in {"attributes", "labels"} & set(names):
        columns[name] = [value and json.dumps(value) for value in columns[name]]
    snapshot.append(table, columns)


def snapshot_of(**tables):
    snapshot = Snapshot.in_memory()
    named = {row.get("service") for rows in tables.values() for row in rows} - {None}
    tables.setdefault("services", [{"name": name} for name in sorted(named)])
    for table, rows in tables.items():
        add(snapshot, table, rows)
    return snapshot


def episode_of(**tables):
    return Episode(Incident("handmade", snapshot_of(**tables)))


def line(minute, service, level, message, **attributes):
    return {
        "ts": at(minute),
        "service": service,
        "level": level,
        "message": message,
        "attributes": attributes,
    }


def series(service, metric, values, **extra):
    return [
        {"ts": at(i), "service": service, "metric": metric, "value": v, **extra} for i, v in enumerate(values)
    ]


def _logs():
    for minute in range(60):
        yield line(minute, "web", "info", f"GET /cart 200 in {20 + minute} ms", duration_ms=20 + minute)
        yield line(minute, "db", "warn", f"checkpoint {minute} took long")
        if minute < ONSET:
            yield line(minute, "api", "info", f"order {1000 + minute} confirmed", **{"http.route": "/order"})
        else:
            yield line(
                minute, "api", "error", f"Query timed out after {3000 + minute} ms", duration_ms=3000 + minute
            )
    yield line(50, "api", "fatal", "worker died")


def _spans():
    for minute in range(0, 60, 2):
        slow, trace = minute >= ONSET, f"trace{minute:02}"
        query_ms = 300 if slow else 2
        common = {"ts": at(minute), "trace_id": trace, "error": False}
        yield common | {
            "span_id": "w",
            "service": "web",
            "name": "GET /cart",
            "duration_ms": 4 * query_ms + 15,
            "error": slow,
        }
        yield common | {
            "span_id": "a",
            "parent_id": "w",
            "service": "api",
            "name": "GetCart",
            "duration_ms": 4 * query_ms + 10,
            "error": slow,
        }
        for index in range(4):
            yield common | {
                "span_id": f"d{index}",
                "parent_id": "a",
                "service": "db",
                "name": "SELECT carts",
                "duration_ms": query_ms,
            }


def _metrics():
    def level(before, after):
        return [(before if minute < ONSET else after) + minute % 3 / 10 for minute in range(60)]

    yield from series("db", "latency_p99_ms", level(5, 300))
    yield from series("db", "cpu_pct", level(20, 95))
    yield from series("web", "error_rate_pct", level(0.5, 30))
    yield from series("api", "memory_pct", level(40, 40))
    yield from series("cache", "cpu_pct", level(10, 10))


def shop():
    kinds = {"web": "gateway", "api": "service", "db": "database", "cache": "cache", "node-1": "node"}
    edges = [
        ("web", "api", "calls"),
        ("api", "db", "calls"),
        ("api", "cache", "calls"),
        ("db", "node-1", "uses"),
        ("cache", "node-1", "uses"),
    ]
    commits = [
        (
            5,
            CULPRIT,
            "Sort carts by age",
            ["services/api/cart.py"],
            "@@ -1 +1 @@\n-ORDER BY id\n+ORDER BY created_at",
        ),
        (20, DECOY, "Tidy the footer", ["services/web/footer.ts"], None),
        (45, UNSHIPPED, "Add a helper", ["lib/text.py"], "+def shout(): ..."),
    ]
    return snapshot_of(
        logs=list(_logs()),
        metrics=list(_metrics()),
        spans=list(_spans()),
        services=[{"name": name, "kind": kind} for name, kind in kinds.items()],
        edges=[dict(zip(("caller", "callee", "kind"), edge, strict=True)) for edge in edges],
        commits=[
            {
                "ts": at(minute),
                "sha": sha,
                "author": "fictional",
                "message": message,
                "files": files,
                "diff": diff,
            }
            for minute, sha, message, files, diff in commits
        ],
        deploys=[
            {"ts": at(38), "service": "api", "version": "v2", "sha": CULPRIT},
            {"ts": at(25), "service": "web", "version": "v9", "sha": DECOY},
        ],
        flags=[{"ts": at(30), "service": "web", "flag": "new_footer", "old_value": "off", "new_value": "on"}],
        events=[
            {"ts": at(minute), "service": "node-1", "reason": "Pressure", "message": f"load is {minute}"}
            for minute in (41, 44, 47)
        ],
        alerts=[
            {
                "ts": at(43),
                "service": "web",
                "id": "A1",
                "severity": "critical",
                "state": "firing",
                "message": "5xx high",
            },
            {
                "ts": at(10),
                "service": "cache",
                "id": "A2",
                "severity": "warning",
                "state": "firing",
                "message": "flap",
            },
            {
                "ts": at(12),
                "service": "cache",
                "id": "A2",
                "severity": "warning",
                "state": "resolved",
                "message": "flap",
            },
        ],
    )
