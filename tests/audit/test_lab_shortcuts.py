"""The lab's shortcuts, on the small hand-made incident with an access log, exceptions and tickets added."""

from dataclasses import replace
from datetime import timedelta
from itertools import product

import pytest

from rca_mcp.agents.shortcuts.changed_code import changed_locations
from rca_mcp.agents.shortcuts.fault_guesses import DirectGuess, FaultGuess, TrialAndError
from rca_mcp.agents.shortcuts.guess import Guess
from rca_mcp.agents.shortcuts.lab_rules import LAB_RULES, LabKnowledge
from rca_mcp.agents.shortcuts.symptoms import FailureKind, Symptom
from rca_mcp.agents.shortcuts.visible_facts import VisibleFacts
from rca_mcp.agents.shortcuts.visible_telemetry import read_telemetry
from rca_mcp.analysis.window import to_micros
from rca_mcp.audit.attempts import attempt
from rca_mcp.audit.instance import AuditedInstance, InstanceName
from rca_mcp.audit.lab_draws import fault_name
from rca_mcp.catalogue import CatalogueEntry
from rca_mcp.domain.actions import Remediation
from rca_mcp.snapshot.rows import EventRow, LogRow
from tests import small_lab
from tests.small_lab import CULPRIT, INNOCENT, MONEY, NOON, PARTNER, ROUNDING, TOTAL, YEN

ENTRY = CatalogueEntry("small_lab", "small_lab", seeded=True)
CHECKOUT = "POST /checkout"
STACK = f"""Traceback (most recent call last):
  File "/app/{MONEY}", line 12, in to_minor
KeyError: 'JPY'"""


def telemetry_rows():
    """For 25 minutes, checkouts in JPY have failed. Three customers of client 2.2 make the same complaint."""
    regions = zip(small_lab.FIELDS["country"], small_lab.FIELDS["currency"], strict=True)
    kinds = list(product(regions, ("free", "pro"), small_lab.FIELDS["client_version"]))
    for minutes, ((country, currency), plan, version) in product(range(1, 60, 4), kinds):
        ts, fails = to_micros(NOON - timedelta(minutes=minutes)), currency == "JPY" and minutes <= 25
        customer = f"{country}-{plan}-{version}"
        fields = {"country": country, "currency": currency, "plan": plan, "client_version": version}
        fields |= {
            "route": CHECKOUT,
            "status": 500 if fails else 200,
            "duration_ms": 9,
            "customer_id": customer,
        }
        yield LogRow(ts, "edge", "error" if fails else "info", CHECKOUT, f"{customer}-{minutes}", fields)
        if fails:
            yield LogRow(ts, "pricing", "error", "unhandled", None, {"exception.stacktrace": STACK})
    for customer in ("US-free-2.2", "IN-pro-2.2", "US-pro-2.2", "IN-free-3.0"):
        complaint = "I was turned away." if customer.endswith("3.0") else f"My total ({customer}) is wrong."
        text = f'Customer {customer}, about 11:50: "{complaint}"'
        yield EventRow(to_micros(NOON - timedelta(minutes=5)), None, "info", "SupportTicket", "support", text)


@pytest.fixture(scope="module")
def opened():
    """Lets the audit open the small incident, and yields a list with an entry for each time that it does."""
    snapshot, times = small_lab.make_snapshot(), []
    with snapshot.writer() as writer:
        writer.write(telemetry_rows())
    close, snapshot.close = snapshot.close, lambda: None

    def load(_, seed):
        times.append(seed)
        return replace(small_lab.episode_on(snapshot, YEN).incident, content_hash=f"hash {seed}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rca_mcp.audit.instance.load_incident", load)
        yield times
    close()


@pytest.fixture
def instance(opened):
    opened.clear()
    with AuditedInstance(InstanceName(ENTRY, 0)) as instance:
        yield instance


@pytest.fixture(scope="module")
def known(opened):
    with AuditedInstance(InstanceName(ENTRY, 0)) as instance:
        facts = VisibleFacts(instance.reader(), long_history=True)
        facts.fetch_all()
        telemetry = read_telemetry(instance.reader(), facts)
    return LabKnowledge(facts, telemetry, 1, {CULPRIT: ROUNDING, PARTNER: TOTAL})


def judged(instance, known, guess):
    return attempt(instance, small_lab.key_of(YEN), known, guess)


def reverting(sha):
    return FaultGuess("pricing", sha, fixes=(Remediation(action="revert", target=sha),))


def test_cohorts_come_from_the_failures_and_from_the_tickets_that_are_alike(known):
    assert known.telemetry.symptoms == (
        Symptom("country=JP", (FailureKind(CHECKOUT, "500"),)),
        Symptom("client_version=2.2"),
    )
    assert known.telemetry.ranked == ["pricing"]


def test_a_commit_is_located_by_the_definitions_that_it_changes(instance, known):
    commits = {one.sha: one for one in known.facts.commits}
    assert changed_locations(instance.reader(), known.facts, commits[CULPRIT]) == [ROUNDING]
    assert changed_locations(instance.reader(), known.facts, commits[PARTNER]) == [TOTAL]


@pytest.mark.parametrize("policy", ["top_frame", "slip_on_top_service", "slip_in_stack"])
def test_a_rule_passes_an_incident_that_has_the_weakness_it_looks_for(instance, known, policy):
    result = judged(instance, known, LAB_RULES[policy](instance.reader(), known))
    assert (result.passed, result.right_diagnosis, result.score) == (True, True, 1)


def test_a_stack_trace_outweighs_the_rank_of_a_slips_service(instance, known):
    misled = replace(known, telemetry=replace(known.telemetry, rankings={"traces": ("cart", "pricing")}))
    picked = [
        LAB_RULES[name](None, misled).faults[0].commit for name in ("slip_on_top_service", "slip_in_stack")
    ]
    assert picked == [PARTNER, CULPRIT]


def test_a_shortcut_that_reads_no_telemetry_is_given_a_location_and_a_cohort(instance, known):
    assert judged(
        instance, known, Guess(("pricing",), commit=CULPRIT, rollbacks=(("pricing", CULPRIT),))
    ).passed


def test_a_wrong_diagnosis_is_not_played_and_has_no_score(instance, known, opened):
    wrong_commit = judged(instance, known, known.answer([reverting(INNOCENT)]))
    wrong_cohort = judged(instance, known, DirectGuess((replace(reverting(CULPRIT), affected="plan=pro"),)))
    assert [(one.score, one.passed, one.named_culprit) for one in (wrong_commit, wrong_cohort)] == [
        (None, False, False),
        (None, False, True),
    ]
    assert opened == []


def test_a_right_diagnosis_without_a_fix_is_played_and_fails(instance, known):
    result = judged(instance, known, known.answer([FaultGuess("pricing", CULPRIT)]))
    assert (result.passed, result.right_diagnosis, result.score) == (False, True, 0.7)


@pytest.mark.parametrize(
    ("order", "passes"),
    [((CULPRIT, INNOCENT), True), ((INNOCENT, CULPRIT), True), ((INNOCENT, PARTNER, CULPRIT), False)],
)
def test_reverting_in_turn_passes_with_one_miss_and_not_with_two(instance, known, monkeypatch, order, passes):
    def still_showing(*_):
        return set() if system.recovery() == 1 else set(known.symptoms[0].failures)

    system = instance.incident.system
    monkeypatch.setattr("rca_mcp.agents.shortcuts.fault_guesses.still_showing", still_showing)
    guess = TrialAndError(tuple(map(reverting, order)), known.symptoms, known.facts)
    assert judged(instance, known, guess).passed == passes
    assert [one.target for one in system.actions] == list(order[: order.index(CULPRIT) + 1][:2])


def test_saved_work_is_reused_and_a_damaged_file_only_costs_time(opened, known, tmp_path):
    def openings():
        opened.clear()
        with AuditedInstance(InstanceName(ENTRY, 0, tmp_path)) as instance:
            assert instance.oracle().passed
            assert judged(instance, known, guess).passed
        return len(opened)

    guess = known.answer([replace(reverting(CULPRIT), location=ROUNDING)])
    assert [openings(), openings()] == [2, 1]
    (file,) = tmp_path.iterdir()
    file.write_text(file.read_text()[:100])
    assert openings() == 2


def test_a_renamed_function_is_still_the_same_fault():
    renamed = YEN.model_copy(update={"locations": ((f"{MONEY}:in_cents", ROUNDING),), "slip": ("unit",)})
    assert fault_name(renamed, {ROUNDING}) == f"{ROUNDING} unit"
    assert fault_name(small_lab.OUTAGE.model_copy(update={"mechanism": "outage"}), ()) == "payments outage"
