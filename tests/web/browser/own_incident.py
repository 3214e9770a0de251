"""A user's own small incident, with something for each of the console's views.

From minute 40, `pricing` fails for the tenant globex, in two places that log the same message.
"""

from datetime import timedelta

from rca_mcp.analysis.window import to_micros
from rca_mcp.serve.settings import Settings
from rca_mcp.snapshot.rows import DeployRow, LogRow
from tests import small_lab
from tests.shop import add, snapshot_of
from tests.small_lab import CART, CULPRIT, MONEY, NOON

ONSET = 40
LONG_ID = 1234567890123456789
ODD_VALUE = 'say "hi" (a OR b) \\ *'


def at(minute):
    """The hour begins at the last line of `small_lab`, after all its deploys."""
    return NOON + timedelta(minutes=minute)


def line(minute, service, level, message, **attributes):
    return LogRow(to_micros(at(minute)), service, level, message, attributes=attributes)


def series(metric, values, **columns):
    common = {"service": "pricing", "metric": metric, **columns}
    return [{"ts": at(minute), "value": value, **common} for minute, value in enumerate(values)]


def stack(path, number, function, exception):
    return (
        "Traceback (most recent call last):\n"
        '  File "/venv/lib/python3.11/site-packages/flask/app.py", line 9, in dispatch\n    view()\n'
        f'  File "/srv/{path}", line {number}, in {function}\n    return total\n{exception}'
    )


KEY_ERROR = stack(MONEY, 10, "scale", "KeyError: 'JPY'")
TYPE_ERROR = stack(CART, 4, "total", "TypeError: not a number")


def _requests():
    """Minute, tenant and whether it failed."""
    for minute in range(60):
        for index, tenant in enumerate(("acme", "globex", "initech") * 2):
            yield minute + index / 10, tenant, minute >= ONSET and tenant == "globex"


def _logs():
    for index, (minute, tenant, failed) in enumerate(_requests()):
        if failed:
            trace = KEY_ERROR if index % 2 else TYPE_ERROR
            yield line(minute, "pricing", "error", "request failed", tenant=tenant, exc_info=trace)
        else:
            yield line(minute, "pricing", "info", "request served", tenant=tenant, amount=index % 7)
    yield from (line(minute, "pricing", "warn", "request failed", tenant="acme") for minute in range(30, 60))
    yield line(41, "cart", "warn", "order is odd", order_id=LONG_ID, note=ODD_VALUE, time="noon")
    yield line(42, "cart", "warn", "order is odd", note="plain", time="night")
    yield line(43, "cart", "fatal", "worker died: " + KEY_ERROR.replace("\n", "\\n"), path="C:\\new\\table")


def _spans():
    for index, (minute, tenant, failed) in enumerate(_requests()):
        yield {
            "ts": at(minute),
            "trace_id": f"trace{index:04}",
            "span_id": "a",
            "service": "pricing",
            "name": "POST /quote",
            "duration_ms": 20.0,
            "error": failed,
            "attributes": {"tenant": tenant},
        }


def _metrics():
    for code, before, after in (("200", 600, 400), ("500", 0, 200)):
        totals = [before * min(minute, ONSET) + after * max(0, minute - ONSET) for minute in range(60)]
        yield from series("http_requests_total", totals, labels={"code": code}, kind="counter")
    latency = [0.02 if minute < ONSET else 1.5 for minute in range(60)]
    yield from series("http_request_duration_seconds", latency, labels={"quantile": "0.95"})


def write_own_incident(path):
    """Writes it as a snapshot, with the code and commits of `small_lab` and a long history of deploys."""
    snapshot = small_lab.make_snapshot()
    with snapshot.writer() as writer:
        writer.write(_logs())
        writer.write(
            DeployRow(to_micros(at(-60 * hours)), "edge", f"v{hours}", None) for hours in range(30, 330)
        )
        writer.write([DeployRow(to_micros(at(ONSET - 1)), "pricing", "v3", CULPRIT)])
    add(snapshot, "spans", list(_spans()))
    add(snapshot, "metrics", list(_metrics()))
    snapshot.copy_to(path)
    snapshot.close()
    return path


def on_own_incident(request):
    return Settings(incident=str(request.getfixturevalue("own_incident")))


def on_tables(request, **tables):
    """The settings that serve a snapshot of just these tables."""
    path = request.getfixturevalue("tmp_path") / "incident.duckdb"
    snapshot = snapshot_of(**tables)
    snapshot.copy_to(path)
    snapshot.close()
    return Settings(incident=str(path))
