"""Learns to rank candidates from examples, by conditional logistic regression on named, binary features.

Each feature has a weight, and a candidate's score is the sum of its features' weights. Its probability is
exp(score) over the sum of that for its example's candidates. If the right commit nearly always has the feature
`message:pool` and the others seldom do, that weight grows, and such commits are ranked first.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import log2

import numpy as np

Features = Collection[str]

_ROUNDS = 120
_STEP = 0.3
_SHRINKAGE = 2.0


def at_least(name: str, value: float) -> set[str]:
    """A number as binary features, one for each threshold that it passes, so that a linear model can learn any
    trend. Thresholds double every two steps: 3 gives `name>=0` to `name>=4`, and 7 gives up to `name>=6`.
    """
    return {f"{name}>={step}" for step in range(int(2 * log2(1 + max(0.0, value))) + 1)}


@dataclass(frozen=True)
class RankingExample:
    """One training example: each candidate's features, and which candidates were right."""

    candidates: Sequence[Features]
    right: Sequence[bool]


class Ranker:
    """Fitted on construction, by AdaGrad from zero, so the same cases give the same ranker."""

    def __init__(self, examples: Sequence[RankingExample]) -> None:
        examples = [example for example in examples if any(example.right)]
        candidates = [features for example in examples for features in example.candidates]
        counts = Counter(name for features in candidates for name in features)
        index = {
            name: column for column, name in enumerate(sorted(name for name, n in counts.items() if n > 1))
        }
        cells = [
            (row, index[name])
            for row, names in enumerate(candidates)
            for name in sorted(names)
            if name in index
        ]
        self._weights: dict[str, float] = {}
        if not cells:
            return
        rows, columns = np.array(cells).T
        case = np.repeat(np.arange(len(examples)), [len(example.candidates) for example in examples])
        target = np.array([right / sum(example.right) for example in examples for right in example.right])
        weights, squares = np.zeros(len(index)), np.full(len(index), 1.0)
        for _ in range(_ROUNDS):
            odds = np.exp(np.clip(np.bincount(rows, weights[columns], len(candidates)), -50, 50))
            error = odds / np.bincount(case, odds)[case] - target
            gradient = np.bincount(columns, error[rows], len(index)) + _SHRINKAGE * weights
            squares += gradient**2
            weights -= _STEP * gradient / np.sqrt(squares)
        self._weights = dict(zip(index, weights.tolist(), strict=True))

    def order(self, candidates: Sequence[Features]) -> list[int]:
        """The candidates' positions, the likeliest first."""
        scores = [sum(self._weights.get(name, 0.0) for name in sorted(features)) for features in candidates]
        return sorted(range(len(candidates)), key=lambda position: -scores[position])
