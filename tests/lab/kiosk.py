"""A lab application that is small enough to run in every test, with a history of four commits."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

from rca_mcp.lab.application import APPLICATIONS, Application, ApplicationSpec
from rca_mcp.lab.customers import ClientRequest, Journey
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.history.git_objects import CommitChain
from rca_mcp.lab.runtime.changes import Deploy, FlagSwitch, Restart
from rca_mcp.lab.runtime.run import Run, initial_state
from rca_mcp.lab.runtime.workload import Workload
from rca_mcp.lab.telemetry import Instrumentation
from rca_mcp.lab.timeline import Timeline

START = datetime(2026, 3, 3, 9, tzinfo=UTC)
SERVICES = ("gateway", "orders", "mailer")

MANIFEST = """
gateway = "gateway"
zones = ["zone-a", "zone-b"]
cache = "cache"
queue = "queue"
services.gateway = {kind = "gateway", team = "edge"}
services.orders = {team = "sales", database = "orders-db", memory_mb = 64}
services.mailer = {kind = "worker", team = "sales", instances = 1, consumes = ["order.placed"]}
databases.orders-db = {}
providers.bank = {host = "api.bank.example"}
jobs.tally = {service = "orders", every_minutes = 5, about = "Counts the orders."}
"""
GATEWAY = """from kit import Service

service = Service()


@service.route("POST", "/orders")
async def place(ctx, request):
    return await ctx.call("orders", "POST", "/orders", request.body)
"""
ORDERS = """from kit import Service

service = Service()
MINOR_UNITS = {"EUR": 100, "JPY": 1}


@service.route("POST", "/orders")
async def place(ctx, request):
    currency, order_id = request.body["currency"], ctx.new_id("ord")
    if await ctx.cache.get(f"price:{currency}") is None:
        await ctx.cache.set(f"price:{currency}", 1, 300)
    if ctx.flag("remember"):
        ctx.memory.setdefault("seen", []).extend([order_id] * 8)
    owed = (await ctx.db.one("SELECT owed FROM customers WHERE id = ?", request.body["customer"]))["owed"]
    total = (owed + request.body["price"]) * MINOR_UNITS[currency]
    await ctx.call("bank", "POST", "/charges", {"amount": total})
    await ctx.db.execute("INSERT INTO orders VALUES (?, ?)", order_id, total)
    await ctx.publish("order.placed", {"id": order_id})
    ctx.log.info("order placed", order_id=order_id, total=total, currency=currency, zone="domestic")
    ctx.metrics.observe("order_total_minor", total, currency=currency)

    ctx.metrics.count("orders_total", currency=currency)
    return {"id": order_id, "total": total}


@service.job("tally")
async def tally(ctx):
    ctx.log.info("orders counted", orders=len(await ctx.db.all(ctx.setting("tally.query"))))
"""
MAILER = """from kit import Service

service = Service()


@service.consumer("order.placed")
async def confirm(ctx, message):
    ctx.log.info("mail sent", order_id=message[ctx.setting("mail.key")])
"""
BANK = """from kit import Service

service = Service()


@service.route("POST", "/charges")
async def charge(ctx, request):
    return {}
"""
FILES = {
    **{f"kit/{path.name}": path.read_text(encoding="utf-8") for path in (APPLICATIONS / "kit").glob("*.py")},
    "deploy/system.toml": MANIFEST,
    "config/defaults.toml": (
        'clients.default = {timeout_ms = 2500, retries = 2}\nmail.key = "id"\n'
        'tally.query = "SELECT id FROM orders"\n'
    ),
    "config/flags.toml": '[remember]\non = false\nabout = "Keeps the orders in memory."\n',
    "migrations/orders-db/001_tables.sql": (
        "CREATE TABLE orders (id, total);\nCREATE TABLE customers (id PRIMARY KEY, owed);\n"
    ),
    "services/gateway/app.py": GATEWAY,
    "services/orders/app.py": ORDERS,
    "services/mailer/app.py": MAILER,
    "sandbox/bank.py": BANK,
}


def _buy(customer, dice):
    body = {"customer": customer.id, "currency": customer.traits["currency"], "price": dice.between(20, 30)}
    yield ClientRequest("order", "POST", "/orders", body)


def _arrive(databases, customer, dice):
    databases["orders-db"].execute("INSERT INTO customers VALUES (?, ?)", (customer.id, dice.between(1, 5)))


APPLICATION = Application(
    "kiosk",
    APPLICATIONS,
    ApplicationSpec(
        version=1,
        company="Kiosk",
        domain="kiosk.example",
        authors={"sales": ("Ada Byron",)},
        traits={"currency": {"weights": {"EUR": 3, "JPY": 1}}, "plan": {"weights": {"free": 1, "pro": 1}}},
    ),
    FILES,
    {},
    SimpleNamespace(
        JOURNEYS=[Journey("buy", 1, _buy)], seed=lambda *_: None, arrive=_arrive, headers=lambda _: {}
    ),
)


@cache
def history(slip='{"EUR": 100}'):
    """The import; a change of the mailer; `slip` in place of the orders' table of units; and a note."""
    mailer = FILES | {"services/mailer/app.py": MAILER + "\n# Mails are sent once.\n"}
    faulty = mailer | {"services/orders/app.py": ORDERS.replace('{"EUR": 100, "JPY": 1}', slip)}
    chain = CommitChain("kiosk.example")
    versions = {
        "Import the code": FILES,
        "mailer: add a note": mailer,
        "orders: tidy the units": faulty,
        "Add a README": faulty | {"README.md": "A kiosk.\n"},
    }
    for hours, (message, files) in zip((72, 48, 2, 1), versions.items(), strict=True):
        chain.add(int((START - timedelta(hours=hours)).timestamp()) * 10**6, "Ada Byron", message, files)
    return RepositoryHistory(tuple(chain.commits), "kiosk.example", {}, {}, {})


@dataclass
class RunningKiosk:
    history: RepositoryHistory
    timeline: Timeline
    run: Run
    instrumentation: Instrumentation

    def rows_until(self, minute):
        self.outcomes = self.run.until(minute)
        return self.instrumentation.rows(self.run.take_log(), minute)


def start(changes=(), commits=None, visits_per_minute=12, shifts=(), **timeline):
    """The kiosk at the start of a run, with its first commit deployed."""
    commits = commits or history()
    first = commits.commits[0].sha
    workload = Workload("kiosk", START, visits_per_minute, shifts)
    earlier = tuple(Deploy(-71 * 3600, service, first) for service in SERVICES)
    earlier += (FlagSwitch(-7200, "remember", False, "Ada Byron"), Restart(-3600, "cache"))
    plan = Timeline(workload, dict.fromkeys(SERVICES, first), earlier, tuple(changes), 20, **timeline)

    def versions(sha):
        return commits.commit(sha).files

    state = initial_state(APPLICATION, versions, plan.deployed, workload)
    run = Run(APPLICATION, versions, workload, state, records=True)
    run.plan(changes)
    return RunningKiosk(commits, plan, run, Instrumentation(APPLICATION, commits, plan))
