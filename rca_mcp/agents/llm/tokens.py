"""Token counts with one meaning for every API, whose own fields overlap in different ways."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TokenCounts:
    """The tokens of one request, or of several. `input` and `output` are None if the provider didn't say."""

    input: int | None = None
    """The whole prompt, including what was read from the cache or written to it."""
    output: int | None = None
    """All that is billed as output, including `reasoning`."""
    cached: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, at a higher price."""
    reasoning: int = 0


def total_tokens(counts: Sequence[TokenCounts]) -> TokenCounts:
    """The sum of `counts`. A figure that is unknown for one request is unknown in the sum."""
    return TokenCounts(
        input=_sum_if_known([one.input for one in counts]),
        output=_sum_if_known([one.output for one in counts]),
        cached=sum(one.cached for one in counts),
        cache_write=sum(one.cache_write for one in counts),
        cache_write_1h=sum(one.cache_write_1h for one in counts),
        reasoning=sum(one.reasoning for one in counts),
    )


def _sum_if_known(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
