from random import Random

import pytest

from rca_mcp.agents.llm.conversation import Usage
from rca_mcp.evals.statistics import compare, estimate, summarise
from tests.evals.running import result


def test_a_pass_rate_gets_the_agresti_coull_interval():
    found = estimate([1] * 40 + [0] * 60)
    assert (found.mean, found.low, found.high) == pytest.approx((0.4, 0.3093, 0.4981), abs=1e-4)


def test_a_few_passes_out_of_a_few_prove_little():
    assert estimate([1] * 5).low < 0.55
    assert estimate([0] * 5).high > 0.45
    assert estimate([0.5]).high - estimate([0.5]).low > 0.75


@pytest.mark.parametrize("size", [3, 10, 50])
@pytest.mark.parametrize(
    ("true_mean", "draw"),
    [
        (0.03, lambda random: random.random() < 0.03),
        (0.5, lambda random: random.random() < 0.5),
        (0.855, lambda random: 0.95 * (random.random() < 0.9)),
        (0.2, lambda random: random.betavariate(0.2, 0.8)),
    ],
)
def test_intervals_cover_the_true_mean_about_as_often_as_they_say(size, true_mean, draw):
    random = Random(size)
    found = [estimate([draw(random) for _ in range(size)]) for _ in range(500)]
    assert all(0 <= one.low <= one.mean <= one.high <= 1 for one in found)
    assert sum(one.low <= true_mean <= one.high for one in found) / len(found) >= 0.91


def test_repeating_an_incident_does_not_narrow_the_interval():
    once = [result(seed, score=seed % 2) for seed in range(6)]
    often = [result(seed, attempt, seed % 2) for seed in range(6) for attempt in range(1, 11)]
    assert summarise(often).score == summarise(once).score


def test_pass_at_k_and_pass_hat_k_use_the_attempts_that_every_incident_has():
    outcomes = [(1, 0), (1, 1), (0, 0), (1, 1, 0)]
    summary = summarise(
        [result(seed, n, score) for seed, row in enumerate(outcomes) for n, score in enumerate(row, 1)]
    )
    assert summary.k == 2
    assert summary.pass_rate.mean == pytest.approx((1 / 2 + 1 + 0 + 2 / 3) / 4)
    assert summary.pass_at_k.mean == pytest.approx(3 / 4)
    assert summary.pass_hat_k.mean == pytest.approx((1 + 1 / 3) / 4)


def test_the_decoy_rate_leaves_out_incidents_with_no_decoy():
    results = [result(0, fell_for_decoy=True), result(1, fell_for_decoy=False), result(2)]
    assert summarise(results).decoy_rate.mean == 0.5
    assert summarise(results[2:]).decoy_rate is None


def test_a_cost_that_is_known_only_in_part_is_not_given():
    priced, unpriced = result(0, usage=Usage(cost_usd=0.5)), result(1, usage=Usage())
    assert summarise([priced]).cost_usd == 0.5
    assert summarise([priced, unpriced]).cost_usd is None


def test_pairing_finds_a_small_steady_gain_that_the_separate_intervals_hide():
    first = [result(seed, score=0.9 * (seed % 2)) for seed in range(200)]
    second = [result(seed, score=0.9 * (seed % 2) + 0.05) for seed in range(50, 300)]
    difference = compare(first, second)
    assert summarise(second).score.low < summarise(first).score.high
    assert (difference.incidents, difference.better, difference.worse) == (150, 150, 0)
    assert difference.score.mean == pytest.approx(0.05)
    assert difference.score.low > 0
    assert compare(first, [result(999)]) is None
