"""How often a report's 95% intervals hold the true value, in seeded samples from known distributions.

python benchmarks/interval_coverage.py [SAMPLES]
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from rca_mcp.evals.intervals import (
    Estimate,
    mean_estimate,
    rate_difference_estimate,
    rate_estimate,
    score_difference_estimate,
)

SIZES = (10, 30, 150)


@dataclass(frozen=True)
class Case:
    """A distribution of one value for each incident, its true mean, and the interval that a report gives it."""

    name: str
    estimate: Callable[[Sequence[float]], Estimate]
    truth: float
    draw: Callable[[Random], float]

    def coverage(self, size: int, samples: int) -> float:
        """The share of `samples` samples of `size` incidents whose interval holds the true mean."""
        random = Random(f"{self.name}/{size}")
        found = (self.estimate([self.draw(random) for _ in range(size)]) for _ in range(samples))
        return sum(one.low <= self.truth <= one.high for one in found) / samples


def passes(rate: float) -> Callable[[Random], float]:
    return lambda random: float(random.random() < rate)


def attempts(random: Random) -> float:
    """The share of five attempts that pass, at an incident whose own chance is 0.4 on average."""
    chance = random.betavariate(0.8, 1.2)
    return sum(random.random() < chance for _ in range(5)) / 5


def score(pass_rate: float) -> Callable[[Random], float]:
    """Scores as the rubrics give them: 0.9 on average for a pass, and 0.2 for a failure."""
    return lambda random: random.uniform(0.8, 1) if random.random() < pass_rate else random.uniform(0, 0.4)


def swaps(won: float, lost: float) -> Callable[[Random], float]:
    return lambda random: random.choices((1.0, -1.0, 0.0), (won, lost, 1 - won - lost))[0]


CASES = [
    Case("Score: half pass", mean_estimate, 0.55, score(0.5)),
    Case("Score: 95% pass", mean_estimate, 0.865, score(0.95)),
    Case("Score: mostly near 0", mean_estimate, 0.1, lambda random: random.betavariate(0.2, 1.8)),
    Case("Pass rate: 50%", rate_estimate, 0.5, passes(0.5)),
    Case("Pass rate: 3%", rate_estimate, 0.03, passes(0.03)),
    Case("Pass rate: five attempts each", rate_estimate, 0.4, attempts),
    Case("Paired pass rate: wins 20%, loses 10%", rate_difference_estimate, 0.1, swaps(0.2, 0.1)),
    Case("Paired pass rate: wins 5%, never loses", rate_difference_estimate, 0.05, swaps(0.05, 0)),
    Case(
        "Paired score: equal agents",
        score_difference_estimate,
        0,
        lambda random: score(0.5)(random) - score(0.5)(random),
    ),
    Case(
        "Paired score: a steady gain", score_difference_estimate, 0.1, lambda random: random.gauss(0.1, 0.05)
    ),
    Case(
        "Paired score: skewed gains",
        score_difference_estimate,
        0.1,
        lambda random: random.betavariate(0.5, 4.5),
    ),
    Case("Paired score: ties, and 10% large wins", score_difference_estimate, 0.1, swaps(0.1, 0)),
]
RARE_LOSSES = Case(
    "Paired score: a steady gain, and 5% large losses",
    score_difference_estimate,
    0.06,
    lambda random: -0.7 if random.random() < 0.05 else random.uniform(0.05, 0.15),
)
"""The case that `score_difference_estimate` gets wrong, in samples that hold no loss."""


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 10_000
    print(f"| Incidents | {' | '.join(map(str, SIZES))} |\n{'|---' * (len(SIZES) + 1)}|")
    for case in [*CASES, RARE_LOSSES]:
        print(
            f"| {case.name} | {' | '.join(f'{case.coverage(size, samples):.1%}' for size in SIZES)} |",
            flush=True,
        )
