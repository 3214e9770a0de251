"""95% intervals for a mean score, a rate and a paired difference.

`benchmarks/interval_coverage.py` measures how often they hold the true value.
SciPy is imported inside the functions, since it takes half a second and only a report needs it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import fmean, stdev

_TAIL = 0.025
"""The chance that the true value lies beyond one end of an interval."""
_FEWEST_TO_SHOW_THE_RANGE = 10


@dataclass(frozen=True)
class Estimate:
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float


def mean_estimate(values: Sequence[float], least: float = 0.0, most: float = 1.0) -> Estimate:
    """The mean and t interval of independent values that lie between `least` and `most`.

    The lower end is computed with `least` added to the sample, and the upper end with `most`. Without them the
    interval is too narrow where failures are rare: 30 scores of 1 would give 1 to 1, although an agent that
    fails one incident in 20 gets such a sample one time in five. With them it is 0.90 to 1.
    """
    from scipy.special import stdtrit

    t = float(stdtrit(len(values), 1 - _TAIL))

    def end(added: float, sign: int) -> float:
        sample = [*values, added]
        return fmean(sample) + sign * t * stdev(sample) / sqrt(len(sample))

    mean = fmean(values)
    return Estimate(mean, min(mean, max(least, end(least, -1))), max(mean, min(most, end(most, 1))))


def rate_estimate(shares: Sequence[float]) -> Estimate:
    """The mean of each incident's share of successful attempts, with Clopper and Pearson's exact interval.

    That interval is for shares of 0 or 1. Where attempts at one incident differ, it is that of `mean_estimate`.
    """
    from scipy.special import betaincinv

    if not set(shares) <= {0, 1}:
        return mean_estimate(shares)
    successes = fsum(shares)
    failures = len(shares) - successes
    low = float(betaincinv(successes, failures + 1, _TAIL)) if successes > 0 else 0.0
    high = float(betaincinv(successes + 1, failures, 1 - _TAIL)) if failures > 0 else 1.0
    return Estimate(fmean(shares), low, high)


def rate_difference_estimate(differences: Sequence[float]) -> Estimate:
    """The mean and paired t interval of the differences between two agents' rates on the same incidents."""
    return mean_estimate(differences, -1.0, 1.0)


def score_difference_estimate(differences: Sequence[float]) -> Estimate:
    """The mean and paired t interval of the differences between two agents' scores on the same incidents.

    From ten incidents on, its worst cases lie only the size of the largest difference beyond both 0 and the mean.
    With -1 as a worst case, no method could call a gain of 0.1 on each of 30 incidents a gain: losses of 1 on one
    incident in 11 would cancel it, and 6% of samples would miss them all.
    """
    if len(differences) < _FEWEST_TO_SHOW_THE_RANGE:
        return mean_estimate(differences, -1.0, 1.0)
    mean, largest = fmean(differences), max(map(abs, differences)) or 1.0
    return mean_estimate(differences, max(-1.0, min(0.0, mean) - largest), min(1.0, max(0.0, mean) + largest))
