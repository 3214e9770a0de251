"""Small outages whose every figure the tests know, and their post-mortems."""

from datetime import timedelta

from rca_mcp.cli import main
from tests.shop import ONSET, TRACEBACK, at, line, series, snapshot_of

SHA, TWIN = "a" * 40, "b" * 40


def failing(service, percent=40, minutes=range(ONSET, 60)):
    """An hour at ten requests a second, of which `percent` fail in those minutes."""
    shares = [percent if minute in minutes else 0.2 + minute % 3 / 100 for minute in range(60)]
    return series(service, "error_rate_pct", shares) + series(service, "requests_per_s", [10.0] * 60)


def alert(service, minute=ONSET + 3, message="5xx above 5%", **fields):
    usual = {"id": f"ALT-{service}", "severity": "critical", "state": "firing"}
    return usual | {"ts": at(minute), "service": service, "message": message} | fields


def commit(sha=SHA, added="def unit_price(sku):"):
    return {"ts": at(1), "sha": sha, "message": "Price by unit", "files": ["pricing.py"], "diff": f"+{added}"}


def bad_deploy(minutes=range(ONSET, 60)):
    """The tables of an outage: a deploy of `api` at minute 39 makes it fail in those minutes, and `web` with it."""
    return {
        "metrics": failing("api", 40, minutes) + failing("web", 20, minutes) + failing("mail", 0, ()),
        "logs": [
            line(0, "api", "info", "started"),
            *(line(one, "api", "error", TRACEBACK) for one in minutes),
        ],
        "edges": [{"caller": "web", "callee": "api", "kind": "calls"}],
        "commits": [commit()],
        "deploys": [{"ts": at(39), "service": "api", "sha": SHA}],
        "alerts": [alert("web"), alert("mail", 20, "CPU above 85%")],
    }


def shifted(tables, **by):
    """The tables with every time later by that much."""
    return {
        name: [row | {"ts": row["ts"] + timedelta(**by)} if "ts" in row else row for row in rows]
        for name, rows in tables.items()
    }


def postmortem_of(folder, tables, name="incident.html"):
    """Runs `investigate -o` on a snapshot of the tables, and gives the file that it wrote."""
    snapshot = snapshot_of(**tables)
    snapshot.copy_to(folder / "outage.duckdb")
    snapshot.close()
    assert main(["investigate", str(folder / "outage.duckdb"), "-o", str(folder / name)]) == 0
    return folder / name
