"""What is planned for a draw before anything runs, on many seeds."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.scenario.code_faults import two_changes, wrong_answers
from rca_mcp.lab.scenario.decoy_slips import harmed_values, plan_decoy_slips
from rca_mcp.lab.scenario.plan import DAY, Setup
from rca_mcp.lab.survey.findings import load_findings

SEEDS, START = range(20), datetime(2026, 3, 3, 11, tzinfo=UTC)


@pytest.fixture(scope="module", params=["shop", "billing"])
def setups(request):
    application = load_application(APPLICATIONS / request.param)
    findings = load_findings(application)
    return lambda: (
        Setup(
            application,
            findings.slips,
            Dice(str(seed)),
            START,
            1830,
            "culprit",
            findings.harmless,
            findings.retried_routes,
        )
        for seed in SEEDS
    )


@pytest.mark.parametrize("mechanism", [two_changes, wrong_answers])
def test_no_decoy_shares_a_definition_or_completes_a_pair(setups, mechanism):
    for setup in setups():
        fault = mechanism(setup)
        decoys = plan_decoy_slips(setup, [fault])
        commits = [*fault.culprits, *decoys.unreached, *decoys.harmless, *decoys.old_errors]
        slips = [one.slip for one in commits if one.slip]
        assert len({one.location for one in slips}) == len(slips)
        pairs = {frozenset((one.slip, one.with_slip)) for one in setup.slips if one.with_slip}
        assert {pair for pair in pairs if pair <= set(slips)} <= {
            frozenset(one.slip for one in fault.culprits)
        }
        assert len(decoys.harmless) >= 10 and harmed_values([fault]).isdisjoint(decoys.absent)


def test_an_old_error_is_on_no_route_that_customers_retry(setups):
    old = [(setup, plan_decoy_slips(setup, [wrong_answers(setup)]).old_error) for setup in setups()]
    shared = [set(found.routes) & set(setup.retried_routes) for setup, found in old if found]
    assert old[0][0].retried_routes and len(shared) > len(SEEDS) / 2 and not any(shared)


def test_a_pair_is_days_apart_and_strikes_with_a_deploy_or_with_new_customers(setups):
    triggers = set()
    for setup in setups():
        fault = two_changes(setup)
        early, late = fault.culprits
        absent_until = [one.until for one in fault.shifts if 0 in one.factors.values()]
        assert late.at - early.at >= 2 * DAY
        assert absent_until == ([] if late.release else [setup.onset / 60])
        triggers.add(bool(late.release))
    assert triggers == {True, False}


def test_quiet_makes_wrong_answers_likelier(setups):
    def wrong(quiet):
        picked = (replace(one, quiet=quiet).pick(lambda _: True) for one in setups())
        return sum(one.harm == "wrong" for one in picked)

    assert wrong(0.01) < len(SEEDS) / 2 < wrong(100)


def test_every_repair_is_a_job_that_rebuilds_rows(setups):
    repairs = {one.repair for one in next(setups()).slips if one.repair}
    assert len(repairs) >= 3 and not [job for job in repairs if job.startswith(("revoke", "purge", "void"))]


def test_no_rounding_is_taken_for_harmless_unless_other_code_makes_up_for_it(setups):
    setup = next(setups())
    halves = {slip for one in setup.slips if one.with_slip for slip in (one.slip, one.with_slip)}
    assert {one.kind for one in setup.harmless if one not in halves}.isdisjoint(
        {"wrong_rounding", "boundary"}
    )
