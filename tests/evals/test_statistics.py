import json
import subprocess
import sys

import pytest

from benchmarks.interval_coverage import CASES
from rca_mcp.agents.llm.conversation import Usage
from rca_mcp.cli import main
from rca_mcp.evals import json_lines
from rca_mcp.evals.intervals import mean_estimate, rate_estimate, score_difference_estimate
from rca_mcp.evals.statistics import compare, summarise
from tests.evals.running import result


@pytest.mark.parametrize(
    ("passes", "size", "low", "high"), [(40, 100, 0.3033, 0.5028), (5, 5, 0.4782, 1), (0, 30, 0, 0.1157)]
)
def test_a_pass_rate_gets_the_exact_binomial_interval(passes, size, low, high):
    found = rate_estimate([1] * passes + [0] * (size - passes))
    assert (found.mean, found.low, found.high) == pytest.approx((passes / size, low, high), abs=1e-4)


@pytest.mark.slow
def test_each_end_of_a_scores_interval_is_that_of_a_t_interval_with_the_worst_case_added():
    from scipy.stats import ttest_1samp

    scores = [0.2, 0.9, 0.4, 0.75, 0.6, 0.55, 0.8, 0.35]
    found = mean_estimate(scores)
    assert found.low == pytest.approx(ttest_1samp([*scores, 0], 0).confidence_interval().low)
    assert found.high == pytest.approx(ttest_1samp([*scores, 1], 0).confidence_interval().high)


def test_a_few_equal_results_prove_little():
    assert (mean_estimate([0.5]).low, mean_estimate([0.5]).high) == (0, 1)
    assert mean_estimate([1] * 30).low == pytest.approx(0.90, abs=0.005)
    assert score_difference_estimate([0.1] * 9).low < 0 < score_difference_estimate([0.1] * 10).low
    assert score_difference_estimate([0] * 30).high > 0.09


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 10, 30, 100])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_intervals_hold_the_true_value_in_95_percent_of_samples(case, size):
    # Two standard errors of the simulation below 95%.
    assert case.coverage(size, samples=500) >= 0.93


@pytest.mark.parametrize(("gain", "verdict"), [(0.1, "better"), (-0.1, "worse"), (0, "can't tell")])
def test_a_steady_difference_on_30_incidents_gets_a_verdict(tmp_path, capsys, gain, verdict):
    for seed in range(30):
        score = 0.1 + seed / 40
        json_lines.append(tmp_path / "results.jsonl", result(seed, score=score))
        json_lines.append(tmp_path / "results.jsonl", result(seed, score=score + gain, agent="b"))
    assert main(["report", str(tmp_path)]) == 0
    assert verdict in capsys.readouterr().out
    assert main(["report", str(tmp_path), "--json"]) == 0
    score = json.loads(capsys.readouterr().out)["comparisons"][0]["score"]
    assert score["low"] < gain < score["high"]
    assert not gain or score["high"] - score["low"] < 0.05


@pytest.mark.slow
def test_neither_a_server_nor_a_worker_imports_scipy():
    program = "import sys, rca_mcp.serve.network, rca_mcp.evals.workers; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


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


def test_the_parts_of_a_lab_diagnosis_get_rates_of_their_own():
    results = [
        result(seed, signals={"commit_correct": True, "location_correct": seed == 0, "cohort_correct": False})
        for seed in range(2)
    ]
    found = summarise(results)
    assert (found.commit_rate.mean, found.location_rate.mean, found.cohort_rate.mean) == (1, 0.5, 0)
    assert summarise([result(signals={"commit_correct": True})]).commit_rate is None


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
