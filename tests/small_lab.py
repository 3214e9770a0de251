"""A small incident of the lab's kind, made by hand: stored code, a key with proven faults, and a live system."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product

from rca_mcp.analysis.window import to_micros
from rca_mcp.domain.actions import Judgement, Remediation
from rca_mcp.domain.answer_key import AnswerKey, RequiredEvidence
from rca_mcp.domain.capabilities import SIMULATED
from rca_mcp.domain.proven_fault import FaultyLines, ProvenFault, RequestCounts, Witness
from rca_mcp.domain.vocabulary import lab_vocabulary
from rca_mcp.episode import Episode
from rca_mcp.errors import ToolError
from rca_mcp.importers.code import MemoryCommit, write_history
from rca_mcp.incident import Incident
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import DeployRow, LogRow, ServiceRow

NOON = datetime(2026, 3, 2, 12)
FIRST, INNOCENT, CULPRIT, PARTNER, LAST = (digit * 40 for digit in "abcde")
MONEY, CART = "services/pricing/money.py", "services/cart/app.py"
ROUNDING, TOTAL = f"{MONEY}:to_minor", f"{CART}:Cart.total"
TIMEOUT = "config/cart.toml:clients.pricing.timeout_ms"

FIELDS = {
    "country": ("JP", "US", "IN"),
    "currency": ("JPY", "USD", "INR"),
    "plan": ("free", "pro"),
    "client_version": ("2.1", "2.2", "3.0"),
    "route": ("GET /cart/{id}", "POST /checkout"),
    "instance": ("pricing-1", "pricing-2"),
    "zone": ("eu-a", "eu-b"),
}

_MONEY = """\
import math

DECIMALS = {
    "JPY": 0,
}


def to_minor(amount, currency):
    def scale():
        return 10 ** DECIMALS.get(currency, 2)

    return amount * scale()


def handle(request):
    return math.floor(request)
"""
_CART = """\
class Cart:
    @property
    def total(self):
        return 1


def handle(request):
    return Cart()
"""
_FILES = {
    MONEY: _MONEY.replace("to_minor", "in_cents"),
    CART: _CART,
    "config/defaults.toml": "workers = 4\n[clients.pricing]\ntimeout_ms = 2500\n",
    "config/cart.toml": "[clients.pricing]\n# Checkout waits for it.\ntimeout_ms = 900\n",
    "config/flags.toml": '[new_tax]\non = true\nabout = "Tax by line"\n',
    "migrations/carts/001_carts.sql": "CREATE TABLE carts (id TEXT);\n",
}
_CHANGES = {
    FIRST: {},
    INNOCENT: {MONEY: _MONEY},
    CULPRIT: {MONEY: _MONEY.replace("DECIMALS.get(currency, 2)", "2")},
    PARTNER: {CART: _CART.replace("1", "2")},
    # It is never deployed, and moves every line.
    LAST: {MONEY: "\n" * 20 + _MONEY.replace("DECIMALS.get(currency, 2)", "2")},
}


def counts(is_harmed):
    """Ten checkouts for each kind of customer and instance. The currency follows the country."""
    regions = zip(FIELDS["country"], FIELDS["currency"], strict=True)
    places = zip(FIELDS["instance"], FIELDS["zone"], strict=True)
    kinds = product(regions, FIELDS["plan"], FIELDS["client_version"], places)
    requests = [
        dict(zip(FIELDS, (*region, plan, version, "POST /checkout", *place), strict=True))
        for region, plan, version, place in kinds
    ]
    return RequestCounts.of(list(FIELDS), [(one, is_harmed(one)) for one in requests * 10])


YEN = ProvenFault(
    mechanism="cohort",
    services=("pricing",),
    commits=(CULPRIT,),
    locations=((ROUNDING, f"{MONEY}:DECIMALS"),),
    cohort={"currency": ("JPY",)},
    requests=counts(lambda request: request["currency"] == "JPY"),
    harm="wrong",
    faulty_lines=(FaultyLines(path=MONEY, first_line=10, text="        return 10 ** 2"),),
    witness=Witness(
        trace_id="f00d" * 8, time=NOON, method="POST", path="/checkout", got="50000", expected="500"
    ),
)
PAIR = YEN.model_copy(
    update={
        "services": ("pricing", "cart"),
        "commits": (CULPRIT, PARTNER),
        "locations": ((ROUNDING,), (TOTAL,)),
    }
)
PRO = ProvenFault(
    services=("cart",),
    commits=(PARTNER,),
    locations=((TIMEOUT,),),
    cohort={"plan": ("pro",)},
    requests=counts(lambda request: request["plan"] == "pro"),
)
OUTAGE = ProvenFault(services=("payments",), requests=counts(lambda _: True))
FALSE_ALARM = ProvenFault(services=("none",))


def key_of(*faults):
    """A key whose plan reverts every culprit, turns the flag off for an outage, and then waits."""
    fixes = [Remediation(action="revert", target=sha) for fault in faults for sha in fault.commits]
    fixes += [Remediation(action="set_flag", target="new_tax", value="off")] * (OUTAGE in faults)
    return AnswerKey(
        faults=faults,
        fixes=(*fixes, Remediation(action="wait", value="10")),
        evidence=(RequiredEvidence(tool="read_code", service="pricing", arguments={"path": MONEY}),),
        expected_harm=None if FALSE_ALARM in faults else 10,
        debrief="Yen were charged a hundredfold.",
    )


class SmallSystem:
    """It recovers once the key's plan is carried out. A job does harm, and any other action is needless."""

    def __init__(self, key):
        self.clock, self.actions, self.harmed = NOON, [], 0
        self.plan = [fix for fix in key.fixes if fix.action != "wait"]

    def wait(self, minutes):
        self.clock += timedelta(minutes=minutes)
        self.harmed += 10 * minutes * (self.recovery() < 1)

    def act(self, action):
        if action.action == "run_job" and action.target != "purge":
            raise ToolError("No job has that name.")
        self.actions.append(action)
        return f"Done: {action}."

    def judge(self, index, *, final):
        action = self.actions[index]
        verdict = "fix" if action in self.plan else "harmful" if action.action == "run_job" else "needless"
        return Judgement(verdict=verdict, recovery=self.recovery()) if final else None

    def recovery(self):
        return sum(fix in self.actions for fix in self.plan) / len(self.plan) if self.plan else 1.0

    def harmed_requests(self):
        return self.harmed

    def close(self):
        pass


def make_snapshot():
    def before(hours):
        return to_micros(NOON - timedelta(hours=hours))

    files, commits = _FILES, []
    for age, (sha, changes) in enumerate(_CHANGES.items()):
        files = files | changes
        parents = [one.sha for one in commits[-1:]]
        commits.append(MemoryCommit(sha, before(20 - age), "Kim", "Tidy up", parents, files))
    kinds = {"edge": "gateway", "cart": "service", "pricing": "service", "payments": "external"}
    snapshot = Snapshot.in_memory()
    with snapshot.writer() as writer:
        writer.write(ServiceRow(name, kind) for name, kind in kinds.items())
        writer.write(LogRow(before(hours), "edge", "info", "ok") for hours in (1, 0))
        writer.write(
            DeployRow(before(hours), service, version, sha, brought)
            for hours, service, version, sha, brought in (
                (10, "pricing", "v1", FIRST, [FIRST]),
                (10, "cart", "v1", FIRST, [FIRST]),
                (1, "pricing", "v2", CULPRIT, [INNOCENT, CULPRIT]),
                (1, "cart", "v7", PARTNER, [PARTNER]),
            )
        )
        write_history(writer, commits)
    return snapshot


def episode_on(snapshot, *faults, exam=False):
    """An episode on a snapshot of `make_snapshot`. No action changes that, so episodes can share one."""
    key = key_of(*faults)
    incident = Incident(
        "small_lab",
        snapshot,
        summary="Some totals look wrong.",
        key=key,
        max_steps=60,
        system=SmallSystem(key),
        capabilities=replace(SIMULATED, cohort_fields=FIELDS),
        vocabulary=lab_vocabulary(),
    )
    return Episode(incident, exam=exam)
